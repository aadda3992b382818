//go:build !purego

package privacy

import (
	"slices"
	"testing"
)

func TestVectorAndPortableMarksAgree(t *testing.T) {
	t.Parallel()
	for name, kernel := range map[string]struct {
		supported bool
		mark      func(*[1 + hintLength]nibbleTable, *blockMarks, *byte, int)
	}{"AVX2": {hasAVX2, markBlocksAVX2}, "AVX-512": {hasAVX512, markBlocksAVX512}} {
		t.Run(name, func(t *testing.T) {
			if !kernel.supported {
				t.Skip("this processor lacks it")
			}
			random, c := seeded(9), &defaultPolicy().sieve.classifier
			var tokens, hints uint64
			for range 200 {
				text := []byte(randomText(random, "\\u02/%4xo:.aZ_ \u200b\ufeff好", 500))
				for range 100 {
					text[random.IntN(len(text))] = byte(random.Uint32())
				}
				text = text[random.IntN(64):]
				got := make([]blockMarks, (len(text)-2)/blockSize)
				want := slices.Clone(got)
				kernel.mark(&c.nibbles, &got[0], &text[0], len(got))
				c.markBlocksPortable(want, text)
				if !slices.Equal(got, want) {
					t.Fatalf("%q:\n got %x\nwant %x", text, got, want)
				}
				tokens, hints = tokens|want[0].tokens, hints|want[0].hints
			}
			if tokens == 0 || hints == 0 {
				t.Error("nothing was marked")
			}
		})
	}
}
