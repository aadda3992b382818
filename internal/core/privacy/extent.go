package privacy

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"

	"github.com/pcgateway/pcgateway/canonical"
)

const (
	// maxReach bounds a match, to either side of its anchor, where the
	// expression sets no bound and can run on across words.
	maxReach = 16 << 10
	// edgeRoom is room for a closing delimiter and for the context of \b.
	edgeRoom = utf8.UTFMax + 1
)

// extent says how far a rule's matches reach around its anchors.
type extent struct {
	before, after int
	// alphabet holds the bytes of any match, a closing delimiter aside.
	alphabet byteSet
}

func extentOf(re *syntax.Regexp, lead int) extent {
	e := extent{before: lead, after: longestMatch(re)}
	parts := flatten(nil, re)
	if n := len(parts); n > 1 && longestMatch(parts[n-1]) <= utf8.UTFMax {
		parts = parts[:n-1]
	}
	e.alphabet = alphabetOf(&syntax.Regexp{Op: syntax.OpConcat, Sub: parts})
	if e.alphabet.has(' ') {
		e.before, e.after = min(e.before, maxReach), min(e.after, maxReach)
	}
	return e
}

// windows returns the stretches of text that hold every match anchored within
// hits, which ascend, and roughly how many steps matching them takes: each hit
// starts an attempt that may go on to its window's end.
func (e *extent) windows(text []byte, hits spans) (windows spans, steps int) {
	const longestAttempt = 512
	reached := 0
	for _, hit := range hits {
		start := hit.Start
		for limit := max(start-e.before, reached); start > limit && e.alphabet.has(text[start-1]); {
			start--
		}
		reached = max(reached, hit.End-1)
		for limit := min(hit.End+e.after, len(text)); reached < limit && e.alphabet.has(text[reached]); {
			reached++
		}
		windows.add(widen(canonical.Span{Start: start, End: reached}, edgeRoom, len(text)))
		steps += (hit.End - hit.Start) * min(reached-hit.Start, longestAttempt)
	}
	return windows, steps
}

// longestMatch returns the most bytes that re can match, or unbounded.
func longestMatch(re *syntax.Regexp) int {
	longest := 0
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		longest = 1
		if alphabet := alphabetOf(re); alphabet.hasNonASCII() {
			longest = utf8.UTFMax
		}
		if re.Op == syntax.OpLiteral {
			longest *= len(re.Rune)
		}
	case syntax.OpStar, syntax.OpPlus:
		longest = unbounded
	case syntax.OpRepeat:
		longest = re.Max * longestMatch(re.Sub[0])
		if re.Max < 0 {
			longest = unbounded
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			longest = max(longest, longestMatch(sub))
		}
	default:
		for _, sub := range re.Sub {
			longest += longestMatch(sub)
		}
	}
	return min(longest, unbounded)
}

// alphabetOf returns the bytes that a match of re may hold.
func alphabetOf(re *syntax.Regexp) byteSet {
	var set byteSet
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			set = set.union(casesOf(r, re.Flags&syntax.FoldCase != 0))
		}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			lo, hi := re.Rune[i], re.Rune[i+1]
			if lo < utf8.RuneSelf {
				set = set.union(rangeOf(byte(lo), byte(min(hi, unicode.MaxASCII))))
			}
			// (?i)[a-z] takes in the long s and the Kelvin sign; no token does.
			if hi >= utf8.RuneSelf && (lo != hi || lo != '\u017f' && lo != '\u212a') {
				set = set.union(nonASCIIBytes)
			}
		}
	case syntax.OpAnyChar:
		set = rangeOf(0, 0xff)
	case syntax.OpAnyCharNotNL:
		set = rangeOf(0, 0xff).minus(setOf("\n"))
	default:
		for _, sub := range re.Sub {
			set = set.union(alphabetOf(sub))
		}
	}
	return set
}

func casesOf(r rune, fold bool) byteSet {
	switch {
	case r >= utf8.RuneSelf:
		return nonASCIIBytes
	case fold:
		return setOf(string([]rune{unicode.ToLower(r), unicode.ToUpper(r)}))
	}
	return setOf(string(r))
}
