package privacy

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// prefixesOf returns how a match of parts may begin, or nil if in any way.
func prefixesOf(parts []*syntax.Regexp) []anchor {
	anchors := extend([]anchor{{}}, &syntax.Regexp{Op: syntax.OpConcat, Sub: parts})
	if slices.ContainsFunc(anchors, func(a anchor) bool { return len(a.classes) == 0 }) {
		return nil
	}
	// Alternative delimiters leave anchors that differ only in what they bar.
	var distinct []anchor
	for _, a := range anchors {
		if n := len(distinct); n > 0 && slices.Equal(distinct[n-1].classes, a.classes) {
			last := &distinct[n-1]
			last.barred = last.barred.minus(last.barred.minus(a.barred))
		} else {
			distinct = append(distinct, a)
		}
	}
	return distinct
}

// extend appends what re matches to the anchors that are still open.
func extend(anchors []anchor, re *syntax.Regexp) []anchor {
	if !slices.ContainsFunc(anchors, func(a anchor) bool { return !a.closed }) {
		return anchors
	}
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpWordBoundary, syntax.OpNoWordBoundary,
		syntax.OpBeginLine, syntax.OpBeginText:
		return anchors
	case syntax.OpEndLine, syntax.OpEndText:
		return closeBefore(anchors, byteSet{})
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			anchors = extendByRune(anchors, r, re.Flags&syntax.FoldCase != 0)
		}
		return anchors
	case syntax.OpCharClass:
		class := alphabetOf(re)
		if class.hasNonASCII() {
			return closeBefore(anchors, class)
		}
		return extendByClass(anchors, class)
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
		return closeBefore(anchors, class)
	}
	for i := range anchors {
		if a := &anchors[i]; !a.closed {
			a.classes = append(a.classes, class)
			a.closed = len(a.classes) == maxAnchorLength
		}
	}
	return anchors
}

// closeBefore closes the anchors that class follows, perhaps in disguise.
func closeBefore(anchors []anchor, class byteSet) []anchor {
	for i := range anchors {
		if !anchors[i].closed {
			anchors[i].barred = plainBytes.minus(class).minus(opensDisguise)
		}
	}
	return closeAll(anchors)
}

func closeAll(anchors []anchor) []anchor {
	for i := range anchors {
		anchors[i].closed = true
	}
	return anchors
}
