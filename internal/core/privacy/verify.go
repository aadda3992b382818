package privacy

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
)

// A locator appends to found the secrets that a match of an expression stands for.
type locator func(found spans, text []byte, match canonical.Span) spans

// A verifier tests what an expression cannot, such as a check digit.
type verifier func(text []byte, candidate canonical.Span) bool

// A helper finishes the work of a built-in rule's expression.
type helper struct {
	// locate is nil if each match is a secret as it stands.
	locate locator
	// reads returns how far locate looks, given where the match and its secrets
	// end. Without it, a match holds the rest of a live reply.
	reads func(text []byte, end int) int
	// custom is a program's own detector, which takes the place of locate, and
	// everything is set if it is given each text whole.
	custom     corebridge.Detector
	everything bool
	// essence, if set, returns what of a secret fingerprints and allowlists go by.
	essence func(secret string) string
	// each, if set, finds the same matches as the expression, sooner.
	each func(text []byte, found func(canonical.Span))
	// form, if set, is sighted in place of the rule's anchors.
	form form
}

var helpers = map[string]helper{
	privateKeyRule:        {locate: wholeKey, reads: pastKey, essence: keyMaterial},
	"sk-api-key":          {locate: onlyIf(func(text []byte, c canonical.Span) bool { return looksRandom(text[c.Start:c.End]) }), reads: further(0)},
	"iban":                {locate: amongGroups(longestIBAN, func(text []byte, c canonical.Span) bool { return validIBAN(compact(text[c.Start:c.End])) }), reads: further(0), form: ibanForm},
	"payment-card":        {locate: amongGroups(longestCard, number(validCard)), reads: further(pastNumber), form: cardForm},
	"chinese-resident-id": {locate: onlyIf(number(validResidentID)), reads: further(pastNumber), form: residentIDForm},
	"phone":               {locate: onlyIf(number(func([]byte) bool { return true })), reads: further(pastNumber), form: phoneForm},
	"email":               {locate: onlyIf(isAddress), reads: further(pastAddress), each: eachAddress, form: emailForm},
}

const (
	// shortestGrouped is a Norwegian IBAN, or an American Express card.
	shortestGrouped = 15
	// The longest of each, written in groups of four.
	longestIBAN = 34 + 8
	longestCard = 19 + 4
	// pastNumber is how far goesOn looks.
	pastNumber = 6
)

func further(n int) func([]byte, int) int { return func(_ []byte, end int) int { return end + n } }

// readsToEnd reports whether more text could change what locate made of a match.
func (h *helper) readsToEnd(text []byte, end int) bool {
	return h.locate != nil && (h.reads == nil || h.reads(text, end) > beforeAnythingOpen(text))
}

func onlyIf(valid verifier) locator {
	return func(found spans, text []byte, match canonical.Span) spans {
		if valid(text, match) {
			found = append(found, match)
		}
		return found
	}
}

// amongGroups tries each row of a match's groups, since a year or a currency
// beside a number looks like one more group.
func amongGroups(longest int, valid verifier) locator {
	return func(found spans, text []byte, match canonical.Span) spans {
		for start := match.Start; start < match.End; start++ {
			if start > match.Start && text[start-1] != ' ' {
				continue
			}
			for end := min(start+longest, match.End); end >= start+shortestGrouped; end-- {
				if row := (canonical.Span{Start: start, End: end}); (end == match.End || text[end] == ' ') && valid(text, row) {
					found, start = append(found, row), end
					break
				}
			}
		}
		return found
	}
}

// number refuses digits that are part of something longer, such as a UUID or a
// decimal fraction.
func number(valid func(digits []byte) bool) verifier {
	return func(text []byte, c canonical.Span) bool {
		attached := c.Start > 0 && wordBytes.has(text[c.Start-1]) || goesOn(text, c.Start-1, -1) || goesOn(text, c.End, +1)
		return !attached && valid(compact(text[c.Start:c.End]))
	}
}

// goesOn reports whether the byte at separator joins a number to more of its
// kind, in the direction of step.
func goesOn(text []byte, separator, step int) bool {
	byteAt := func(distance int) byte {
		if at := separator + distance*step; 0 <= at && at < len(text) {
			return text[at]
		}
		return 0
	}
	switch byteAt(0) {
	case '.':
		return '0' <= byteAt(1) && byteAt(1) <= '9'
	case '-':
		// Four tell a UUID's group from a word such as "card".
		n := 1
		for n <= 4 && hexBytes.has(byteAt(n)) {
			n++
		}
		return n > 4 || n > 1 && !wordBytes.has(byteAt(n))
	}
	return false
}

func compact(text []byte) []byte { return appendCompact(nil, text) }

func appendCompact(dst, text []byte) []byte {
	for _, b := range text {
		if b != ' ' && b != '-' {
			dst = append(dst, b)
		}
	}
	return dst
}

// cardNumber is a known network's prefix with one of its lengths.
var cardNumber = regexp.MustCompile(`^(?:3[47]\d{13}|(?:4\d|5[1-5]|2[2-7]|35|6[045])\d{14}|62\d{14,17})$`)

// validCard applies Luhn's check.
func validCard(digits []byte) bool {
	sum := 0
	for i, b := range digits {
		digit := int(b - '0')
		if (len(digits)-i)%2 == 0 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0 && cardNumber.Match(digits)
}

var ibanShape = regexp.MustCompile(`^[A-Z]{2}\d\d.{11,30}$`)

// validIBAN applies ISO 7064's MOD 97-10.
func validIBAN(iban []byte) bool {
	remainder := 0
	for i := range iban {
		if b := iban[(i+4)%len(iban)]; b <= '9' {
			remainder = (remainder*10 + int(b-'0')) % 97
		} else {
			remainder = (remainder*100 + int(b-'A') + 10) % 97
		}
	}
	return remainder == 1 && ibanShape.Match(iban)
}

// validResidentID applies ISO 7064's MOD 11-2, in which X is ten.
func validResidentID(id []byte) bool {
	remainder := 0
	for _, b := range id {
		remainder = (remainder*2 + min(int(b-'0'), 10)) % 11
	}
	return remainder == 1
}

// looksRandom tells a key from words joined by hyphens.
func looksRandom(key []byte) bool {
	for word := range strings.FieldsFuncSeq(string(key), func(r rune) bool { return r == '-' || r == '_' }) {
		if len(word) >= 20 && (strings.ContainsAny(word, digits) || word != strings.ToLower(word) && word != strings.ToUpper(word)) {
			return true
		}
	}
	// Hyphens may fall anywhere in a key, but words seldom change their case.
	changes := 0
	for i := 1; i < len(key); i++ {
		if unicode.IsLower(rune(key[i-1])) && unicode.IsUpper(rune(key[i])) {
			changes++
		}
	}
	return changes >= 3 && bytes.ContainsAny(key, digits)
}
