package recall

import (
	"slices"
)

// Estimates of what the index's own structures take, in bytes.
const (
	scopeOverhead    = 1024
	documentOverhead = 256
	termOverhead     = 80
	tokenOverhead    = 16
)

// corpus is an inverted index of one family in one Scope. Its statistics count
// live documents only, so it ranks alike however it came by them.
type corpus struct {
	termIDs   map[term]uint32
	terms     []postings
	slots     map[string]uint32 // by entry id
	documents []document        // oldest first
	lengths   []float32         // beside documents, dense for the scoring loop; 0 marks a dead one

	length int // of all live documents, in terms
	tokens int // of all live documents, as a model would count them
	bytes  int
}

type document struct {
	entry *Entry // immutable, and so usable after the lock is released
	terms []uint32
}

type postings struct {
	live int32
	list []posting
}

type posting struct{ slot, count uint32 }

// put adds, replaces or retires an entry, at a cost that does not depend on the corpus's size.
func (c *corpus) put(entry Entry) {
	if slot, ok := c.slots[entry.ID]; ok {
		c.remove(slot)
	}
	if !entry.Retired {
		c.add(&entry)
	}
	if dead := len(c.documents) - len(c.slots); dead > len(c.slots) {
		c.compact()
	}
}

func (c *corpus) add(entry *Entry) {
	if c.slots == nil {
		c.slots, c.termIDs = map[string]uint32{}, map[term]uint32{}
	}
	q := parse(entry.searchable())
	defer q.release()

	slot := uint32(len(c.documents))
	terms := make([]uint32, len(q.tokens))
	for i, token := range q.tokens {
		terms[i] = c.intern(token.term)
		p := &c.terms[terms[i]]
		if last := len(p.list) - 1; last >= 0 && p.list[last].slot == slot {
			p.list[last].count++
			continue
		}
		p.list = append(p.list, posting{slot, 1})
		p.live++
	}
	c.slots[entry.ID] = slot
	c.documents = append(c.documents, document{entry, terms})
	c.lengths = append(c.lengths, float32(len(terms)))
	c.length += len(terms)
	c.tokens += estimateTokens(entry.Text)
	c.bytes += documentOverhead + len(entry.Text) + tokenOverhead*len(terms)
}

func (c *corpus) intern(t term) uint32 {
	id, ok := c.termIDs[t]
	if !ok {
		id = uint32(len(c.terms))
		c.termIDs[t] = id
		c.terms = append(c.terms, postings{})
		c.bytes += termOverhead
	}
	return id
}

// remove leaves the document's postings behind for compact.
func (c *corpus) remove(slot uint32) {
	d := c.documents[slot]
	c.length -= len(d.terms)
	c.tokens -= estimateTokens(d.entry.Text)
	slices.Sort(d.terms)
	for _, id := range slices.Compact(d.terms) {
		c.terms[id].live--
	}
	delete(c.slots, d.entry.ID)
	c.documents[slot], c.lengths[slot] = document{}, 0
}

func (c *corpus) compact() {
	documents := c.documents
	*c = corpus{}
	for _, d := range documents {
		if d.entry != nil {
			c.add(d.entry)
		}
	}
}

func estimateTokens(text string) int { return (len(text) + 3) / 4 }
