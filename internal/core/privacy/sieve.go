package privacy

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// runLength is how many token bytes in a row make a position worth a probe.
	// Nearly every token format opens with that many, and little else does.
	runLength = 18
	// probeLength is how many bytes a probe reads to choose among the anchors.
	probeLength = 4
	// chunkBlocks is how many blocks are classified at a time.
	chunkBlocks = 64
)

// sieve finds anchors, and the places where an encoding might hide one.
//
// Vector code marks token bytes and hints. A hint is the start of an escape or
// of one of the few anchors that open no run of token bytes. Only hints and the
// starts of runs are probed.
type sieve struct {
	classifier classifier
	// probes[i][b] has a bit for each bucket with an anchor that admits b at i.
	probes  [probeLength][256]uint64
	buckets [64][]anchor
}

func newSieve(anchors []anchor, nonASCII bool) *sieve {
	// Neighbours share a bucket, and like ones blur each other least.
	slices.SortStableFunc(anchors, func(a, b anchor) int {
		return slices.CompareFunc(a.classes, b.classes, func(x, y byteSet) int {
			return cmp.Or(cmp.Compare(x[1], y[1]), cmp.Compare(x[0], y[0]))
		})
	})
	s := new(sieve)
	var hinted [][]byteSet
	for i, a := range anchors {
		bucket := i * len(s.buckets) / len(anchors)
		s.buckets[bucket] = append(s.buckets[bucket], a)
		for at := range probeLength {
			for b := range classAt(a.classes, at).members {
				s.probes[at][b] |= 1 << bucket
			}
		}
		if !a.startsRun() {
			hinted = append(hinted, a.classes)
		}
	}

	s.classifier.setTokens(tokenBytes)
	veils := veilHints(nonASCII)
	for bucket, classes := range veils {
		s.classifier.addHint(bucket, classes)
	}
	for i, classes := range hinted {
		s.classifier.addHint(len(veils)+i*(hintBuckets-len(veils))/len(hinted), classes)
	}
	return s
}

// classAt returns classes[i], or every byte past their end.
func classAt(classes []byteSet, i int) byteSet {
	if i < len(classes) {
		return classes[i]
	}
	return rangeOf(0, 0xff)
}

// scan calls found for each anchor in text, and hint for each place where a
// veil may start, both in roughly ascending order.
func (s *sieve) scan(text []byte, found func(at, rule int), hint func(at int)) {
	var (
		marks [chunkBlocks]blockMarks
		runs  runFinder
	)
	for base := 0; base < len(text); base += chunkBlocks * blockSize {
		blocks := s.classifier.classify(&marks, text[base:])
		for busy := runs.keepRunEnds(blocks); busy != 0; busy &= busy - 1 {
			i := bits.TrailingZeros64(busy)
			block, start := blocks[i], base+i*blockSize
			for ends := block.tokens; ends != 0; ends &= ends - 1 {
				at := start + bits.TrailingZeros64(ends) - (runLength - 1)
				if buckets := s.probe(text[at : at+probeLength]); buckets != 0 {
					s.confirm(buckets, text, at, found)
				}
			}
			// A line of base64 may be cut where a run stops.
			for stops := block.tokens &^ (block.tokens >> 1); stops != 0; stops &= stops - 1 {
				if at := start + bits.TrailingZeros64(stops) + 1; mayWrap(text, at) {
					hint(at)
				}
			}
			for hints := block.hints; hints != 0; hints &= hints - 1 {
				if at := start + bits.TrailingZeros64(hints); at < len(text) {
					var head [probeLength]byte
					copy(head[:], text[at:])
					s.confirm(s.probe(head[:]), text, at, found)
					hint(at)
				}
			}
		}
	}
}

func (s *sieve) probe(head []byte) uint64 {
	return s.probes[3][head[3]] & s.probes[2][head[2]] & s.probes[1][head[1]] & s.probes[0][head[0]]
}

func (s *sieve) confirm(buckets uint64, text []byte, at int, found func(at, rule int)) {
	for ; buckets != 0; buckets &= buckets - 1 {
		bucket := s.buckets[bits.TrailingZeros64(buckets)]
		for i := range bucket {
			if bucket[i].matches(text, at) {
				found(at, bucket[i].rule)
			}
		}
	}
}

// runFinder remembers the previous block: where runs of 1, 2, 4, 8 and 16
// token bytes ended in it.
type runFinder struct{ ones, twos, fours, eights, sixteens uint64 }

// keepRunEnds keeps only the token marks that end runLength in a row. It
// returns a bit for each block with any mark left.
func (f *runFinder) keepRunEnds(blocks []blockMarks) (busy uint64) {
	p1, p2, p4, p8, p16 := f.ones, f.twos, f.fours, f.eights, f.sixteens
	for i := range blocks {
		r1 := blocks[i].tokens
		r2 := r1 & (r1<<1 | p1>>63)
		r4 := r2 & (r2<<2 | p2>>62)
		r8 := r4 & (r4<<4 | p4>>60)
		r16 := r8 & (r8<<8 | p8>>56)
		ends := r16 & (r16<<(runLength-16) | p16>>(64-(runLength-16)))
		p1, p2, p4, p8, p16 = r1, r2, r4, r8, r16
		blocks[i].tokens = ends
		marked := ends | blocks[i].hints
		busy = busy>>1 | (marked|-marked)&(1<<63)
	}
	*f = runFinder{p1, p2, p4, p8, p16}
	return busy >> (chunkBlocks - len(blocks))
}
