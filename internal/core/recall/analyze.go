package recall

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// queryEdge is how much of each end of a longer query is read. People put the
// question before or after what they paste.
const queryEdge = 128 << 10

// token is a term at its place in a text.
type token struct {
	term     term
	sentence uint32
}

// query is an analysed text, and the scratch space for ranking against it.
type query struct {
	tokens   []token
	sentence uint32
	word     []byte
	scratch
}

var queries = sync.Pool{New: func() any { return new(query) }}

func parseQuery(text string) *query {
	if len(text) > 2*queryEdge {
		text = text[:queryEdge] + "\n" + text[len(text)-queryEdge:]
	}
	return parse(text)
}

func (q *query) release() { queries.Put(q) }

func (q *query) emit(t term) {
	if t != noTerm {
		q.tokens = append(q.tokens, token{t, q.sentence})
	}
}

// parse splits a text into terms. Entries and questions go through it alike.
func parse(text string) *query {
	q, _ := queries.Get().(*query)
	q.tokens, q.sentence = q.tokens[:0], 0
	text = norm.NFKC.String(text)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r < utf8.RuneSelf && asciiKinds[r] == 0:
			if r == '\n' || (r == '.' || r == '?' || r == '!') && (i+1 == len(text) || text[i+1] == ' ') {
				q.sentence++
			}
		case unspaced(r):
			size = q.readUnspaced(text[i:])
		case inWord(r):
			size = q.readCompound(text[i:])
		case r == '。':
			q.sentence++
		}
		i += size
	}
	return q
}

// Kinds of character within a word, as bits.
const (
	lower = 1 << iota
	upper
	digit
	foreign
)

var asciiKinds = func() (kinds [256]uint8) {
	for c := range 26 {
		kinds['a'+c], kinds['A'+c] = lower, upper
	}
	for c := range 10 {
		kinds['0'+c] = digit
	}
	return kinds
}()

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !unspaced(r)
}

// readCompound reads a word, or words joined as in snake_case, kebab-case or
// file.go, and returns its length. It emits each part and then the whole without
// its joints, so that parseHTTPHeader and parse_http_header are one term.
func (q *query) readCompound(text string) int {
	q.word = q.word[:0]
	end, parts := 0, 0
	for {
		size, kinds := measureWord(text[end:])
		for word := text[end : end+size]; word != ""; parts++ {
			n := firstPart(word, kinds)
			start := len(q.word)
			q.word = appendFolded(q.word, word[:n], kinds)
			q.emitWord(q.word[start:])
			word = word[n:]
		}
		end += size
		if end+1 >= len(text) || !joint(text[end]) || asciiKinds[text[end+1]] == 0 {
			break
		}
		end++
	}
	if parts > 1 {
		q.emit(lookUp(q.word).stem)
	}
	return end
}

func joint(c byte) bool { return c == '_' || c == '-' || c == '.' }

func (q *query) emitWord(word []byte) {
	w := lookUp(word)
	q.emit(w.stem)
	q.emit(w.prefix)
}

// measureWord returns the length of the word that starts a text, and its kinds of character.
func measureWord(text string) (size int, kinds uint8) {
	for size < len(text) {
		if kind := asciiKinds[text[size]]; kind != 0 {
			kinds |= kind
			size++
			continue
		}
		if text[size] < utf8.RuneSelf {
			break
		}
		r, n := utf8.DecodeRuneInString(text[size:])
		if !inWord(r) {
			break
		}
		kinds |= foreign
		size += n
	}
	return size, kinds
}

// firstPart returns the length of a word up to where its case or kind changes.
func firstPart(word string, kinds uint8) int {
	if kinds&foreign != 0 || kinds&(kinds-1) == 0 {
		return len(word)
	}
	for i := 1; i < len(word); i++ {
		before, here := asciiKinds[word[i-1]], asciiKinds[word[i]]
		switch {
		case (before == digit) != (here == digit), before == lower && here == upper:
			return i
		case before == upper && here == upper && i+2 < len(word) && asciiKinds[word[i+1]]&asciiKinds[word[i+2]] == lower:
			return i // HTTP|Header, but not UR|Ls
		}
	}
	return len(word)
}

// appendFolded appends a word in lower case and without accents.
func appendFolded(dst []byte, word string, kinds uint8) []byte {
	if kinds&foreign == 0 {
		start := len(dst)
		dst = append(dst, word...)
		if kinds&upper != 0 {
			for i := range dst[start:] {
				dst[start+i] |= 0x20
			}
		}
		return dst
	}
	for _, r := range norm.NFD.String(word) {
		if r < 0x300 || r > 0x36f {
			dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r)))
		}
	}
	return dst
}
