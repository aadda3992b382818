package recall

import (
	"context"
	"fmt"
	"slices"

	"github.com/pcgateway/pcgateway/internal/base/yield"
)

// current returns a Scope's index, holding every write made before the call.
func (x *Index) current(ctx context.Context, id string) (*scope, error) {
	revision, err := x.revision(ctx)
	if err != nil {
		return nil, fmt.Errorf("recall: %w", err)
	}
	s := x.touch(id)
	if s.holds(revision) {
		return s, nil
	}
	s.updating.Lock()
	defer s.updating.Unlock()
	if s.holds(revision) {
		return s, nil
	}
	changes, err := x.feed.Changes(ctx, id, s.cursor)
	s.mu.Lock()
	defer s.mu.Unlock()
	defer x.charge(s)
	if err != nil {
		return nil, fmt.Errorf("recall: %w", err)
	}
	s.take(changes.Cursor, changes.Entries)
	if !s.loaded {
		x.builds.Add(1)
	}
	s.loaded, s.revision = true, revision
	return s, nil
}

// TakeIn indexes an import, the revision of a Scope's Memory that nobody has been told of yet.
// It takes a few entries at a time, and searches go on between. What it leaves is left to the next of them.
func (x *Index) TakeIn(ctx context.Context, id string, memoryRevision int64) {
	const atATime = 16
	s := x.resident(id)
	if s == nil {
		return
	}
	s.updating.Lock()
	defer s.updating.Unlock()
	if !s.loaded || s.cursor.Memory >= memoryRevision {
		return
	}
	changes, err := x.feed.Changes(ctx, id, s.cursor)
	if err != nil {
		return
	}
	// Only additions may be seen in part.
	size, next := len(changes.Entries), s.cursor
	if next.Memory++; changes.Cursor == next {
		size = atATime
	}
	for entries := range slices.Chunk(changes.Entries, max(size, 1)) {
		x.takeSome(s, changes.Cursor, entries)
		yield.IfDue()
	}
}

func (x *Index) takeSome(s *scope, cursor Cursor, entries []Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take(cursor, entries)
	x.charge(s)
}

func (s *scope) holds(revision int64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.loaded && s.revision >= revision
}

func (s *scope) take(cursor Cursor, entries []Entry) {
	s.cursor = cursor
	for i, entry := range entries {
		if i%32 == 31 {
			yield.IfDue()
		}
		if entry.Family == Handoff {
			s.handoff = new(entry)
		} else {
			s.family(entry.Family).put(entry)
		}
	}
}
