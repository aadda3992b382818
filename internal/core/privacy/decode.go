package privacy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An escape is a stretch of text that stands for something else.
type escape struct {
	start, end int
	// char is a character, a lone byte if size is 1, and nothing if size is 0.
	char rune
	size int
}

// A decoder returns the first escape at or after from. Past the last one it
// returns an empty escape at the end of text.
type decoder func(text []byte, from int) escape

// nextJSONEscape peels one layer of JSON. A quote that is not escaped ends or
// opens a string and reads as a line break, so that a rule such as \S+ stops
// there.
func nextJSONEscape(text []byte, from int) escape {
	for i := skipUnescaped(text, from); i < len(text); i = skipUnescaped(text, i+1) {
		switch text[i] {
		case '"':
			return escape{i, i + 1, '\n', 1}
		case '\\':
			if e, ok := jsonEscapeAt(text, i); ok {
				return e
			}
		}
	}
	return escape{start: len(text), end: len(text)}
}

const ones = 0x0101010101010101

// skipUnescaped passes, eight at a time, bytes that are no quote and no backslash.
func skipUnescaped(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		if marks := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & (0x80 * ones); marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
	}
	return at
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func jsonEscapeAt(text []byte, at int) (escape, bool) {
	if at+1 < len(text) && shortEscapes[text[at+1]] != 0 {
		return escape{at, at + 2, rune(shortEscapes[text[at+1]]), 1}, true
	}
	char, end := codeUnitAt(text, at), at+6
	if char < 0 {
		return escape{}, false
	}
	if utf16.IsSurrogate(char) {
		if char = utf16.DecodeRune(char, codeUnitAt(text, end)); char != utf8.RuneError {
			end += 6
		}
	}
	return escape{at, end, char, utf8.RuneLen(char)}, true
}

// codeUnitAt reads \uXXXX. The result is negative for anything else.
func codeUnitAt(text []byte, at int) rune {
	if len(text)-at < 6 || text[at] != '\\' || text[at+1] != 'u' {
		return -1
	}
	return hexPair(text[at+2:])<<8 | hexPair(text[at+4:])
}

// hexPair is negative unless text opens with two hexadecimal digits.
func hexPair(text []byte) rune { return rune(hexValues[text[0]])<<4 | rune(hexValues[text[1]]) }

var hexValues = func() (values [256]int8) {
	for b := range values {
		values[b] = int8(max(strings.IndexByte("0123456789abcdef", byte(b)), strings.IndexByte("0123456789ABCDEF", byte(b))))
	}
	return values
}()

// nextDisguise undoes percent-encoding and no-break spaces, and drops zero-width
// characters, a terminal's colour codes and the line breaks in wrapped base64.
func nextDisguise(text []byte, from int) escape {
	for i := skipPlain(text, from); i < len(text); i = skipPlain(text, i+1) {
		if opensDisguise.has(text[i]) {
			if e, ok := disguiseAt(text, i); ok {
				return e
			}
		}
	}
	return escape{start: len(text), end: len(text)}
}

// skipPlain passes, eight at a time, bytes that open no disguise.
func skipPlain(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		// The top bit marks what is under a space, beyond ASCII, or a percent sign.
		word := binary.LittleEndian.Uint64(text[at:])
		marks := word | (word - ' '*ones) | ((word ^ '%'*ones) - ones)
		if marks &= 0x80 * ones; marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
	}
	return at
}

var (
	opensDisguise = setOf("%\r\n\x1b\xc2\xe2\xef")
	spaceBytes    = setOf(" \t\r\n")
	colourBytes   = setOf(digits + ";")
)

func disguiseAt(text []byte, at int) (escape, bool) {
	switch text[at] {
	case '%':
		if len(text)-at < 3 {
			return escape{}, false
		}
		char := hexPair(text[at+1:])
		return escape{at, at + 3, char, 1}, char >= 0
	case '\x1b':
		return colourCodeAt(text, at)
	case '\r', '\n':
		if !endsBase64Line(text, at) {
			return escape{}, false
		}
		end := at
		for end < len(text) && spaceBytes.has(text[end]) {
			end++
		}
		return escape{start: at, end: end}, true
	}
	char, size := utf8.DecodeRune(text[at:])
	if char == noBreakSpace {
		return escape{at, at + size, ' ', 1}, true
	}
	return escape{start: at, end: at + size}, isZeroWidth(char)
}

// longestColourCode has room for a foreground and a background of 24 bits each.
const longestColourCode = 48

// colourCodeAt reads ECMA-48's SGR, and the EL that grep writes after each.
func colourCodeAt(text []byte, at int) (escape, bool) {
	if !holdsAt(text, at+1, "[") {
		return escape{}, false
	}
	last := at + 2
	for last < min(len(text), at+longestColourCode-1) && colourBytes.has(text[last]) {
		last++
	}
	return escape{start: at, end: last + 1}, holdsAt(text, last, "m") || holdsAt(text, last, "K")
}

const noBreakSpace = '\u00a0'

func isZeroWidth(r rune) bool {
	return r == 0xad || 0x200b <= r && r <= 0x200f || 0x202a <= r && r <= 0x202e || 0x2060 <= r && r <= 0x2064 || r == 0xfeff
}

// shortestWrap is below the widths at which base64 is wrapped: 60, 64 and 76.
const shortestWrap = 48

func endsBase64Line(text []byte, at int) bool {
	if at < shortestWrap || string(text[at-9:at-1]) == "--------" { // a rule in a comment, as no text's base64 is
		return false
	}
	// A wrapped file asks this several times for each line, so it takes eight bytes at a step.
	for line, t := text[at-shortestWrap:at], &outsideBase64; len(line) >= 8; line = line[8:] {
		if t[line[0]]|t[line[1]]|t[line[2]]|t[line[3]]|t[line[4]]|t[line[5]]|t[line[6]]|t[line[7]] != 0 {
			return false
		}
	}
	return true
}

var outsideBase64 = func() (table [256]byte) {
	others := rangeOf(0, 0xff).minus(base64Bytes)
	for b := range others.members {
		table[b] = 1
	}
	return table
}()

// appendDecoded appends text with its escapes replaced, and reports whether it
// had any. If not, it appends nothing.
func appendDecoded(dst, text []byte, next decoder) ([]byte, bool) {
	e := next(text, 0)
	if e.start == len(text) {
		return dst, false
	}
	dst = slices.Grow(dst, len(text))
	done := 0
	for ; e.start < len(text); e = next(text, done) {
		dst = append(dst, text[done:e.start]...)
		if e.size == 1 {
			dst = append(dst, byte(e.char))
		} else if e.size > 1 {
			dst = utf8.AppendRune(dst, e.char)
		}
		done = e.end
	}
	return append(dst, text[done:]...), true
}

// relocate turns spans of the decoded text into spans of text. One that touches
// what an escape stands for takes in the whole escape.
func relocate(matches []match, text []byte, next decoder) {
	if len(matches) == 0 {
		return
	}
	type edge struct {
		offset *int
		// past is 1 for an end, which lies past the byte that it belongs to.
		past int
	}
	edges := make([]edge, 0, 2*len(matches))
	for i := range matches {
		edges = append(edges, edge{&matches[i].Start, 0}, edge{&matches[i].End, 1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(*a.offset-a.past, *b.offset-b.past) })

	e, shift := next(text, 0), 0
	for _, edge := range edges {
		at := *edge.offset - edge.past
		for e.start < len(text) && at+shift >= e.start+e.size {
			shift += e.end - e.start - e.size
			e = next(text, e.end)
		}
		switch {
		case at+shift < e.start:
			*edge.offset += shift
		case edge.past == 0:
			*edge.offset = e.start
		default:
			*edge.offset = e.end
		}
	}
}

// nextIntactEscape leaves each JSON escape as long as it is, so that relocate
// only widens the spans that cut one.
func nextIntactEscape(text []byte, from int) escape {
	e := nextJSONEscape(text, from)
	e.size = e.end - e.start
	return e
}

// backslashesBefore returns where the backslashes just before at begin.
func backslashesBefore(text []byte, at int) int {
	for at > 0 && text[at-1] == '\\' {
		at--
	}
	return at
}

func isBareQuote(text []byte, at int) bool {
	return text[at] == '"' && (at-backslashesBefore(text, at))%2 == 0
}

// nextBareQuote returns the first quote in text[from:] that is not escaped, or
// the length of text.
func nextBareQuote(text []byte, from int) int {
	for {
		i := bytes.IndexByte(text[from:], '"')
		if i < 0 {
			return len(text)
		}
		if from += i + 1; isBareQuote(text, from-1) {
			return from - 1
		}
	}
}
