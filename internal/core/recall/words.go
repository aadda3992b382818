package recall

import (
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// term identifies a unit of text by a hash, with its class in the two low bits.
type term uint64

const noTerm term = 0

// class is how much a match on a term says, before anything is known of the Scope.
type class uint8

const (
	fragment class = iota + 1 // the start of a word, or a single character
	common                    // everyday vocabulary
	specific
)

func newTerm(hash uint64, c class) term { return term(hash&^3 | uint64(c)) }

func (t term) class() class { return class(t & 3) }

// word is what a folded word is indexed under. A stop word has no terms.
type word struct {
	key          uint64
	stem, prefix term
}

var (
	seed = maphash.MakeSeed()
	// recentWords spares the stemmer, which costs thirty times a look-up.
	recentWords [1 << 16]atomic.Pointer[word]
)

func lookUp(folded []byte) *word {
	key := maphash.Bytes(seed, folded)
	slot := &recentWords[key%uint64(len(recentWords))]
	w := slot.Load()
	if w == nil || w.key != key {
		w = newWord(key, string(folded))
		slot.Store(w)
	}
	return w
}

func newWord(key uint64, folded string) *word {
	w := &word{key: key}
	if stopWords[folded] {
		return w
	}
	w.stem = newTerm(maphash.String(seed, stem(folded)), specific)
	return w
}

func stem(folded string) string {
	env := snowballstem.NewEnv(folded)
	english.Stem(env)
	return env.Current()
}

var stopWords = func() map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(`a an the is are was were be been of to in on at for with and or what which who when where why how do does did i you it this that s t`) {
		set[w] = true
	}
	return set
}()
