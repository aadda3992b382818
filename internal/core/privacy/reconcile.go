package privacy

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
)

// reconcile settles where a secret ends, which each layer may see differently.
// Of the overlapping matches for one rule or value, the one under the deepest
// real JSON stands, since those above it run on into that JSON's structure. A
// guess never cuts it short. It may add to it, but not the next line, which
// follows a long token far more often than the rest of that token does.
func reconcile(matches []match) []match {
	subject := func(a, b match) int {
		if order := cmp.Compare(a.rule.order, b.rule.order); order != 0 || a.rule.Regex != "" {
			return order
		}
		return cmp.Compare(a.secret, b.secret)
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(subject(a, b), cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), cmp.Compare(b.certainty(), a.certainty()))
	})
	kept := matches[:0]
	for len(matches) > 0 {
		n, end, deepest, allRejoined := 1, matches[0].End, matches[0].certainty(), matches[0].rejoined
		for ; n < len(matches) && subject(matches[0], matches[n]) == 0 && matches[n].Start < end; n++ {
			m := &matches[n]
			end, deepest, allRejoined = max(end, m.End), max(deepest, m.certainty()), allRejoined && m.rejoined
		}
		covered := 0
		for _, m := range matches[:n] {
			if m.unescaped < deepest || m.guessed && m.End <= covered || m.rejoined && !allRejoined {
				continue
			}
			kept, covered = append(kept, m), max(covered, m.End)
		}
		matches = matches[n:]
	}
	return kept
}

// certainty is the depth of a match under real JSON, and less for any guess.
func (m *match) certainty() int {
	if m.guessed {
		return m.unescaped - maxLayers - 1
	}
	return m.unescaped
}

// markRejoined takes the matches from under a disguise of l, with spans in l.
func markRejoined(matches []match, l layer) {
	for i := range matches {
		m := &matches[i]
		m.rejoined = m.rejoined || bytes.ContainsAny(l.text[m.Start:m.End], "\r\n")
	}
}

// doubtNested marks as guesses the matches that took a string of l for JSON,
// where it holds none. Their spans are in l.
func doubtNested(matches []match, l layer) {
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.Start, b.Start) })
	end, holdsJSON := -1, false
	for i := range matches {
		m := &matches[i]
		if m.guessed || m.unescaped < l.unescaped+2 {
			continue
		}
		if end < m.Start {
			var start int
			for end < m.Start {
				start, end = end+1, nextBareQuote(l.text, end+1)
			}
			text, _ := appendDecoded(nil, l.text[start:end], nextJSONEscape)
			holdsJSON = isJSON(text)
		}
		m.guessed = !holdsJSON
	}
}

// doubtEscapes marks as guesses the matches that took text for JSON, if it is none.
func doubtEscapes(matches []match, text []byte) {
	if len(matches) == 0 || isJSON(text) {
		return
	}
	for i := range matches {
		matches[i].guessed = matches[i].guessed || matches[i].unescaped > 0
	}
}

func isJSON(text []byte) bool {
	var doc canonical.Document
	return doc.Parse(text) == nil
}
