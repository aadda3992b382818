package privacy

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/corebridge"
)

// plainlyMatches decodes everything and tries everything, with no anchors, no
// windows and no first pass.
func plainlyMatches(p *Policy, values []string, text []byte, disguises int) bool {
	for _, value := range values {
		if slices.ContainsFunc(spellings(value), func(s string) bool { return bytes.Contains(text, []byte(s)) }) {
			return true
		}
	}
	for _, r := range p.rules {
		if r.regexp().Match(text) {
			return true
		}
	}
	if below, ok := appendDecoded(nil, text, nextDisguise); ok && disguises < maxDisguises && plainlyMatches(p, values, below, disguises+1) {
		return true
	}
	below, ok := appendDecoded(nil, text, nextJSONEscape)
	return ok && disguises == 0 && plainlyMatches(p, values, below, 0)
}

// scanWhole judges a JSON body with no first pass.
func scanWhole(p *Policy, body string) []corebridge.Finding {
	s := p.newScanner()
	defer s.release()
	s.begin(len(body), true)
	s.explore(outermost([]byte(body)))
	return s.appendFindings(nil, []byte(body))
}

// shapes exercise the derivation of anchors and windows.
var shapes = []string{
	`\bkey_[a-f0-9]{24}\b`, `(?i)\b(tok-[a-z]{3,9})(?:[^\w-]|$)`, `[a-z]{2,5}@(?:corp|home)\.io`, `\d+(?:-\d+)*Z9Q`, `(?m)^pin: ?\d{4}$`,
	`(?:AB|CDE?|F+G)[xy]{0,3}77`, `密钥[:：]\s*\d{3}`, `pw="[^"]{4,}"`, `(?i)straße\d`, `q7\.[A-Za-z0-9]{20}(?:\s|$)`, `<<.{3,40}>>`,
}

func shapePolicy(tb testing.TB, expressions []string, values []string) *Policy {
	tb.Helper()
	var source strings.Builder
	for i, expression := range expressions {
		fmt.Fprintf(&source, "[[rules]]\nid = 'shape-%d'\nregex = '''%s'''\n", i, expression)
	}
	p := mustCompile(tb, Options{RuleFiles: writeRules(tb, source.String()), ForbiddenValues: values})
	if p.unanchored {
		tb.Fatalf("no anchor in %q", expressions)
	}
	return p
}

func TestFastAndPlainScansAgree(t *testing.T) {
	t.Parallel()
	random, padding := seeded(8), strings.Repeat(`".",`, 200)
	noise := []string{" ", "\n", `"`, `\`, `\\`, `\n`, "%", "%41", "a", "7", "-", "\u200b", "\u00a0", "é", "\x1b[K", "\x1b[", `\u00`, "/", strings.Repeat(". ", 60)}
	veils := []func(string) string{
		func(s string) string { return strings.Trim(quoters["everything"](s), `"`) },
		func(s string) string { return "%" + wrapped(fmt.Sprintf("%X", s), 2, "%") },
		func(s string) string { return s + "\u200c" },
		func(s string) string { return s + "\x1b[01;31m" },
		func(s string) string { return s + noise[random.IntN(len(noise))] },
		func(string) string { return "" },
	}
	for i, shape := range shapes {
		values := awkwardValues[i : i+2]
		policy, expression := shapePolicy(t, []string{shape}, values), mustParse(t, shape)
		matched := 0
		const rounds = 150 * tokensPerRule
		for range rounds {
			letters := strings.Split(generate(random, expression), "")
			if random.IntN(3) == 0 {
				letters = strings.Split(values[random.IntN(2)], "")
			}
			for range random.IntN(4) {
				at := random.IntN(len(letters))
				letters[at] = veils[random.IntN(len(veils))](letters[at])
			}
			text := strings.Join(letters, "")
			for range random.IntN(4) {
				text = noise[random.IntN(len(noise))] + text + noise[random.IntN(len(noise))]
			}
			for range random.IntN(3) {
				text = nest(text, quoters[[]string{"go", "php", "python", "dotnet"}[random.IntN(4)]])
			}
			want := plainlyMatches(policy, values, []byte(text), 0)
			if got := len(policy.ScanText(text)) > 0; got != want {
				t.Fatalf("%s or %q in %q: the fast scan says %t", shape, values, text, got)
			}
			// In a long JSON body, the second pass reads only around the suspects.
			body := `{"k":[` + padding + quote(text) + `,` + padding + `0]}`
			if got, whole := scanBody(policy, body), scanWhole(policy, body); !slices.Equal(got, whole) {
				t.Fatalf("%s or %q in %q: the fast scan finds %q, and a whole one %q", shape, values, text, found(body, got), found(body, whole))
			}
			if want {
				matched++
			}
		}
		if matched < rounds/10 || matched > rounds*9/10 {
			t.Errorf("%s: %d of %d texts match, which compares little", shape, matched, rounds)
		}
	}
}

func FuzzScan(f *testing.F) {
	policy := shapePolicy(f, shapes, awkwardValues)
	for _, seed := range append(slices.Clone(awkwardValues), "tok-abc ", `pw=\"abcd\"`, `\ud83e\udd89 owl\/7`, "Z%78") {
		f.Add(nest(seed, quote))
	}
	deep := regexp.MustCompile(`(?i)(u005c){20}`)
	f.Fuzz(func(t *testing.T, text string) {
		findings := policy.ScanText(text)
		if !deep.MatchString(text) && plainlyMatches(policy, awkwardValues, []byte(text), 0) != (len(findings) > 0) {
			t.Fatalf("the fast scan finds %q, and the plain one disagrees", found(text, findings))
		}
		done := 0
		for _, finding := range scanBody(policy, text) {
			if finding.Span.Start < done || finding.Span.End <= finding.Span.Start || finding.Span.End > len(text) {
				t.Fatalf("span %v after %d", finding.Span, done)
			}
			done = finding.Span.End
		}
	})
}
