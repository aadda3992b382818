package privacy

import (
	"testing"

	"github.com/pcgateway/pcgateway/corebridge"
)

// A quote or a backslash ends a secret only where it belongs to real JSON.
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
