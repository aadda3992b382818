package recall

import (
	"cmp"
	"math"
	"slices"
)

type scratch struct{}

type match struct {
	entry *Entry
	slot  uint32
	score float32
}

// rank returns the best matches by BM25, best first.
func (c *corpus) rank(q *query, limit int) []match {
	const k1, b = 0.9, 0.4
	scores, seen := map[uint32]float32{}, map[uint32]bool{}
	for _, token := range q.tokens {
		id, ok := c.termIDs[token.term]
		if !ok || seen[id] {
			continue
		}
		seen[id] = true
		idf := float32(math.Log(float64(len(c.slots)+1) / (float64(c.terms[id].live) + 0.5)))
		for _, p := range c.terms[id].list {
			if length := c.lengths[p.slot]; length > 0 {
				n := float32(p.count)
				scores[p.slot] += idf * n / (n + k1*(1-b+b*length*float32(len(c.slots))/float32(c.length)))
			}
		}
	}
	var matches []match
	for slot, score := range scores {
		matches = append(matches, match{c.documents[slot].entry, slot, score})
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.slot, a.slot)) })
	return matches[:min(limit, len(matches))]
}

func (c *corpus) relevant(q *query, limit int) []match { return c.rank(q, limit) }
