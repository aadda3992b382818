package credential

import (
	"bytes"

	"github.com/pcgateway/pcgateway/canonical"
)

// A password also stands some way after the word that tells of it: in a sentence,
// among a command's operands, as a call's argument. No syntax says which word it
// is, so it has to look like one.

// A search says where among the next words a password may be.
type search struct {
	// words is how many are read.
	words int
	// bare lets it stand without quotes.
	bare bool
	// expected is set while the next word is where a password would be.
	expected bool
	// last expects it at the end of a command.
	last bool
	// call ends the search with the bracket.
	call bool
}

var (
	// linkWords come right before a password.
	linkWords = vocabularyOf("is was to value default body string plaintext")
	// quietBytes make up a line that holds no password.
	quietBytes = classOf(capitals + smallLetters + " ,.()[]{}*&_-/;")
)

// nearby takes the words from an offset on that look like passwords. It stops at
// a mask, and so finds no more in a text once that is masked.
func (r *Reader) nearby(place Place, at int, s search) {
	if r.isQuiet(at) {
		return
	}
	barred := false
	for c, limit := r.next(at), at+Context; s.words > 0 && c.start < limit; c = r.next(at) {
		at = c.end
		var l literal
		switch {
		case endsLine(c.r) && s.bare && r.previous(c.start).r == ':':
			r.aloneBelow(place, c)
			return
		case endsLine(c.r), oneOf(c.r, ";}"), c.r == ')' && s.call, c.r == '[' && !isQuote(r.next(at).r), c.r == '"' && r.next(at).r == ':':
			return
		case isQuote(c.r):
			if before := r.previous(c.start).r; isBlank(before) || oneOf(before, "([,=") {
				l = r.quoted(c)
			}
		case oneOf(c.r, ":=/|"):
			s.expected = true
		case c.r == '(':
			barred = false
		case c.r == ',':
			s.bare, s.expected, barred = false, false, false
		case !endsWord(c.r) && !oneOf(c.r, ")[]{>"):
			if l = r.bareWithin(c, ",;()[]{}|\"'`", longestPassword); l.End == l.Start {
				return
			}
		}
		if l.End == l.Start {
			continue
		}
		word := r.plain(l.Span)
		if l.after.r == '[' || l.quoted && l.after.r == ':' || bytes.Contains(word, []byte(maskPrefix)) {
			return
		}
		end, tail := word[len(word)-1], lastWord(word)
		link := linkWords.has(tail)
		names := !l.quoted && (end == '=' && isQuote(l.after.r) || end == ':' && !s.bare)
		if !barred && !names && (l.quoted || s.bare) && len(word) >= shortestSecret {
			r.guess(place, r.trimProse(l).Span, s.expected || l.quoted && (s.call || !hexBytes.hasAll(word)) || s.last && r.last(l))
		}
		// A small number says how a router has stored it.
		s.expected = link || end == ':' || s.expected && l.End-l.Start == 1
		barred = !link && (names || end != ':' && !s.last && attributes.has(tail))
		s.words, at = s.words-1, l.after.start
	}
}

func (r *Reader) isQuiet(at int) bool {
	return endsLine(r.next(at + quietBytes.prefix(r.text[at:min(at+Context, len(r.text))])).r)
}

// aloneBelow reads the line after a break, if it is one word.
func (r *Reader) aloneBelow(place Place, lineBreak char) {
	first := r.nextLine(lineBreak)
	if isSign(first.r) {
		first = r.next(first.end)
	}
	if l := r.bare(first, ""); r.last(l) {
		r.guess(place, l.Span, true)
	}
}

// guess records a word, or the end of user:password, if that looks like a password.
func (r *Reader) guess(place Place, span canonical.Span, expected bool) {
	if word := r.text[span.Start:span.End]; bytes.Count(word, []byte(":")) == 1 {
		span.Start += bytes.IndexByte(word, ':') + 1
	}
	if looksLikePassword(r.plain(span), expected) {
		r.take(place, span)
	}
}

// take records a guess.
func (r *Reader) take(place Place, span canonical.Span) {
	if !r.isTestVector(span) {
		r.guesses = append(r.guesses, Match{place, span, r.Plain(span), r.cue})
	}
}

// arguments reads a call that signs in, from the end of its name.
func (r *Reader) arguments(at int) {
	c := r.skipBlanks(at)
	if c.r == '=' || c.r == ':' { // a pair, such as auth=("ann", "…")
		c = r.skipBlanks(c.end)
	}
	if c.r == '(' || c.r == '[' {
		c = r.next(c.end)
	} else if c.r != '\'' || c.start != at+len(" ") { // Ruby needs no bracket
		return
	}
	// The first is a user or a host.
	if first := r.literal(c, ",()[]"); first.after.r == ',' {
		r.nearby(Assignment, first.after.start, search{words: 4, call: true})
	}
}

// operands reads a command that takes a password after a user, or alone.
func (r *Reader) operands(at int) {
	if isBlank(r.next(at).r) {
		r.nearby(Command, at, search{words: 3, bare: true, last: true})
	}
}

// operand reads the word at an offset.
func (r *Reader) operand(at int) {
	r.nearby(Assignment, at, search{words: 1, bare: true, expected: true})
}

// directive reads the word after a name, if that ends at an offset.
func (r *Reader) directive(at int) {
	if c := r.next(at); isBlank(c.r) || oneOf(c.r, ":=") {
		r.operand(at)
	}
}

// signIn reads on from "login".
func (r *Reader) signIn(at int) {
	if r.arguments(at); r.next(at).r == ':' {
		r.pair(at + len(":"))
	}
}

// pair reads "user / password".
func (r *Reader) pair(at int) {
	user := r.bare(r.skipBlanks(at), "")
	if end := r.word(user.End, " / "); end >= 0 && user.End > 0 {
		r.operand(end)
	}
}

// account reads on from the name of a well-known user.
func (r *Reader) account(at int) {
	switch c := r.next(at); {
	case c.r == ':' && !endsWord(r.next(c.end).r):
		r.guess(Assignment, r.trimProse(r.bare(r.next(c.end), "")).Span, true)
	case r.word(at, " / ") >= 0:
		r.operand(at + len(" /"))
	case isQuote(c.r) && r.word(c.end, ", ") >= 0:
		r.nearby(Assignment, c.end, search{words: 2, call: true})
	}
}

// guessBytes leave out what would make a word of code or markup.
var guessBytes = classOf(alphanumeric + "!@#$%^&*?~+=_-./")

// looksLikePassword judges a word that nothing but its look sets apart. Where one
// is expected, a word with a number will do.
func looksLikePassword(value []byte, expected bool) bool {
	const longest = 128
	if len(value) < shortestSecret || len(value) > longest {
		return false
	}
	numerals, capital := digitBytes.count(value), capitalBytes.count(value) > 0
	if numerals == 0 && !expected || !guessBytes.hasAll(value) {
		return false
	}
	var looks bool
	switch generated := looksGenerated(value); {
	case letterBytes.count(value) < 3:
	case bytes.ContainsAny(value, "!@#$%^&*?~"):
		looks = numerals > 0 && (capital || expected) || generated && expected && capital
	case uuidBytes.hasAll(value):
		looks = generated && expected
	case generated && !isName(value):
		camel := numerals == 0 && capital && 3*capitalBytes.count(value) < len(value)
		looks = expected && !camel || numerals > 0 && capital && len(value) >= 10
	default:
		looks = expected && smallBytes.count(value) >= 3 && !bytes.ContainsAny(value, "./+") &&
			(capital && hasLeet(value) || endsInNumber(value) && (capital || alnumBytes.hasAll(value)))
	}
	return looks && !isNotation(value) && !isCode(value) && !isStandIn(value)
}

// isNotation knows the words with signs that are something else: an option, a
// setting, an address, a format, a ticket, emphasis, a name in JavaScript.
func isNotation(value []byte) bool {
	_, host, _ := bytes.Cut(value, []byte("@"))
	_, verb, _ := bytes.Cut(value, []byte("%"))
	_, member, _ := bytes.Cut(value, []byte("$"))
	return value[0] == '-' || value[0] == '#' && alnumBytes.hasAll(value[1:]) || value[0] == '*' && value[len(value)-1] == '*' ||
		len(member) > 0 && (bytes.IndexByte(value, '.') >= 0 || len(member) > 5 && letterBytes.hasAll(member) && !isRough(member)) ||
		bytes.IndexByte(bytes.TrimRight(value, "="), '=') >= 0 || bytes.IndexByte(host, '.') >= 0 ||
		len(verb) > 0 && !looksGenerated(value) && oneOf(rune(verb[0]), "sdqvx#0") ||
		bytes.IndexByte(value, '/') >= 0 && bytes.ContainsAny(value, ".#*?")
}
