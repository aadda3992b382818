package budget

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

func TestSizeClassesWasteAtMostAQuarterAndNeverShareAPool(t *testing.T) {
	sizes := map[int]int{}
	for n := 1; n < 1<<31; n += n/50 + 1 {
		class, size := sizeClass(n)
		if size < n || size > max(n+n/4, smallest) || sizes[class] != 0 && sizes[class] != size {
			t.Fatalf("%d bytes get %d in class %d, which held %d", n, size, class, sizes[class])
		}
		sizes[class] = size
	}
}

func TestBuffersKeepTheirBytesWithinTheLimitAndGiveAllBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1 << 20
		var m Memory
		account := Account{&m, new(Gauge)}
		var buffers [20]Buffer
		random, refused := rand.New(rand.NewPCG(1, 1)), 0
		for range 5000 {
			i := random.IntN(len(buffers))
			b, piece := &buffers[i], bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(17)))
			if len(bytes.Trim(b.Bytes, string(rune(i)))) > 0 {
				t.Fatalf("buffer %d holds another's bytes", i)
			}
			last := cap(b.Bytes) // a buffer that has just grown leaves this much behind
			if b.Reserve(account, len(piece), limit, limit) {
				b.Bytes = append(b.Bytes, piece...)
			} else {
				refused++
				b.Free(account)
			}
			if held := int(m.Load()); held > limit || cap(b.Bytes) > last && held+m.idleBytes > limit*3/2 {
				t.Fatalf("%d bytes are lent and %d kept", held, m.idleBytes)
			}
		}
		for i := range buffers {
			buffers[i].Free(account)
		}
		time.Sleep(3 * idleLife)
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.Load() != 0 || m.idleBytes != 0 || refused == 0 {
			t.Errorf("%d bytes are lent and %d kept, after %d refusals", m.Load(), m.idleBytes, refused)
		}
	})
}

func TestABufferFillsWhatItIsChargedForWhateverTheLimit(t *testing.T) {
	account := Account{new(Memory), new(Gauge)}
	var b Buffer
	b.Grow(account, 900<<10, 0)
	defer b.Free(account)
	charged := int(account.Memory.Load())
	for piece := bytes.Repeat([]byte("0123456789abcdef"), 64); len(b.Bytes) < charged; b.Bytes = append(b.Bytes, piece...) {
		if !b.Reserve(account, len(piece), 2*charged, 1) {
			t.Fatalf("refused at %d of %d bytes", len(b.Bytes), charged)
		}
	}
	if got := int(account.Memory.Load()); got != charged || bytes.Count(b.Bytes, []byte("0123456789abcdef")) != charged/16 {
		t.Errorf("%d bytes are charged for %d, or these have changed", got, charged)
	}
}
