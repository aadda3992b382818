package privacy

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/base/memo"
)

// historyOf has a piece for each message. One that starts with ~ is opaque, with ! signed,
// and with + a joined text too.
func historyOf(messages []string) (payload corebridge.Payload) {
	body := []byte(`{"messages":[0`)
	from := 0
	cut := func() {
		payload.Pieces, from = append(payload.Pieces, corebridge.BodyPiece{End: len(body), Digest: memo.KeyOf(body[from:])}), len(body)
	}
	for _, message := range messages {
		text := quoters["javascript"](message)
		span := canonical.Span{Start: len(body) + len(`,{"content":`), End: len(body) + len(`,{"content":`) + len(text)}
		body = append(body, `,{"content":`+text+"}"...)
		cut()
		switch (message + " ")[0] {
		case '~':
			payload.Opaque = append(payload.Opaque, span)
		case '!':
			payload.Signed = append(payload.Signed, span)
		case '+':
			payload.Texts = append(payload.Texts, text+"\n"...)
		}
	}
	body = append(body, "]}"...)
	cut()
	payload.Body = body
	return payload
}

type allowing map[string]bool

func (a allowing) Allows(fingerprint string) bool { return a[fingerprint] }

func (a allowing) Revision() (sum uint64) {
	for fingerprint := range a {
		for _, b := range []byte(fingerprint) {
			sum = sum*31 + uint64(b)
		}
	}
	return sum
}

// scanBothWays holds ScanHistory to ScanRequest.
func scanBothWays(tb testing.TB, p *Policy, messages []string, principal string, known *Known) ([]corebridge.Finding, []Trace) {
	tb.Helper()
	payload := historyOf(messages)
	want, wantMet, _ := p.ScanRequest(tb.Context(), payload, known)
	got, met, err := p.ScanHistory(tb.Context(), payload, principal, known)
	if err != nil || !slices.Equal(got, want) {
		tb.Fatalf("in pieces: %v, %v\nwhole: %v\nin %s", got, err, want, payload.Body)
	}
	if !maps.Equal(fingerprintsOf(met), fingerprintsOf(wantMet)) {
		tb.Fatalf("in pieces it met %v, and whole %v, in %s", met, wantMet, payload.Body)
	}
	return got, met
}

func fingerprintsOf(traces []Trace) map[string]bool {
	set := map[string]bool{}
	for _, t := range traces {
		set[t.Fingerprint] = true
	}
	return set
}

// playHistories has two principals grow, edit, truncate, reorder and swap histories, while
// passwords become known, allowances come and go, and the policy changes.
func playHistories(tb testing.TB, policies []watched, allowed allowing, random *rand.Rand, rounds int, given ...string) (found int) {
	const password = "hN4vQ8zLp2WxT6kd9"
	w, histories, known := policies[0], [3][]string{}, map[string]*Known{}
	padding := func() string { return strings.Repeat("and so on ", random.IntN(2)*random.IntN(300)) }
	message := func() string {
		middle := pick(random, append([]string{"", "", "", w.plantedText(random), w.plantedText(random), password, "\nDB_PASSWORD=" + password + "\n"}, given...))
		return pick(random, []string{"", "", "", "", "", "~ ", "! ", "+ "}) + padding() + middle + padding()
	}
	for range rounds {
		h, principal := &histories[random.IntN(len(histories))], pick(random, []string{"ann", "bob"})
		*h = append(*h, message())
		switch i, j := random.IntN(len(*h)), random.IntN(len(*h)); random.IntN(12) {
		case 0:
			(*h)[i] = message()
		case 1:
			(*h)[i] = pick(random, []string{"~", "!", "+"}) + (*h)[i][min(1, len((*h)[i])):]
		case 2:
			*h = (*h)[:i]
		case 3:
			(*h)[i], (*h)[j] = (*h)[j], (*h)[i]
		case 4:
			*h = slices.Clone(pick(random, histories[:]))
		case 5: // a match that two messages share
			text := []rune(w.plantedText(random))
			at := random.IntN(len(text) + 1)
			*h = append(*h, padding()+string(text[:at]), string(text[at:])+padding())
		case 6:
			w = pick(random, policies)
		case 7:
			delete(known, principal)
		}
		*h = (*h)[max(len(*h)-12, 0):]
		findings, met := scanBothWays(tb, w.Policy, *h, principal, known[principal])
		known[principal], found = known[principal].with(met), found+len(findings)
		if len(findings) > 0 && random.IntN(8) == 0 {
			clear(allowed)
			allowed[pick(random, findings).Fingerprint] = true
		} else if random.IntN(8) == 0 {
			clear(allowed)
		}
	}
	return found
}

func historyPolicies(tb testing.TB, allowed allowing) (policies []watched) {
	for _, o := range []Options{{Detectors: detectors, OnMatch: "mask"}, {Detectors: []string{"secrets", "credentials"}}} {
		o.Allowances = allowed
		w := watchedPolicy(tb, o)
		o.ForbiddenValues = awkwardValues
		w.Policy = mustCompile(tb, o) // without the rules that could match anywhere
		policies = append(policies, w)
	}
	return policies
}

func TestAHistoryInPiecesReadsAsItDoesWhole(t *testing.T) {
	t.Parallel()
	allowed := allowing{}
	if found := playHistories(t, historyPolicies(t, allowed), allowed, seeded(19), 60*tokensPerRule); found < 60*tokensPerRule/2 {
		t.Errorf("only %d findings were compared", found)
	}
}

func FuzzHistory(f *testing.F) {
	allowed := allowing{}
	policies := historyPolicies(f, allowed)
	f.Add(uint64(1), "token = ", githubToken(1))
	f.Fuzz(func(t *testing.T, seed uint64, some, more string) {
		clear(allowed)
		playHistories(t, policies, allowed, seeded(seed), 12, some, more)
	})
}

// countingAllowances counts the matches that are judged.
type countingAllowances struct{ judged *int }

func (c countingAllowances) Allows(string) bool { *c.judged++; return false }
func (countingAllowances) Revision() uint64     { return 0 }

func TestOnlyWhatIsNewToAPrincipalIsRead(t *testing.T) {
	judged := 0
	p, prose := mustCompile(t, Options{Detectors: []string{"secrets"}, Allowances: countingAllowances{&judged}}), strings.Repeat("and so on ", 200)
	var messages []string
	scan := func(principal string) (read int) {
		judged = 0
		if findings, _, _ := p.ScanHistory(t.Context(), historyOf(messages), principal, nil); len(findings) != len(messages) {
			t.Fatalf("%d findings in %d messages", len(findings), len(messages))
		}
		return judged
	}
	for turn := range uint64(10) {
		messages = append(messages, prose+githubToken(turn)+" "+prose)
		if read := scan("ann"); read != 1 {
			t.Errorf("turn %d read %d messages", turn, read)
		}
	}
	if read := scan("bob"); read != len(messages) {
		t.Errorf("another principal's request read %d of %d messages", read, len(messages))
	}
}
