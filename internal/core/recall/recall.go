// Package recall ranks what a Scope remembers against a question, and lays the
// best of it out as context for a model.
//
// The index lives in memory and is derived from a Feed, so it can always be
// rebuilt and ranks the same on every database.
package recall

import (
	"container/list"
	"context"
	"fmt"
	"sync"
)

// residentBytes bounds the indexes of all Scopes together. The Scope used last
// always stays, whatever its size.
const residentBytes = 256 << 20

// Index searches any Scope of a Feed. It checks no permission.
type Index struct {
	feed     Feed
	revision func(context.Context) (int64, error)
	capacity int

	mu     sync.Mutex
	scopes map[string]*scope
	recent list.List // of *scope, the one used last in front
	bytes  int
}

// New returns an empty index. revision must move on every write that the feed
// can show: while it stands still, the feed is not asked.
func New(feed Feed, revision func(context.Context) (int64, error)) *Index {
	return &Index{feed: feed, revision: revision, capacity: residentBytes, scopes: map[string]*scope{}}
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
	Score float64
}

// Search returns a Scope's best active memories, best first. Unlike Prepare, it
// also returns weak matches.
func (x *Index) Search(ctx context.Context, scopeID, text string, limit int) (Found, error) {
	s, err := x.current(ctx, scopeID)
	if err != nil {
		return Found{}, err
	}
	q := analyseQuery(text)
	defer q.release()

	s.mu.RLock()
	defer s.mu.RUnlock()
	ranked := s.memory.rank(q, limit)
	hits := make([]Hit, len(ranked))
	for i, m := range ranked {
		hits[i] = Hit{Entry: *s.memory.documents[m.slot].entry, Score: float64(m.score / (m.score + 1))}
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
	c := s.family(d.Family)
	if slot, live := c.slots[d.ID]; live {
		if entry := c.documents[slot].entry; entry.Version == d.Version && entry.Revision == d.Revision {
			return entry.Text, true, nil
		}
	}
	return "", false, nil
}

// scope is the index of one Scope.
type scope struct {
	id string

	// Guarded by Index.mu.
	place   *list.Element
	charged int

	mu                 sync.RWMutex
	loaded             bool
	revision           int64
	cursor             Cursor
	memory, experience corpus
}

// current returns a Scope's index, holding every write made before the call.
func (x *Index) current(ctx context.Context, id string) (*scope, error) {
	revision, err := x.revision(ctx)
	if err != nil {
		return nil, fmt.Errorf("recall: %w", err)
	}
	s := x.touch(id)
	s.mu.RLock()
	fresh := s.holds(revision)
	s.mu.RUnlock()
	if fresh {
		return s, nil
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { x.charge(s, scopeOverhead+s.memory.bytes+s.experience.bytes) }()
	if s.holds(revision) {
		return s, nil
	}
	changes, err := x.feed.Changes(ctx, id, s.cursor)
	if err != nil {
		return nil, fmt.Errorf("recall: %w", err)
	}
	for _, entry := range changes.Entries {
		s.family(entry.Family).put(entry)
	}
	s.loaded, s.revision, s.cursor = true, revision, changes.Cursor
	return s, nil
}

func (s *scope) holds(revision int64) bool { return s.loaded && s.revision >= revision }

func (s *scope) family(f Family) *corpus {
	if f == Experience {
		return &s.experience
	}
	return &s.memory
}

func (x *Index) touch(id string) *scope {
	x.mu.Lock()
	defer x.mu.Unlock()
	s, ok := x.scopes[id]
	if !ok {
		s = &scope{id: id}
		s.place = x.recent.PushFront(s)
		x.scopes[id] = s
	}
	x.recent.MoveToFront(s.place)
	return s
}

// charge records a Scope's size and drops the Scopes unused for longest. A cache
// with an admission policy will not do: it may refuse a large index, which every
// request would then build again.
func (x *Index) charge(s *scope, bytes int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.scopes[s.id] != s {
		return
	}
	x.bytes += bytes - s.charged
	s.charged = bytes
	x.recent.MoveToFront(s.place)
	for x.bytes > x.capacity && x.recent.Len() > 1 {
		oldest, _ := x.recent.Remove(x.recent.Back()).(*scope)
		delete(x.scopes, oldest.id)
		x.bytes -= oldest.charged
	}
}
