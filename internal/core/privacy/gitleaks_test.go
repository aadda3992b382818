package privacy

import (
	"slices"
	"strings"
	"testing"

	"github.com/zricethezav/gitleaks/v8/detect"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
)

func newGitleaks(tb testing.TB) *detect.Detector {
	tb.Helper()
	detector, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		tb.Fatal(err)
	}
	return detector
}

// Tokens are generated from gitleaks' own expressions, not from our amended ones.
func TestFindsAllThatGitleaksFinds(t *testing.T) {
	t.Parallel()
	detector := newGitleaks(t)
	all := mustCompile(t, Options{Detectors: []string{"secrets", "contextual"}})
	random := seeded(1)
	for _, r := range all.rules {
		theirs, ok := detector.Config.Rules[r.ID]
		if !ok || theirs.Path != nil {
			continue
		}
		policy := all
		if r.detector == secretsDetector {
			policy = defaultPolicy()
		}
		expression := mustParse(t, theirs.Regex.String())
		compared := 0
		for attempt := 0; compared < tokensPerRule && attempt < 2000; attempt++ {
			token := generate(random, expression)
			switch {
			case r.ID == "private-key": // its expression takes any text for the key
				header, body, footer := privateKey(random.Uint64(), 1+random.IntN(30))
				token = header + "\n" + strings.Join(body, "\n") + "\n" + footer
			case r.ID == "sourcegraph-access-token" && !strings.HasPrefix(strings.ToLower(token), "sgp_"):
				continue // any commit hash
			case r.detector == secretsDetector:
				token = strings.ReplaceAll(token, `\`, "_") // gitleaks allows for undecoded escapes
			}
			text := strings.Join(theirs.Keywords, " ") + "\nvalue " + token + " \n"
			for _, leak := range detector.DetectString(text) {
				if leak.RuleID != r.ID {
					continue
				}
				compared++
				start := strings.LastIndex(text, leak.Secret)
				secret := canonical.Span{Start: start, End: start + len(leak.Secret)}
				covers := func(f corebridge.Finding) bool { return f.Span.Contains(secret) }
				if r.detector == contextualDetector {
					covers = func(f corebridge.Finding) bool { return strings.Contains(text[f.Span.Start:f.Span.End], leak.Secret) }
				}
				if findings := policy.ScanText(text); !slices.ContainsFunc(findings, covers) {
					t.Errorf("%s: in %q gitleaks finds %q, and we %q", r.ID, text, leak.Secret, found(text, findings))
				}
				if body := nest(text, quote, quote); len(scanBody(policy, body)) == 0 {
					t.Errorf("%s: nothing found in %s", r.ID, body)
				}
			}
		}
		if compared == 0 {
			t.Errorf("%s: gitleaks found none of the generated tokens", r.ID)
		}
	}
}
