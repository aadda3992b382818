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
		mark      func(*[1 + hintLength]nibbleTable, *uint64, *uint64, *byte, int)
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
				var got, want chunk
				blocks := (len(text) - 2) / blockSize
				kernel.mark(&c.nibbles, &got.tokens[0], &got.hints[0], &text[0], blocks)
				c.markBlocksPortable(want.tokens[:blocks], want.hints[:blocks], text)
				if got != want {
					t.Fatalf("%q:\n got %x\nwant %x", text, got, want)
				}
				tokens, hints = tokens|want.tokens[0], hints|want.hints[0]
			}
			if tokens == 0 || hints == 0 {
				t.Error("nothing was marked")
			}
		})
	}
}

func TestVectorAndPortableRunEndsAgree(t *testing.T) {
	t.Parallel()
	if !hasAVX2 {
		t.Skip("this processor lacks AVX2")
	}
	random := seeded(12)
	for round := range 10 * chunkBlocks {
		blocks := 1 + round%chunkBlocks
		got := randomChunk(random)
		got.before = random.Uint64() | ^uint64(0)<<random.IntN(blockSize)
		want, inUse := got, ^uint64(0)>>(chunkBlocks-blocks)
		gotRuns, gotHints := narrowAVX2(&got, blocks)
		wantRuns, wantHints := want.narrowPortable(blocks)
		if !slices.Equal(got.tokens[:blocks], want.tokens[:blocks]) || gotRuns&inUse != wantRuns || gotHints&inUse != wantHints {
			t.Fatalf("%d blocks:\n got %x %x %x\nwant %x %x %x", blocks, gotRuns, gotHints, got, wantRuns, wantHints, want)
		}
	}
}
