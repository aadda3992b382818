package privacy

import (
	"encoding/binary"
	"math/bits"

	"github.com/pcgateway/pcgateway/canonical"
)

const (
	maxKeyLength = 32
	// keyContext is how much of a value around its key belongs to its anchor.
	keyContext     = 8
	maxValueAnchor = maxKeyLength + 2*keyContext
	// fewSpellings leave a filter so empty that short grams will do.
	fewSpellings = 64
	golden       = 0x9e3779b97f4a7c15
)

// gramSet files each spelling under keyLength of its bytes. A key holds
// stride grams in a row, so only one gram in each stride of a text is looked up.
type gramSet struct {
	keyLength, gramLength, stride int
	// multiplier hashes a word and discards what it holds beyond a gram.
	multiplier  uint64
	grams, keys bloom
	byKey       map[uint64]*spelling
}

func newGramSet(all []spelling, newBloom func(entries int) bloom) *gramSet {
	g := &gramSet{keyLength: maxKeyLength, byKey: make(map[uint64]*spelling, len(all))}
	for _, s := range all {
		g.keyLength = min(g.keyLength, longestPlainPiece(s.text))
	}
	// A longer gram is more selective, and a shorter one allows a longer stride.
	stride := 4
	if len(all) <= fewSpellings {
		stride = 7
	}
	g.gramLength = min(max(g.keyLength+1-stride, 5), 8, g.keyLength)
	g.stride = g.keyLength - g.gramLength + 1
	g.multiplier = golden << (64 - 8*g.gramLength)
	g.grams, g.keys = newBloom(len(all)*g.stride), newBloom(len(all))
	for i := range all {
		s := &all[i]
		text := []byte(s.text)
		key := g.chooseKey(s, text)
		s.next, g.byKey[key] = g.byKey[key], s
		g.keys.add(key)
		for offset := range g.stride {
			g.grams.add(g.gramAt(text, s.key+offset))
		}
	}
	return g
}

// chooseKey prefers a key that is still free, so that values with a common
// prefix or suffix do not pile up under one.
func (g *gramSet) chooseKey(s *spelling, text []byte) (key uint64) {
	for piece := range plainPieces(s.text) {
		for at := piece.Start; at+g.keyLength <= piece.End; at++ {
			s.key, key = at, g.keyAt(text, at)
			s.anchor = canonical.Span{Start: max(at-keyContext, piece.Start), End: min(at+g.keyLength+keyContext, piece.End)}
			if g.byKey[key] == nil {
				return key
			}
		}
	}
	return key
}

func (g *gramSet) gramAt(text []byte, at int) uint64 {
	if len(text)-at >= 8 {
		return binary.LittleEndian.Uint64(text[at:]) * g.multiplier
	}
	var padded [8]byte
	copy(padded[:], text[at:])
	return binary.LittleEndian.Uint64(padded[:]) * g.multiplier
}

func (g *gramSet) keyAt(text []byte, at int) uint64 {
	last := at + g.keyLength - g.gramLength
	key := g.gramAt(text, last)
	for ; at < last; at += g.gramLength {
		key = (bits.RotateLeft64(key, 29) ^ g.gramAt(text, at)) * golden
	}
	return key
}

// mayLieIn is a quick test for scan, in a span that holds few grams.
func (g *gramSet) mayLieIn(text []byte, span canonical.Span) bool {
	const few = 4
	if span.End-span.Start > few*g.stride+g.gramLength {
		return true
	}
	for at := span.Start + g.stride - 1; at+g.gramLength <= span.End; at += g.stride {
		if g.grams.has(g.gramAt(text, at)) {
			return true
		}
	}
	return false
}

// scan finds the anchors whose keys lie within a span of text.
func (g *gramSet) scan(text []byte, within canonical.Span, found sighting) {
	head := text[:within.End]
	for at := g.skip(head, within.Start+g.stride-1); at+g.gramLength <= len(head); at = g.skip(head, at+g.stride) {
		if !g.grams.has(g.gramAt(text, at)) {
			continue
		}
		for keyStart := at - g.stride + 1; keyStart <= min(at, len(head)-g.keyLength); keyStart++ {
			key := g.keyAt(text, keyStart)
			if !g.keys.has(key) {
				continue
			}
			for s := g.byKey[key]; s != nil; s = s.next {
				if start := keyStart - s.key; holdsAt(text, start+s.anchor.Start, s.text[s.anchor.Start:s.anchor.End]) {
					found(start, s)
				}
			}
		}
	}
}

// skip strides on to a gram that passes the filter, or to the last few bytes.
func (g *gramSet) skip(text []byte, at int) int {
	// A short text would wait longer for the coarse filter's cache lines than that saves.
	coarsely := g.grams.coarse != nil && len(text) >= 4<<10
	for len(text)-at >= 8 {
		if len(text)-at >= strideWindow {
			if coarsely {
				at = g.skipCoarsely(text, at)
			} else {
				at = g.skipFinely(text, at)
			}
		}
		for end := min(at+3*g.stride, len(text)-8); at <= end; at += g.stride {
			if g.grams.has(binary.LittleEndian.Uint64(text[at:]) * g.multiplier) {
				return at
			}
		}
	}
	return at
}

// A strideWindow holds four grams at any stride. The masks on their offsets change
// nothing, but show the compiler that they lie within it.
const strideWindow = 127 + 8

func wordIn(window *[strideWindow]byte, offset int) uint64 {
	return binary.LittleEndian.Uint64(window[offset : offset+8 : offset+8])
}

// skipCoarsely strides on to four grams of which one passes the coarse filter, or
// to the last window. On its own, its loop stays in registers.
//
//go:noinline
func (g *gramSet) skipCoarsely(text []byte, at int) int {
	coarse, multiplier, stride := g.grams.coarse, g.multiplier, g.stride&31
	for twice, thrice := 2*stride&63, 3*stride&127; at >= 0 && at <= len(text)-strideWindow; at += 4 * stride {
		window := (*[strideWindow]byte)(text[at : at+strideWindow : at+strideWindow])
		passes := func(offset int) uint8 { return coarse[wordIn(window, offset)*multiplier>>(64-coarseBits)] }
		if passes(0)|passes(stride)|passes(twice)|passes(thrice) != 0 {
			break
		}
	}
	return at
}

// skipFinely is skipCoarsely with the filter itself, two grams at a time.
//
//go:noinline
func (g *gramSet) skipFinely(text []byte, at int) int {
	words, shift, choices, multiplier, stride := g.grams.words, g.grams.shift&63, g.grams.choices, g.multiplier, g.stride&31
	for ; at >= 0 && at <= len(text)-strideWindow; at += 2 * stride {
		window := (*[strideWindow]byte)(text[at : at+strideWindow : at+strideWindow])
		first, second := wordIn(window, 0)*multiplier, wordIn(window, stride)*multiplier
		if bloomMask(first, choices)&^words[first>>shift] == 0 || bloomMask(second, choices)&^words[second>>shift] == 0 {
			break
		}
	}
	return at
}

func holdsAt(text []byte, at int, want string) bool {
	return at >= 0 && at+len(want) <= len(text) && string(text[at:at+len(want)]) == want
}
