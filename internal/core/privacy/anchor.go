package privacy

import (
	"math"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxAnchorLength = 32
	// maxAnchors bounds the alternatives spelled out for one expression.
	maxAnchors = 48
	unbounded  = math.MaxInt32
)

// An anchor is a sequence of byte classes. Every match of a rule holds one of
// the rule's anchors, and no anchor admits a byte that JSON must escape.
type anchor struct {
	classes []byteSet
	// boundary is set if the anchor starts a word.
	boundary bool
	rule     int
	// closed is set, while deriving, once what follows is no longer known.
	closed bool
}

func (a *anchor) matches(text []byte, at int) bool {
	rest := text[at:]
	if len(rest) < len(a.classes) {
		return false
	}
	for i := range a.classes {
		if !a.classes[i].has(rest[i]) {
			return false
		}
	}
	return !a.boundary || mayStartWord(text, at)
}

// mayStartWord allows for the letter or digit that ends \n, %20 or \u0020.
func mayStartWord(text []byte, at int) bool {
	return at == 0 || !wordBytes.has(text[at-1]) ||
		at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%' || at >= 6 && text[at-6] == '\\'
}

// startsRun reports whether the anchor opens with runLength token bytes.
func (a *anchor) startsRun() bool {
	return len(a.classes) >= runLength &&
		!slices.ContainsFunc(a.classes[:runLength], func(c byteSet) bool { return !c.within(tokenBytes) })
}

// cost estimates the work that the anchor causes for each byte of clean text.
func (a *anchor) cost() float64 {
	const (
		closeLook   = 2000 // the second pass, against one probe
		runShare    = 0.03 // how many positions start a run
		hintCrowded = 1e-4 // the false hints from sharing a bucket
	)
	if a.startsRun() {
		return closeLook*likelihood(a.classes) + runShare*likelihood(a.classes[:probeLength])
	}
	return closeLook*likelihood(a.classes) + likelihood(a.classes[:min(hintLength, len(a.classes))]) + hintCrowded
}

// likelihood is a rough chance that code or prose matches classes at a position.
func likelihood(classes []byteSet) float64 {
	product := 1.0
	for _, class := range classes {
		sum := 0.0
		for b := range class.members {
			switch {
			case b == ' ' || b == '-':
				sum += 0.2
			case 'A' <= b && b <= 'Z':
				sum += 0.02
			default:
				sum += 0.04
			}
			if sum > 1 {
				break
			}
		}
		product *= min(sum, 0.9)
	}
	return product
}

// anchorsOf returns the cheapest anchors for re, or none if it has none, and
// how far into a match they may start.
func anchorsOf(re *syntax.Regexp) (best []anchor, lead int) {
	parts := flatten(nil, re)
	least, offset := math.Inf(1), 0
	for i, part := range parts {
		anchors, within := prefixesOf(parts[i:]), 0
		if i > 0 && parts[i-1].Op == syntax.OpWordBoundary {
			for j := range anchors {
				anchors[j].boundary = anchors[j].classes[0].within(wordBytes)
			}
		}
		if part.Op == syntax.OpAlternate {
			if branches, deepest := anchorsOfBranches(part.Sub); totalCost(branches) < totalCost(anchors) {
				anchors, within = branches, deepest
			}
		}
		if cost := totalCost(anchors); cost < least {
			best, lead, least = anchors, min(offset+within, unbounded), cost
		}
		offset = min(offset+longestMatch(part), unbounded)
	}
	return best, lead
}

func anchorsOfBranches(branches []*syntax.Regexp) (all []anchor, lead int) {
	for _, branch := range branches {
		anchors, offset := anchorsOf(branch)
		if anchors == nil {
			return nil, 0
		}
		all, lead = append(all, anchors...), max(lead, offset)
	}
	return all, lead
}

func totalCost(anchors []anchor) float64 {
	if anchors == nil {
		return math.Inf(1)
	}
	sum := 0.0
	for i := range anchors {
		sum += anchors[i].cost()
	}
	return sum
}

// flatten appends the parts that re matches in turn, a literal rune by rune.
func flatten(parts []*syntax.Regexp, re *syntax.Regexp) []*syntax.Regexp {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			parts = flatten(parts, sub)
		}
	case syntax.OpLiteral:
		for i := range re.Rune {
			parts = append(parts, &syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: re.Rune[i : i+1]})
		}
	default:
		parts = append(parts, re)
	}
	return parts
}

// prefixesOf returns how a match of parts may begin, or nil if in any way.
func prefixesOf(parts []*syntax.Regexp) []anchor {
	anchors := extend([]anchor{{}}, &syntax.Regexp{Op: syntax.OpConcat, Sub: parts})
	if slices.ContainsFunc(anchors, func(a anchor) bool { return len(a.classes) == 0 }) {
		return nil
	}
	return anchors
}

// extend appends what re matches to the anchors that are still open.
func extend(anchors []anchor, re *syntax.Regexp) []anchor {
	if !slices.ContainsFunc(anchors, func(a anchor) bool { return !a.closed }) {
		return anchors
	}
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpWordBoundary, syntax.OpNoWordBoundary,
		syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText:
		return anchors
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			anchors = extendByRune(anchors, r, re.Flags&syntax.FoldCase != 0)
		}
		return anchors
	case syntax.OpCharClass:
		if class := alphabetOf(re); !class.hasNonASCII() {
			return extendByClass(anchors, class)
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			anchors = extend(anchors, sub)
		}
		return anchors
	case syntax.OpAlternate:
		return extendByAny(anchors, re.Sub)
	case syntax.OpQuest:
		return extendByAny(anchors, []*syntax.Regexp{re.Sub[0], {Op: syntax.OpEmptyMatch}})
	case syntax.OpPlus:
		anchors = extend(anchors, re.Sub[0])
	case syntax.OpRepeat:
		for range re.Min {
			anchors = extend(anchors, re.Sub[0])
		}
		if re.Min == re.Max {
			return anchors
		}
	default:
	}
	return closeAll(anchors)
}

func extendByAny(anchors []anchor, branches []*syntax.Regexp) []anchor {
	var all []anchor
	for _, a := range anchors {
		if a.closed {
			all = append(all, a)
			continue
		}
		for _, branch := range branches {
			all = append(all, extend([]anchor{{classes: slices.Clip(a.classes)}}, branch)...)
		}
		if len(all) > maxAnchors {
			return closeAll(anchors)
		}
	}
	return all
}

func extendByRune(anchors []anchor, r rune, fold bool) []anchor {
	switch {
	case r < utf8.RuneSelf:
		return extendByClass(anchors, casesOf(r, fold))
	case r == utf8.RuneError || fold && unicode.SimpleFold(r) != r:
		return closeAll(anchors)
	}
	for _, b := range []byte(string(r)) {
		anchors = extendByClass(anchors, rangeOf(b, b))
	}
	return anchors
}

func extendByClass(anchors []anchor, class byteSet) []anchor {
	if !class.within(plainBytes) {
		return closeAll(anchors)
	}
	for i := range anchors {
		if a := &anchors[i]; !a.closed {
			a.classes = append(a.classes, class)
			a.closed = len(a.classes) == maxAnchorLength
		}
	}
	return anchors
}

func closeAll(anchors []anchor) []anchor {
	for i := range anchors {
		anchors[i].closed = true
	}
	return anchors
}
