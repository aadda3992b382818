package recall

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultBudget = 256 << 20
	// An index of largeBytes takes some tens of milliseconds to build. While it
	// has been used within inUseFor, the budget neither counts nor drops it.
	largeBytes = 4 << 20
	inUseFor   = 15 * time.Minute
)

// residents are the Scopes whose indexes are in memory. A cache with an admission
// policy will not do: it may refuse a large index, which every request would then build again.
type residents struct {
	builds atomic.Int64

	mu            sync.Mutex
	scopes        map[string]*scope
	large         map[*scope]bool
	recent        list.List // of *scope, the one used last in front
	bytes, budget int
}

// residence is a Scope's place among the residents, under their lock.
type residence struct {
	element *list.Element
	charged int
	used    time.Time
}

// Usage is what the index holds, and how often it has had to read a whole Scope.
type Usage struct {
	Bytes  int
	Builds int64
}

// Usage returns the present figures.
func (r *residents) Usage() Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Usage{r.bytes, r.builds.Load()}
}

// SetBudget bounds the estimated bytes of all indexes, but for the large ones in use.
func (r *residents) SetBudget(bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.budget = bytes
	r.trim()
}

func (r *residents) touch(id string) *scope {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, ok := r.scopes[id]
	if !ok {
		s = &scope{id: id}
		s.element = r.recent.PushFront(s)
		r.scopes[id] = s
	}
	r.recent.MoveToFront(s.element)
	s.used = time.Now()
	return s
}

// resident returns nil for a Scope that has no index.
func (r *residents) resident(id string) *scope {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scopes[id]
}

// charge records the size of a Scope, whose lock the caller holds.
func (r *residents) charge(s *scope) {
	bytes := scopeOverhead + s.memory.bytes + s.memory.vectors.bytes + s.experience.bytes + s.experience.vectors.bytes
	r.mu.Lock()
	defer r.mu.Unlock()
	// It may have been dropped while it was being built, when it had no size yet.
	if r.scopes[s.id] == nil {
		s.element, s.charged, r.scopes[s.id] = r.recent.PushFront(s), 0, s
	} else if r.scopes[s.id] != s {
		return
	}
	r.bytes += bytes - s.charged
	s.charged = bytes
	if delete(r.large, s); bytes >= largeBytes {
		r.large[s] = true
	}
	r.recent.MoveToFront(s.element)
	r.trim()
}

// trim drops the Scopes unused for longest. The one used last always stays.
func (r *residents) trim() {
	excess := r.bytes - r.budget
	if excess <= 0 {
		return
	}
	inUse := func(s *scope) bool { return r.large[s] && time.Since(s.used) < inUseFor }
	for s := range r.large {
		if inUse(s) {
			excess -= s.charged
		}
	}
	for next := r.recent.Back(); excess > 0 && next != r.recent.Front(); {
		s, _ := next.Value.(*scope)
		if next = next.Prev(); !inUse(s) {
			r.recent.Remove(s.element)
			delete(r.scopes, s.id)
			delete(r.large, s)
			r.bytes, excess = r.bytes-s.charged, excess-s.charged
		}
	}
}
