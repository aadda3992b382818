package privacy

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// randomChunk has runs of tokens on both sides of runLength, and blocks with and
// without a run or a hint.
func randomChunk(random *rand.Rand) (c chunk) {
	meanRun := 6 + random.IntN(40)
	for at := range chunkBlocks * blockSize {
		if random.IntN(meanRun) != 0 {
			c.tokens[at/blockSize] |= 1 << (at % blockSize)
		}
		if random.IntN(2*blockSize) == 0 {
			c.hints[at/blockSize] |= 1 << (at % blockSize)
		}
	}
	return c
}

func TestRunEndsAgreeWithCounting(t *testing.T) {
	t.Parallel()
	random := seeded(11)
	var marks chunk
	run := 0
	for round := range 2 * chunkBlocks {
		fresh, blocks := randomChunk(random), 1+round%chunkBlocks
		marks.tokens, marks.hints = fresh.tokens, fresh.hints
		want := make([]uint64, blocks)
		var wantRuns, wantHints uint64
		for at := range blocks * blockSize {
			block, bit := at/blockSize, uint64(1)<<(at%blockSize)
			if run++; marks.tokens[block]&bit == 0 {
				run = 0
			}
			if run >= runLength {
				want[block] |= bit
				wantRuns |= 1 << block
			}
			if marks.hints[block]&bit != 0 {
				wantHints |= 1 << block
			}
		}
		withRuns, withHints := marks.keepRunEnds(blocks)
		if !slices.Equal(marks.tokens[:blocks], want) || withRuns != wantRuns || withHints != wantHints {
			t.Fatalf(" got %x %x %x\nwant %x %x %x", withRuns, withHints, marks.tokens[:blocks], wantRuns, wantHints, want)
		}
	}
}
