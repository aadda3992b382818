package stages

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// gauge counts what is in use against a limit.
type gauge struct{ atomic.Int64 }

// take adds n unless that would pass limit. A limit of 0 is none.
func (g *gauge) take(n, limit int) bool {
	for {
		used := g.Load()
		if limit > 0 && used+int64(n) > int64(limit) {
			return false
		}
		if g.CompareAndSwap(used, used+int64(n)) {
			return true
		}
	}
}

func gaugeOf(named *sync.Map, name string) *gauge {
	found, ok := named.Load(name)
	if !ok {
		found, _ = named.LoadOrStore(name, new(gauge))
	}
	g, _ := found.(*gauge)
	return g
}

// buffer is a body in pooled memory, which is charged to the byte budget by
// its capacity.
type buffer struct {
	bytes   []byte
	pooled  *[]byte
	charged int
}

// Sizes step by a quarter, so that little of the budget goes to spare capacity.
const smallestBuffer, stepsPerDoubling = 2048, 4

var bufferPools [bits.UintSize * stepsPerDoubling]sync.Pool

// sizeClass returns the pool for buffers of at least n bytes, and their size.
func sizeClass(n int) (class, size int) {
	shift := bits.Len(uint(max(n, smallestBuffer)-1)) - 3
	steps := (max(n, smallestBuffer)-1)>>shift + 1
	return shift*stepsPerDoubling + steps, steps << shift
}

// grow makes the capacity at least n, unless that would take budget past limit.
func (b *buffer) grow(n int, budget *gauge, limit int) bool {
	if n <= cap(b.bytes) {
		return true
	}
	class, size := sizeClass(n)
	if !budget.take(size-b.charged, limit) {
		return false
	}
	next, ok := bufferPools[class].Get().(*[]byte)
	if !ok {
		next = new(make([]byte, 0, size))
	}
	grown := append(*next, b.bytes...)
	b.recycle()
	*b = buffer{grown, next, size}
	return true
}

// reserve makes room for n more bytes, with headroom up to most while the
// budget allows it.
func (b *buffer) reserve(n, most int, budget *gauge, limit int) bool {
	need := len(b.bytes) + n
	return need <= cap(b.bytes) || b.grow(max(need, min(cap(b.bytes)*3/2, most)), budget, limit) || b.grow(need, budget, limit)
}

func (b *buffer) free(budget *gauge) {
	if b.pooled != nil {
		budget.Add(-int64(b.charged))
		b.recycle()
		*b = buffer{}
	}
}

func (b *buffer) recycle() {
	if b.pooled != nil {
		class, _ := sizeClass(b.charged)
		bufferPools[class].Put(b.pooled)
	}
}
