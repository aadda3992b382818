package budget

// Buffer is a body whose memory is charged to an Account. The zero Buffer holds
// nothing. Append to Bytes only within its capacity, and keep no part of it past
// a Grow, Reserve or Free: the memory may be unmapped.
type Buffer struct {
	Bytes []byte
	block *block
}

// Grow makes the capacity at least n, unless that would take the memory past limit.
func (b *Buffer) Grow(a Account, n, limit int) bool {
	if n <= cap(b.Bytes) {
		return true
	}
	if room := b.Room(); n <= len(room) {
		b.Bytes = room[:copy(room, b.Bytes)]
		return true
	}
	class, size := sizeClass(n)
	more := size - len(b.Room())
	if !a.Take(more, limit) {
		return false
	}
	next := a.Memory.allocate(class, size, limit)
	if next == nil {
		a.Give(more)
		return false
	}
	grown := next.bytes
	if size > largestOnHeap {
		// With room on both sides, an edit near the start moves only the start.
		const cacheLine = 64
		lead := (size - n) / 2
		if lead > cacheLine {
			lead &^= cacheLine - 1
		}
		grown = grown[lead:]
	}
	grown = grown[:copy(grown, b.Bytes)]
	a.Memory.recycle(b.block)
	*b = Buffer{grown, next}
	return true
}

// Room returns all of the buffer's memory. Bytes may be set to any part of it that keeps its end as capacity.
func (b *Buffer) Room() []byte {
	if b.block == nil {
		return nil
	}
	return b.block.bytes
}

// Reserve makes room for n more bytes, with headroom up to a capacity of most
// while the limit allows it.
func (b *Buffer) Reserve(a Account, n, most, limit int) bool {
	need := len(b.Bytes) + n
	if need <= len(b.Room()) {
		return b.Grow(a, need, limit)
	}
	return b.Grow(a, max(need, min(cap(b.Bytes)*3/2, most)), limit) || b.Grow(a, need, limit)
}

// Free gives the memory back.
func (b *Buffer) Free(a Account) {
	if b.block != nil {
		size := len(b.block.bytes)
		a.Memory.recycle(b.block)
		a.Give(size)
		*b = Buffer{}
	}
}

// Charge returns what a buffer for n bytes costs.
func Charge(n int) int {
	_, size := sizeClass(n)
	return size
}
