package privacy

import "math"

const (
	hintLength  = 3
	hintBuckets = 8
)

// nibbleTable maps a byte to the bits that both of its halves allow, which one
// vector shuffle for each half computes for many bytes at once.
type nibbleTable struct{ low, high [16]byte }

func (t *nibbleTable) allow(b byte, bit int) {
	t.low[b&15] |= 1 << bit
	t.high[b>>4] |= 1 << bit
}

func (t *nibbleTable) lookUp(b byte) byte { return t.low[b&15] & t.high[b>>4] }

// classifier marks token bytes, exactly, and hints, with some false ones: the
// positions whose next three bytes all allow the same bucket.
type classifier struct {
	// nibbles are for tokens, then for each byte of a hint.
	nibbles [1 + hintLength]nibbleTable
	// whole packs the same four tables, for a lookup by the whole byte.
	whole [256]uint32
}

// setTokens takes ASCII bytes, whose eight rows get a bit each.
func (c *classifier) setTokens(tokens byteSet) {
	for b := range tokens.members {
		c.nibbles[0].allow(b, int(b>>4))
	}
}

// addHint puts classes in the bucket where they add the fewest false hints.
func (c *classifier) addHint(classes []byteSet) {
	best, least := c.nibbles, math.Inf(1)
	for bucket := range hintBuckets {
		tables := c.nibbles
		for i := range hintLength {
			for b := range classAt(classes, i).members {
				tables[1+i].allow(b, bucket)
			}
		}
		if added := hintRate(&tables, bucket) - hintRate(&c.nibbles, bucket); added < least {
			best, least = tables, added
		}
	}
	c.nibbles = best
}

func hintRate(tables *[1 + hintLength]nibbleTable, bucket int) float64 {
	var allowed [hintLength]byteSet
	for i := range allowed {
		for b := range 256 {
			if tables[1+i].lookUp(byte(b))>>bucket&1 != 0 {
				allowed[i].add(byte(b))
			}
		}
	}
	return likelihood(allowed[:]...)
}

func (c *classifier) pack() {
	for b := range c.whole {
		for i := range c.nibbles {
			c.whole[b] |= uint32(c.nibbles[i].lookUp(byte(b))) << (8 * i)
		}
	}
}

// classify marks the first chunk of text, as if zeros followed its end, and
// returns the number of its blocks.
func (c *classifier) classify(marks *chunk, text []byte) (blocks int) {
	const lookahead = hintLength - 1
	blocks = min((len(text)+blockSize-1)/blockSize, chunkBlocks)
	whole := min(max(len(text)-lookahead, 0)/blockSize, chunkBlocks)
	c.markBlocks(marks.tokens[:whole], marks.hints[:whole], text)
	if whole < blocks {
		var padded [2*blockSize + lookahead]byte
		copy(padded[:], text[whole*blockSize:])
		c.markBlocks(marks.tokens[whole:blocks], marks.hints[whole:blocks], padded[:])
	}
	return blocks
}

// markBlocksPortable fills tokens and hints from as many blocks of text, and
// reads two bytes more.
func (c *classifier) markBlocksPortable(tokens, hints []uint64, text []byte) {
	for i := range tokens {
		block := (*[blockSize + hintLength - 1]byte)(text[i*blockSize:])
		first, second := c.whole[block[0]], c.whole[block[1]]
		var isToken, isHint uint64
		for _, b := range block[2:] {
			third := c.whole[b]
			// Negating a byte sets the top bit unless it is zero.
			isToken = isToken>>1 | -uint64(uint8(first))&(1<<63)
			isHint = isHint>>1 | -uint64(first>>8&(second>>16)&(third>>24))&(1<<63)
			first, second = second, third
		}
		tokens[i], hints[i] = isToken, isHint
	}
}
