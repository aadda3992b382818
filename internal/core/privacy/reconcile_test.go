package privacy

import (
	"fmt"
	"testing"

	"github.com/pcgateway/pcgateway/corebridge"
)

// A quote or a backslash ends a secret only in a string.
func TestMaskCoversAllOfASecretAndNoStructure(t *testing.T) {
	t.Parallel()
	policy := mustCompile(t, Options{OnMatch: "mask", Detectors: []string{"secrets"}, RuleFiles: writeRules(t, `
[[rules]]
id = "password"
regex = '''passwd=(\S+)'''
[[rules]]
id = "line"
regex = '''(?m)^DB_PASS=(.+)$'''`)})
	key := "sk-" + randomText(seeded(15), alphanumeric, 60)
	for _, c := range []struct{ before, secret, after string }{
		{"passwd=", `ab"cdefgh`, ""},
		{"passwd=", `ab"cd,passwd=ef"gh`, " next"},
		{"[INFO] passwd=", `Xy\tq9Lm2`, " next"},
		{`say "hi", passwd=`, `a\"b\\c"d`, "\n"},
		{"A=1\nDB_PASS=", `hun"ter 2`, "\nB=2"},
		{"", key + "\u200bk3Jd9", " next"},
		{"KEY=", key, "\nNEXT=1"},
		{"KEY=", key, "\u200b\r\nNEXT=1"},
		{"?k=", key + "%2Dk3Jd9", "&next"},
	} {
		layers := []func(string) string{quote, quoters["dotnet"], quoters["php"]}
		for depth := range len(layers) + 1 {
			body := nest(c.before+c.secret+c.after, layers[:depth]...)
			for _, findings := range [][]corebridge.Finding{scanBody(policy, body), policy.ScanText(body)} {
				if len(findings) != 1 {
					t.Fatalf("%s: found %s", body, found(body, findings))
				}
				got, err := unnest(masked(body, findings), depth)
				if want := c.before + findings[0].Placeholder + c.after; err != nil || got != want {
					t.Errorf("%s: masked, it reads %q, %v", body, got, err)
				}
				if alone := policy.ScanText(c.before + c.secret); findings[0].Fingerprint != alone[0].Fingerprint {
					t.Errorf("%s: the fingerprint depends on the depth", body)
				}
			}
		}
	}
}

// What follows an escape changes neither the verdict nor the placeholder, wherever
// the string stands.
func TestAStringIsReadAlikeOutsideValidJSON(t *testing.T) {
	t.Parallel()
	policy := mustCompile(t, Options{OnMatch: "mask", Detectors: []string{"pii"}, RuleFiles: writeRules(t, `
[[rules]]
id = "password"
regex = '''passwd=(\S+)'''
[[rules.allowlists]]
stopwords = ["changeme"]`)})
	for _, text := range []string{
		"passwd=Tr0ub4dor\nADMIN=changeme", "passwd=changeme\nPORT=80", "passwd=hunter2", "To:\nann@corp.io",
		"origin\tgit@github.com:a/b.git", "GitHub <noreply@github.com>",
	} {
		after := masked(text, policy.ScanText(text))
		for _, format := range []string{
			`{"o":%s,"n":1}` + "\n{}", "Result:\n" + `{"o":%s,"cut":"sho`, `     7` + "\t" + `  "o": %s,`, `fmt.Println(%s)`, `printf %s > .env`,
		} {
			body, want := nest(fmt.Sprintf(format, quote(text)), quote), nest(fmt.Sprintf(format, quote(after)), quote)
			if got := masked(body, scanBody(policy, body)); got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		}
	}
}
