// Package memo remembers what was worked out from bytes, without keeping the bytes.
// Whatever it forgets is worked out again, so it is never the source of a truth.
package memo

import (
	"crypto/rand"
	"sync"

	"github.com/minio/highwayhash"
)

// Key is a keyed digest of a sequence of texts. It descends from a secret of this
// process and is shown to no client, so none can search for a collision.
type Key [highwayhash.Size]byte

var secret = func() (k Key) {
	_, _ = rand.Read(k[:]) // it never fails
	return k
}()

// KeyOf returns the key of a sequence's first text.
func KeyOf(text []byte) Key { return secret.Then(text) }

// Then returns the key of k's sequence with one more text.
func (k Key) Then(text []byte) Key { return highwayhash.Sum(text, k[:]) }

const shards = 16

// Table holds values of a bounded weight in two generations. When the young one is
// full the old one goes, but for what has been asked for since. It is safe for
// concurrent use. Values are shared, and must not be changed.
type Table[V any] struct {
	generation int
	shards     [shards]shard[V]
}

type shard[V any] struct {
	mu         sync.Mutex
	young, old map[[16]byte]entry[V]
	weight     int
}

type entry[V any] struct {
	value  V
	weight int
}

// entryBytes is about what a map takes for each entry.
const entryBytes = 64

// NewTable returns a table that holds about so many bytes at most.
func NewTable[V any](bytes int) *Table[V] { return &Table[V]{generation: bytes / shards / 2} }

// Get returns the value of key, if it is still held.
func (t *Table[V]) Get(key Key) (_ V, held bool) {
	s, id := t.lock(key)
	defer s.mu.Unlock()
	e, held := s.young[id]
	if !held {
		if e, held = s.old[id]; held {
			s.put(id, e, t.generation)
		}
	}
	return e.value, held
}

// Put holds a value that refers to so many bytes, unless they are too many.
func (t *Table[V]) Put(key Key, value V, bytes int) {
	s, id := t.lock(key)
	defer s.mu.Unlock()
	if bytes < t.generation {
		s.put(id, entry[V]{value, entryBytes + bytes}, t.generation)
	}
}

func (t *Table[V]) lock(key Key) (*shard[V], [16]byte) {
	s := &t.shards[key[len(key)-1]%shards]
	s.mu.Lock()
	return s, [16]byte(key[:])
}

func (s *shard[V]) put(id [16]byte, e entry[V], generation int) {
	if s.weight += e.weight; s.weight > generation {
		clear(s.old)
		s.young, s.old, s.weight = s.old, s.young, e.weight
	}
	if s.young == nil {
		s.young = map[[16]byte]entry[V]{}
	}
	s.young[id] = e
}
