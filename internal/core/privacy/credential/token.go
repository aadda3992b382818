package credential

import (
	"bytes"
	"encoding/binary"

	"github.com/pcgateway/pcgateway/canonical"
)

// A long random word is rare enough to be a cue by itself. What stands before it
// is then read backwards, which asks for no syntax and can know many more names.

const (
	// A token has two digits within digitReach bytes, as few names do.
	digitReach = 32
	// mostWords is how far before a token its name may stand.
	mostWords = 6
)

var runBytes = classOf(alphanumeric + "+/-_.~")

// ReadTokens reads the tokens in a span that cuts no run.
func (r *Reader) ReadTokens(span canonical.Span) {
	text := r.text[span.Start:span.End]
	if len(text) < ShortestRun || !mayHoldDigits(text) {
		return
	}
	// Most are names in code: one run, with no escape, colour code, diff's sign, hash or URL to take into account.
	if len(text) < shortestKeyLine && bytes.IndexByte(text, '=') < 0 &&
		(isJoinedWords(text) || !oneOf(rune(r.byteAt(span.Start-1)), "\\[;\r\n$:") && !looksGenerated(text)) {
		return
	}
	for at := max(span.Start, r.runEnd); at <= span.End-ShortestRun; at = r.runEnd + 1 {
		r.readRun(at)
	}
}

// readRun reads the run that holds an offset, or ends there.
func (r *Reader) readRun(at int) {
	start := at
	for start > r.runEnd && runBytes.has(r.text[start-1]) {
		start--
	}
	r.runEnd = at + runBytes.prefix(r.text[at:])
	if run := r.text[start:r.runEnd]; len(run) >= ShortestRun && !isJoinedWords(run) && hasCloseDigits(run) {
		r.token(start)
	}
}

func isJoinedWords(run []byte) bool { return bytes.Count(run, []byte("_")) > 3+len(run)/32 }

func hasCloseDigits(run []byte) bool {
	last := -digitReach
	for i, b := range run {
		if digitBytes.has(b) {
			if i-last < digitReach {
				return true
			}
			last = i
		}
	}
	return false
}

// mayHoldDigits is a quick test for two digits in eight bytes or more. Of a run's bytes, only
// those and the equals sign have the bit 0x10 without 0x40.
func mayHoldDigits(text []byte) bool {
	const bit = 0x1010101010101010
	word := binary.LittleEndian.Uint64(text[len(text)-8:])
	once, twice := word&^(word>>2), uint64(0)
	for ; len(text) > 8; text = text[8:] {
		word = binary.LittleEndian.Uint64(text)
		word &^= word >> 2
		once, twice = once|word, twice|once&word
	}
	once &= bit
	return twice&bit|once&(once-1) != 0
}

// token judges the word that holds a run.
func (r *Reader) token(run int) {
	// The run may start within an escape or a colour code, or after one in the word.
	start := run + len("uXXXX")
	before := r.previous(start)
	for ; runBytes.hasRune(before.r); before = r.previous(start) {
		if start = before.start; start < run-longestName {
			return
		}
	}
	r.cue = start
	if first := r.next(start); before.r == '$' {
		r.cryptHash(start)
		return
	} else if before.r == ':' && (first.r == '/' || digitBytes.hasRune(first.r)) && r.urlPath(start) {
		return
	} else if isSign(first.r) && endsLine(before.r) {
		start = first.end
	}
	if run := r.text[start:r.runEnd]; len(run) < shortestKeyLine && !looksGenerated(run) { // as most long names of code
		return
	}
	claim := r.claimBefore(start)
	if claim == unclaimed {
		r.excerpt(start)
		return
	}
	l := r.trim(r.bare(r.next(start), "!#$&()*,:;<>?@[\\]^{|}"), ".")
	value := r.plain(l.Span)
	if isToken(value) && claim >= claimNeededBy(value) && !oneOf(l.after.r, "([") && !r.inResourceName(start) {
		r.take(Assignment, l.Span)
	}
}

func isToken(value []byte) bool {
	return len(value) >= ShortestRun-len("uXXXX") && demands[perhaps].orCode(true).metBy(value) && !isName(value) && !isNotation(value)
}

func isVersion(word []byte) bool { return len(word) > 1 && word[0] == 'v' && digitBytes.has(word[1]) }

func claimNeededBy(token []byte) claim {
	switch {
	case len(token) == 36 && token[8] == '-' && uuidBytes.hasAll(token):
		return named
	case capitalBytes.count(token) < len(token)/5 || smallBytes.count(token) < len(token)/5:
		return hinted
	}
	return faint
}

// hookWords are in the URLs whose path is what lets a caller in.
var hookWords = vocabularyOf("hook hooks webhook webhooks webhookb incoming trigger ping push heartbeat ingest rpc alchemy infura quiknode")

// urlPath reads the end of such a URL, from its host or port, and reports whether there was a path.
func (r *Reader) urlPath(start int) bool {
	c := r.next(start)
	for digitBytes.hasRune(c.r) && c.start < start+len("65535") {
		c = r.next(c.end)
	}
	if c.r != '/' {
		return false
	}
	if run := r.text[start:r.runEnd]; len(run)-bytes.LastIndexByte(run, '/') <= ShortestRun && !oneOf(rune(r.byteAt(r.runEnd)), `\%`) {
		return true
	}
	l := r.trimProse(r.bare(c, "?#&<>()[]"))
	last := canonical.Span{Start: l.Start + bytes.LastIndexByte(r.text[l.Start:l.End], '/') + 1, End: l.End}
	if last.End-last.Start >= ShortestRun && isToken(r.plain(last)) && bytes.IndexByte(r.plain(last), '.') < 0 &&
		(r.follows(start, "rtmp:", "rtmps:") || hookWords.hasWordOf(r.plain(canonical.Span{Start: l.Start, End: last.Start}))) {
		r.take(Connection, last)
	}
	return true
}

var cryptBytes = classOf(alphanumeric + "$./+=,")

// cryptHash reads user:$scheme$salt$hash, as in /etc/shadow and .htpasswd, from within the hash.
func (r *Reader) cryptHash(at int) {
	span := canonical.Span{Start: at, End: at}
	for c := r.previous(at); cryptBytes.hasRune(c.r) && span.Start > at-longestName; c = r.previous(span.Start) {
		span.Start = c.start
	}
	if r.byteAt(span.Start) != '$' || r.byteAt(span.Start-1) != ':' {
		return
	}
	for c := r.next(at); cryptBytes.hasRune(c.r) && span.End < at+longestPassword; c = r.next(span.End) {
		span.End = c.end
	}
	if value := r.plain(span); len(value) > ShortestRun && bytes.Count(value, []byte("$")) >= 3 && isRough(value) {
		r.take(Assignment, span)
	}
}

// derivedSecrets are what a key exchange computes.
var derivedSecrets = vocabularyOf("shared exporter handshake traffic premaster early")

// isTestVector reports whether a value is a cipher's expected output: a derived
// secret in hexadecimal, under a line that ends in another such number.
func (r *Reader) isTestVector(value canonical.Span) bool {
	const shortestTail = 8
	if value.End-value.Start < 64 || !hexBytes.hasAll(r.text[value.Start:value.End]) {
		return false
	}
	name, before := r.nameBefore(r.gapBefore(value.Start).start)
	if kind, _ := cutWord(name); !derivedSecrets.has(kind) {
		return false
	}
	lineBreak, first := r.breakBefore(before.end)
	end := r.gapBefore(lineBreak).start
	// The check after masking must come to the same verdict.
	return first && end >= shortestTail && (hexBytes.hasAll(r.text[end-shortestTail:end]) || r.text[end-1] == ']')
}
