package privacy

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/pcgateway/pcgateway/canonical"
)

const (
	// shortestEncoded is the shortest value that is looked for in base64. A
	// shorter one would turn up in any large blob by chance.
	shortestEncoded = 6
	// shortestCredential keeps out keys such as "none", "EMPTY" and "lm-studio",
	// which local servers ask for and ignore.
	shortestCredential = 12
)

// mintedToken is the form of the tokens that pcgateway makes. Of most, the
// configuration holds only a digest.
const mintedToken = `\bpcg_[A-Z2-7]{26}\b` //nolint:gosec // A form, not a credential.

var dummyCredential = regexp.MustCompile(
	`(?i)^token-abc123$|(?:^|[-_ ])(?:no-?key|no-api-key|not-(?:needed|required|used)|dummy|placeholder|your)(?:$|[-_ ])`)

// A value is a forbidden value or a credential.
type value struct {
	text string
	rule *rule
}

// Trim drops what cannot be seen from both ends of a value: white space, and
// the zero-width characters that come with pasted text and joined files.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || isZeroWidth(r) })
}

func appendCredentials(values []value, r *rule, credentials []string) []value {
	for _, text := range credentials {
		text = Trim(text)
		if len(text) >= shortestCredential && !dummyCredential.MatchString(text) && longestPlainPiece(strings.Map(asItLooks, text)) > 0 {
			values = append(values, value{text, r})
		}
	}
	return values
}

func appendForbidden(values []value, r *rule, forbidden []string) ([]value, error) {
	for i, text := range forbidden {
		text = Trim(text)
		if longestPlainPiece(strings.Map(asItLooks, text)) == 0 {
			return nil, fmt.Errorf("privacy.forbidden_values: value %d is empty, or only quotes and backslashes, and would match everywhere: remove it", i+1)
		}
		values = append(values, value{text, r})
	}
	return values, nil
}

// spellings returns the ways to write text that no decoder undoes.
func spellings(text string) []string {
	var all []string
	// A value that was pasted with invisible characters is also meant without them.
	for _, form := range slices.Compact([]string{text, strings.Map(asItLooks, text)}) {
		all = append(all, form, strings.ReplaceAll(form, " ", "+"), norm.NFC.String(form), norm.NFD.String(form))
		all = appendBase64(all, form)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func asItLooks(r rune) rune {
	switch {
	case r == noBreakSpace:
		return ' '
	case isZeroWidth(r):
		return -1
	}
	return r
}

func appendBase64(all []string, text string) []string {
	if len(text) < shortestEncoded {
		return all
	}
	for shift := range 3 {
		// Only the characters that no neighbouring byte has a share in.
		shifted := []byte("\x00\x00"[:shift] + text)
		first, end := (shift*8+5)/6, len(shifted)*8/6
		all = append(all,
			base64.RawStdEncoding.EncodeToString(shifted)[first:end],
			base64.RawURLEncoding.EncodeToString(shifted)[first:end])
	}
	return all
}

// plainPieces yields the stretches of text that JSON need not escape.
func plainPieces(text string) func(yield func(canonical.Span) bool) {
	return func(yield func(canonical.Span) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && plainBytes.has(text[i]) {
				continue
			}
			if i > start && !yield(canonical.Span{Start: start, End: i}) {
				return
			}
			start = i + 1
		}
	}
}

func longestPlainPiece(text string) int {
	longest := 0
	for piece := range plainPieces(text) {
		longest = max(longest, piece.End-piece.Start)
	}
	return longest
}
