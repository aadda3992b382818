package privacy

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/pcgateway/pcgateway/canonical"
)

// An anchor for personal data would be any digit or @, and a table of numbers
// would be matched byte by byte. So these rules have none in the sieve. One pass
// sights them by their shape and check digits, and their expressions run only there.

// A form is a kind of personal data that can be sighted.
type form uint8

const (
	noForm form = iota
	emailForm
	phoneForm
	cardForm
	ibanForm
	residentIDForm
	forms
)

// sightLead is how far into a match its sighting may lie.
const sightLead = 64

// sightedRules holds, for each form, one more than the index of its rule, if that is on.
type sightedRules [forms]int

// sight calls found within every match that a rule has in text, or under its JSON escapes, but
// only once for addresses. In the first pass it need only be near each.
func (rules *sightedRules) sight(s *scanner, text []byte, first bool, found func(at, rule int)) {
	if *rules == (sightedRules{}) {
		return
	}
	report := func(at int, f form) {
		if rules[f] > 0 {
			found(at, rules[f]-1)
		}
	}
	from := 0
	for at := 0; rules[emailForm] > 0 && at < len(text); at++ {
		i := bytes.IndexByte(text[at:], '@')
		if i < 0 {
			break
		}
		s.spend(hintWork)
		// The second pass finds each address itself, and reads all that is near a suspect.
		if at += i; !first {
			report(at, emailForm)
			break
		} else if mayBeAddress(text, at) {
			s.sightNumbers(text, canonical.Span{Start: from, End: at}, report)
			report(at, emailForm)
			at += neighbourhood - longestMailbox
			from = at
		}
	}
	s.sightNumbers(text, canonical.Span{Start: from, End: len(text)}, report)
}

func (s *scanner) sightNumbers(text []byte, within canonical.Span, report func(at int, f form)) {
	head := text[:within.End]
	for at := nextNumber(head, within.Start); at < len(head); {
		end := at + digitsAt(text, at)
		s.spend(hintWork)
		sightNumber(text, canonical.Span{Start: at, End: end}, report)
		// The first digits may end an escape.
		if end-at > 3 && (byteAt(text, at-1) == '%' || letterBytes.has(byteAt(text, at-1))) {
			if start := escapeEnd(text, at); at < start && start < end {
				sightNumber(text, canonical.Span{Start: start, End: end}, report)
			}
		}
		at = nextNumber(head, end)
	}
}

// nextNumber returns the start of the next two digits in a row, or the length of text.
func nextNumber(text []byte, at int) int {
	for ; at+8 <= len(text); at += 7 {
		// Only a digit is under ten once its 0x30 is gone.
		word := binary.LittleEndian.Uint64(text[at:]) ^ '0'*ones
		isDigit := ^(word&(0x7f*ones) + (0x80-10)*ones | word) & (0x80 * ones)
		if pairs := isDigit & (isDigit >> 8); pairs != 0 {
			return at + bits.TrailingZeros64(pairs)/8
		}
	}
	for at < len(text) && digitsAt(text, at) < 2 {
		at++
	}
	return at
}

func isDigit(b byte) bool { return b-'0' < 10 }

func digitsAt(text []byte, at int) (n int) {
	for at+n < len(text) && isDigit(text[at+n]) {
		n++
	}
	return n
}

func byteAt(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

// escapeEnd returns the end of the %XX or \uXXXX that holds the digit at an offset, or zero.
func escapeEnd(text []byte, at int) int {
	for start := at - 1; start >= max(at-len(`\uXXX`), 0); start-- {
		switch text[start] {
		case '%':
			return start + len("%XX")
		case '\\':
			if byteAt(text, start+1) == 'u' {
				return start + len(`\uXXXX`)
			}
		}
	}
	return 0
}

// sightNumber takes a run of digits, and reports the forms that start with it.
func sightNumber(text []byte, run canonical.Span, report func(at int, f form)) {
	at, n, before := run.Start, run.End-run.Start, byteAt(text, run.Start-1)
	if (before == '+' && text[at] != '0' || byteAt(text, at-3) == '+') && groupedDigits(text, at) >= 9 {
		report(at, phoneForm)
	}
	if isCapital(before) && isCapital(byteAt(text, at-2)) && mayStartWord(text, at-2) && mayBeIBAN(text, at-2) {
		report(at, ibanForm)
	}
	switch {
	case n == 3 && isGroupedPhone(text, at):
		report(at, phoneForm)
	case n == 4 && '2' <= text[at] && text[at] <= '6' && isGroupedCard(text, at):
		report(at, cardForm)
	case n < 11 || n > 19 || !mayStartWord(text, at) || before == '.' && isDigit(byteAt(text, at-2)) && escapeEnd(text, at-2) != at-1:
	case n == 11 && text[at] == '1' && text[at+1] >= '3':
		report(at, phoneForm)
	case n >= 15:
		if validCard(text[at:run.End]) {
			report(at, cardForm)
		}
		if (n == 18 || n == 17 && byteAt(text, run.End)|0x20 == 'x') && validResidentID(text[at:at+18]) {
			report(at, residentIDForm)
		}
	}
}

func isCapital(b byte) bool { return b-'A' < 26 }

// groupedDigits counts digits that single spaces or hyphens may part, as far as a phone number goes.
func groupedDigits(text []byte, at int) (n int) {
	for ; n < 15 && isDigit(byteAt(text, at)); n++ {
		if at++; byteAt(text, at) == ' ' || byteAt(text, at) == '-' {
			at++
		}
	}
	return n
}

// hasGroups reports whether groups of the sizes follow an offset, each after a
// space, a hyphen or a dot, and returns their end.
func hasGroups(text []byte, at int, sizes ...int) (end int, ok bool) {
	for _, size := range sizes {
		if b := byteAt(text, at); b != ' ' && b != '-' && b != '.' || digitsAt(text, at+1) != size {
			return 0, false
		}
		at += 1 + size
	}
	return at, true
}

// isGroupedPhone takes the three digits that start a Chinese mobile number, or
// the three before the last four of a North American one.
func isGroupedPhone(text []byte, at int) bool {
	end, ok := hasGroups(text, at+3, 4)
	if !ok {
		return false
	}
	if _, ok = hasGroups(text, end, 4); ok && text[at] == '1' {
		return true
	}
	before := byteAt(text, at-1)
	return before == ')' || before == ' ' && byteAt(text, at-2) == ')' ||
		before != ' ' && before == text[at+3] && at >= 4 && digitsAt(text, at-4) == 3
}

func isGroupedCard(text []byte, at int) bool {
	if _, ok := hasGroups(text, at+4, 6, 5); ok {
		return true
	}
	end, ok := hasGroups(text, at+4, 4, 4, 4)
	if !ok {
		return false
	}
	_, longer := hasGroups(text, end, 3)
	var digits [longestCard]byte
	return longer || validCard(appendCompact(digits[:0], text[at:end]))
}

// mayBeIBAN asks for the capitals and digits of the shortest one.
func mayBeIBAN(text []byte, at int) bool {
	n := 0
	for ; n < shortestGrouped; at++ {
		switch b := byteAt(text, at); {
		case isDigit(b) || isCapital(b):
			n++
		case b != ' ' || n%4 != 0 || text[at-1] == ' ':
			return false
		}
	}
	return true
}
