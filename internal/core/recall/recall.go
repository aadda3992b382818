// Package recall ranks what a Scope remembers against a question, and lays the
// best of it out as context for a model.
//
// The index lives in memory and is derived from a Feed, so it can always be
// rebuilt and ranks the same on every database.
package recall

import (
	"context"
	"sync"
)

// Index searches any Scope of a Feed. It checks no permission.
type Index struct {
	feed     Feed
	revision func(context.Context) (int64, error)
	residents
}

// New returns an empty index. revision must move on every write that the feed
// can show: while it stands still, the feed is not asked.
func New(feed Feed, revision func(context.Context) (int64, error)) *Index {
	x := &Index{feed: feed, revision: revision}
	x.scopes, x.large, x.budget = map[string]*scope{}, map[*scope]bool{}, defaultBudget
	return x
}

// Query says what to search for: words, a meaning, or both.
type Query struct {
	Text    string
	Meaning *Meaning
}

// Found is the answer to a search.
type Found struct {
	// MemoryRevision is the head that was searched, or 0 if the Scope has no Memory.
	MemoryRevision int64
	Hits           []Hit
}

// Hit is an entry and its score, between 0 and 1.
type Hit struct {
	Entry
	Score              float64
	ByWords, ByMeaning bool
}

// Search returns a Scope's best active memories, best first. Unlike Prepare, it
// also returns weak matches.
func (x *Index) Search(ctx context.Context, scopeID string, query Query, limit int) (Found, error) {
	s, err := x.current(ctx, scopeID)
	if err != nil {
		return Found{}, err
	}
	q := analyseQuery(query.Text)
	defer q.release()

	s.mu.RLock()
	defer s.mu.RUnlock()
	q.meaning = s.understood(query.Meaning)
	ranked := s.memory.rank(q, limit)
	hits := make([]Hit, len(ranked))
	for i, m := range ranked {
		hits[i] = Hit{
			Entry: *s.memory.documents[m.slot].entry, Score: float64(m.score / (m.score + 1)),
			ByWords: q.scores[m.slot] > 0, ByMeaning: q.meaning != nil && q.isNearest(m.slot),
		}
	}
	return Found{MemoryRevision: s.cursor.Memory, Hits: hits}, nil
}

// Text returns what a dependency says, unless its entry has changed since.
func (x *Index) Text(ctx context.Context, d Dependency) (text string, found bool, err error) {
	s, err := x.current(ctx, d.Scope)
	if err != nil {
		return "", false, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if entry := s.entry(d); d.names(entry) {
		return entry.Text, true, nil
	}
	return "", false, nil
}

// scope is the index of one Scope.
type scope struct {
	id string
	residence

	// Whoever changes loaded, revision or cursor holds both locks. Searches need only mu.
	updating           sync.Mutex
	mu                 sync.RWMutex
	loaded             bool
	revision           int64
	cursor             Cursor
	memory, experience corpus
	handoff            *Entry
	// space names the model whose vectors the corpora hold.
	space string
}

func (s *scope) family(f Family) *corpus {
	if f == Experience {
		return &s.experience
	}
	return &s.memory
}

// entry returns what now stands in a dependency's place, or nil.
func (s *scope) entry(d Dependency) *Entry {
	if d.Family == Handoff {
		return s.handoff
	}
	return s.family(d.Family).entry(d.ID)
}

// names reports whether an entry, which may be nil, is the very version that d rests on.
func (d Dependency) names(e *Entry) bool {
	return e != nil && e.ID == d.ID && e.Version == d.Version && e.Revision == d.Revision
}
