package recall

import (
	"unicode"
)

// unspaced reports whether r belongs to a script in which spaces do not end
// words. Korean has spaces, but glues particles to its nouns.
func unspaced(r rune) bool {
	switch {
	case r < 0xe00:
		return false
	case r >= 0x4e00 && r <= 0x9fff, r >= 0xac00 && r <= 0xd7a3, r == 'ー':
		return true
	}
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// readUnspaced emits each character of a run and each pair of neighbours, which
// needs no dictionary, and returns the run's length.
func (a *analysis) readUnspaced(text string) int {
	const firstIdeograph = 0x3400 // a letter below it means nothing alone
	var previous rune
	previousCarries := false
	for i, r := range text {
		if !unspaced(r) {
			return i
		}
		carries := !grammatical(r)
		if carries && r >= firstIdeograph {
			a.emit(pairTerm(0, r, fragment))
		}
		switch {
		case i == 0:
		case carries && previousCarries:
			a.emit(pairTerm(previous, r, common))
		case carries || previousCarries || hiragana(r):
			a.emit(pairTerm(previous, r, fragment))
		}
		previous, previousCarries = r, carries
	}
	return len(text)
}

func hiragana(r rune) bool { return r >= 'ぁ' && r <= 'ゖ' }

// grammatical reports whether r mostly serves as a particle, pronoun or question word.
func grammatical(r rune) bool {
	return hiragana(r) || r <= 0xffff && grammaticalSet[r/64]&(1<<(r%64)) != 0
}

var grammaticalSet = func() (set [0x10000 / 64]uint64) {
	for _, r := range "的了是在吗嗎呢吧啊哪什么麼谁誰怎何我你您他她它们們这這那些和与與或也都就把被请請有个個" +
		"은는이가을를의에요까" {
		set[r/64] |= 1 << (r % 64)
	}
	return set
}()

func pairTerm(first, second rune, c class) term {
	return newTerm(uint64(first)<<24|uint64(second)<<2, c)
}
