package privacy

import (
	"strings"
	"sync"

	"github.com/pcgateway/pcgateway/canonical"
)

// shortestLongKey parts the values whose keys are selective from the rest, so
// that one short value does not blunt the filter for all.
const shortestLongKey = 6

// A spelling is one way to write a value.
type spelling struct {
	text  string
	value *value
	// key is where the bytes start under which the spelling is filed, and
	// anchor a plain stretch around them.
	key    int
	anchor canonical.Span
	// next is another spelling with the same key.
	next *spelling
}

// A sighting takes the anchor of a spelling, with where the spelling would
// start. That may lie outside the text.
type sighting func(start int, s *spelling)

// valueIndex finds the anchors of any number of values.
type valueIndex struct {
	// runs has the spellings that are a run of token bytes, as nearly every
	// credential is. The sieve knows where such runs are, so the rest of a text
	// is not read again for them.
	runs        *gramSet
	long, short *gramSet
	// anchored holds the bytes of the anchors, and multiline those of the
	// spellings that have a line break.
	anchored, multiline byteSet
	longest             int
	lexicon             func() *lexicon
}

func newValueIndex(values []value, newBloom func(entries int) bloom) *valueIndex {
	x := new(valueIndex)
	var runs, long, short []spelling
	var all []string
	for i := range values {
		x.longest = max(x.longest, len(values[i].text))
		for _, text := range spellings(values[i].text) {
			if all = append(all, text); strings.Contains(text, "\n") {
				x.multiline = x.multiline.union(setOf(text))
			}
			switch s := (spelling{text: text, value: &values[i]}); {
			case len(text) >= runLength && tokenBytes.hasAll([]byte(text)):
				runs = append(runs, s)
			case longestPlainPiece(text) >= shortestLongKey:
				long = append(long, s)
			default:
				short = append(short, s)
			}
		}
	}
	x.runs, x.long, x.short = x.file(runs, newBloom), x.file(long, newBloom), x.file(short, newBloom)
	x.lexicon = sync.OnceValue(func() *lexicon { return newLexicon(all) })
	return x
}

// file returns nil for no spellings.
func (x *valueIndex) file(group []spelling, newBloom func(entries int) bloom) *gramSet {
	if len(group) == 0 {
		return nil
	}
	set := newGramSet(group, newBloom)
	for _, s := range group {
		x.anchored = x.anchored.union(setOf(s.text[s.anchor.Start:s.anchor.End]))
	}
	return set
}

// valueIndexes are the index of a policy's values, and perhaps one of a call's.
type valueIndexes []*valueIndex

func (all valueIndexes) longest() (longest int) {
	for _, x := range all {
		longest = max(longest, x.longest)
	}
	return longest
}

// shortestRun is the least that scanRun needs to be told of.
func (all valueIndexes) shortestRun() int {
	shortest := maxKeyLength
	for _, x := range all {
		if x.runs != nil {
			shortest = min(shortest, x.runs.keyLength)
		}
	}
	return shortest
}

// scanRun looks in one run of token bytes for the spellings that are such.
func (all valueIndexes) scanRun(text []byte, run canonical.Span, found sighting) {
	for _, x := range all {
		if x.runs != nil && run.End-run.Start >= x.runs.keyLength && x.runs.mayLieIn(text, run) {
			x.runs.scan(text, run, found)
		}
	}
}

// scanOthers looks for all other spellings.
func (all valueIndexes) scanOthers(text []byte, found sighting) {
	for _, x := range all {
		for _, set := range [...]*gramSet{x.long, x.short} {
			if set != nil {
				set.scan(text, canonical.Span{End: len(text)}, found)
			}
		}
	}
}
