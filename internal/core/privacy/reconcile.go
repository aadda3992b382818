package privacy

import (
	"bytes"
	"cmp"
	"slices"
)

// A reading says how a match was reached, since each layer may see a secret end
// somewhere else.
type reading struct {
	unescaped, disguises int
	// quoted is how many of the layers of JSON, from the outermost, had the match
	// between quotes. Below them a quote or a backslash may be just that.
	quoted int
	// rejoined is set if a disguise may have been a wrapped line.
	rejoined bool
}

// rank says whose secret to trust: the deepest layer of JSON knows best what it
// is, and a disguise is only a guess.
func (r reading) rank() int { return r.unescaped - r.disguises*(maxLayers+1) }

// stretch makes m end where other does, if m may have stopped short. The next
// line follows a long token far more often than the rest of that token does.
func (m *match) stretch(other match) {
	if m.rule.Regex != "" && m.Overlaps(other.Span) && other.unescaped >= m.quoted && !other.rejoined {
		m.End = max(m.End, other.End)
	}
}

// reconcile keeps, of the overlapping matches for one rule or value, those that
// rank highest. Their spans grow to where another reading sees the secret end,
// so that a mask leaves none of it.
func reconcile(matches []match) []match {
	subject := func(a, b match) int {
		if order := cmp.Compare(a.rule.order, b.rule.order); order != 0 || a.rule.Regex != "" {
			return order
		}
		return cmp.Compare(a.secret, b.secret)
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(subject(a, b), cmp.Compare(a.Start, b.Start))
	})
	best := matches[:0]
	for len(matches) > 0 {
		n, end, rank := 1, matches[0].End, matches[0].rank()
		for ; n < len(matches) && subject(matches[0], matches[n]) == 0 && matches[n].Start < end; n++ {
			end, rank = max(end, matches[n].End), max(rank, matches[n].rank())
		}
		best = appendRanked(best, matches[:n], rank)
		matches = matches[n:]
	}
	return best
}

// appendRanked appends the matches of one rank, each stretched by those of the
// others. They ascend, and may lie in best's spare capacity.
func appendRanked(best, matches []match, rank int) []match {
	first := len(best)
	var open []match
	for _, m := range matches {
		open = slices.DeleteFunc(open, func(other match) bool { return other.End <= m.Start })
		if m.rank() == rank {
			for _, other := range open {
				m.stretch(other)
			}
			best = append(best, m)
			continue
		}
		if open = append(open, m); len(best) > first {
			best[len(best)-1].stretch(m)
		}
	}
	return best
}

// markRejoined takes the matches from under a disguise of l, with spans in l.
func markRejoined(matches []match, l layer) {
	for i := range matches {
		m := &matches[i]
		m.rejoined = m.rejoined || bytes.ContainsAny(l.text[m.Start:m.End], "\r\n")
	}
}

// markUnquoted takes the matches from under the escapes of l, with spans in l. It
// counts the quotes on each line, and so follows JSON Lines, JSON that is
// numbered or cut short, and the strings of most languages.
func markUnquoted(matches []match, l layer) {
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.Start, b.Start) })
	at, inQuotes := 0, false
	for i := range matches {
		for ; at < matches[i].Start; at++ {
			switch {
			case l.text[at] == '\n':
				inQuotes = false
			case isBareQuote(l.text, at):
				inQuotes = !inQuotes
			}
		}
		if !inQuotes {
			matches[i].quoted = l.unescaped
		}
	}
}
