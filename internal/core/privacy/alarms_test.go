package privacy

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestNoFalseAlarmInTheGoDistribution(t *testing.T) {
	t.Parallel()
	files := 0
	goSources(t, corpusDir, func(path string, text []byte) {
		files++
		// That file holds a real private key, for tests to serve TLS with.
		want := 0
		if strings.HasSuffix(path, "/testcert.go") && strings.Contains(string(text), "PRIVATE KEY-----\nMII") {
			want = 1
		}
		body := nest(string(text), quote)
		if findings := scanBody(defaultPolicy(), body); len(findings) != want {
			t.Errorf("%s: %.200s", path, found(body, findings))
		}
	})
	if files < 100 {
		t.Errorf("read only %d files", files)
	}
}

func TestNoFalseAlarmInEverydayText(t *testing.T) {
	t.Parallel()
	random := seeded(2)
	hex := func(n int) string { return randomText(random, "0123456789abcdef", n) }
	blob := func(n int, alphabet string) string {
		return base64.StdEncoding.EncodeToString([]byte(randomText(random, alphabet, n)))
	}
	lines := func(line func(i int) string) string {
		var b strings.Builder
		for i := range 1000 {
			b.WriteString(line(i) + "\n")
		}
		return b.String()
	}
	goSum, err := os.ReadFile("../../../go.sum")
	if err != nil {
		t.Fatal(err)
	}
	moment := func(i int) time.Time { return time.Unix(1766000000+int64(i)*86413, int64(i)*1000003).UTC() }
	corpus := map[string]string{
		"go.sum": string(goSum),
		"package-lock.json": lines(func(i int) string {
			return fmt.Sprintf(`"node_modules/@scope/api-key-token-%d": {"version": "1.%d.0", "integrity": "sha512-%s=="},`,
				i, i, randomText(random, alphanumeric+"+/", 86))
		}),
		"Cargo.lock": lines(func(int) string { return "name = \"secret-service\"\nchecksum = \"" + hex(64) + `"` }),
		"git log": lines(func(i int) string {
			return "commit " + hex(40) + "\nDate:   " + moment(i).Format(time.RubyDate) + "\n\n    sourcegraph token fix is in " + hex(40)
		}),
		"UUIDs": lines(func(int) string {
			return "id=" + hex(8) + "-" + randomText(random, digits, 4) + "-4" + hex(3) + "-9" + hex(3) + "-" + randomText(random, digits, 12)
		}) + "ts=1766000000005 id=45328102-7716-4027-9c1e-5b7d0a3f6e21",
		"timestamps": lines(func(i int) string {
			m := moment(i)
			return fmt.Sprintln(m.Format(time.RFC3339Nano), m.Format("20060102150405"), m.Unix(), m.UnixMilli(), m.UnixMicro(), m.UnixNano())
		}),
		"fractions":     lines(func(int) string { return fmt.Sprint(random.Float64()) }),
		"sparse base64": lines(func(int) string { return blob(57, "\x00\x00\x00\x00\x00\x01\x04\x10\x7f@>?") }),
		"placeholders": strings.Join([]string{
			"sk-...", "sk-ant-...", "api_key: YOUR_API_KEY_GOES_HERE", "password=${DB_PASSWORD}", "Bearer <token>",
			"ghp_" + strings.Repeat("x", 36), "sk-" + strings.Repeat("x", 48), "sk-proj-" + strings.Repeat("X", 60),
			"sk-ant-api03-" + strings.Repeat("x", 93) + "AA", "sk-your-api-key-here-and-nowhere-else-please",
			"AKIAIOSFODNN7" + "EXAMPLE", "glpat-" + "YOUR_TOKEN_GOES_HERE", "sk_test_" + "yourkeygoeshere", "xoxb-your-bot-token",
			"sk-ecdsa-sha2-nistp256-cert-v01-at-openssh", "git@example.com:team/repo.git", "user@example.org", "icon@2x.png",
			`const header, footer = "-----BEGIN PRIV` + `ATE KEY-----", // written before and after the lines of the encoded key, as PEM wants` +
				"\n\"-----END PRIV" + `ATE KEY-----"`,
		}, "\n"),
	}
	policy := mustCompile(t, Options{Detectors: []string{"secrets", "pii"}})
	for name, text := range corpus {
		for _, form := range []string{text, nest(text, quote)} {
			if findings := scanBody(policy, form); len(findings) > 0 {
				t.Errorf("%s: %.300s", name, found(form, findings))
			}
		}
	}
}
