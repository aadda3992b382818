package privacy

import (
	"unicode/utf8"

	"github.com/pcgateway/pcgateway/canonical"
)

// A veil is an escape that may hide part of an anchor. The escapes that fill
// JSON, such as \n and \", are none: no anchor holds what they stand for.

// veilReach is how much is decoded to either side of a veil. It has room for an
// anchor beyond a colour code, or beyond a line break that only the decoded text
// shows to be a wrap.
const veilReach = max(shortestWrap, longestColourCode) + max(maxAnchorLength, maxValueAnchor)

// veilHints returns how veils begin.
func veilHints(nonASCII bool) [][]byteSet {
	// ASCII and the zero-width characters lie below U+3000, but for U+FEFF.
	firstDigit := setOf("02")
	if nonASCII {
		firstDigit = hexBytes
	}
	return [][]byteSet{
		{setOf(`\`), setOf("u"), firstDigit},
		{setOf(`\`), setOf("u"), setOf("fF")},
		{setOf(`\`), setOf("/")},
		{setOf("%"), hexBytes, hexBytes},
		{setOf("\xe2"), setOf("\x80\x81"), setOf("\x8b\x8c\x8d\x8e\x8f\xa0\xa1\xa2\xa3\xa4\xaa\xab\xac\xad\xae")},
		{setOf("\xc2\xef"), setOf("\xa0\xad\xbb")},
	}
}

// colourHint is so rare that it fits beside any other hint. Added last, it takes
// no bucket for itself.
var colourHint = []byteSet{setOf("\x1b"), setOf("["), colourBytes.union(setOf("mK"))}

// veilAt returns the veil that starts at a hint. It takes in the \uXXXX that
// follow, since some clients write every Chinese character so.
func (p *Policy) veilAt(text []byte, at int) (canonical.Span, bool) {
	var e escape
	var ok bool
	if text[at] == '\\' {
		e, ok = p.jsonVeilAt(text, at)
	} else if e, ok = disguiseAt(text, at); ok && e.size == 1 {
		ok = e.char >= utf8.RuneSelf || p.anchored.has(byte(e.char))
	}
	if !ok {
		return canonical.Span{}, false
	}
	for codeUnitAt(text, e.end) >= 0 {
		e.end += len(`\uXXXX`)
	}
	return canonical.Span{Start: e.start, End: e.end}, true
}

// jsonVeilAt takes in the whole run of backslashes, since the escape may belong
// to any depth.
func (p *Policy) jsonVeilAt(text []byte, at int) (escape, bool) {
	last := at
	for last+1 < len(text) && text[last+1] == '\\' {
		last++
	}
	e, ok := jsonEscapeAt(text, last)
	switch {
	case !ok:
	case e.char == '\n' || e.char == '\r':
		ok = endsBase64Line(text, backslashesBefore(text, at))
	case e.char < utf8.RuneSelf:
		ok = p.anchored.has(byte(e.char))
	default:
		ok = p.anchored.hasNonASCII() || isZeroWidth(e.char) || e.char == noBreakSpace
	}
	if ok {
		e.start = backslashesBefore(text, at)
	}
	return e, ok
}
