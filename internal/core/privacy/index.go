package privacy

import "github.com/pcgateway/pcgateway/canonical"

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
	anchored    byteSet
	longest     int
}

func newValueIndex(values []value) *valueIndex {
	x := new(valueIndex)
	var runs, long, short []spelling
	for i := range values {
		x.longest = max(x.longest, len(values[i].text))
		for _, text := range spellings(values[i].text) {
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
	x.runs, x.long, x.short = x.file(runs), x.file(long), x.file(short)
	return x
}

// file returns nil for no spellings.
func (x *valueIndex) file(group []spelling) *gramSet {
	if len(group) == 0 {
		return nil
	}
	set := newGramSet(group)
	for _, s := range group {
		x.anchored = x.anchored.union(setOf(s.text[s.anchor.Start:s.anchor.End]))
	}
	return set
}

// scanRuns looks for the spellings that are runs, by the keys whose last byte
// lies in ends.
func (x *valueIndex) scanRuns(text []byte, ends canonical.Span, found sighting) {
	if x.runs != nil {
		x.runs.scan(text, canonical.Span{Start: max(ends.Start+1-x.runs.keyLength, 0), End: ends.End}, found)
	}
}

// scanOthers looks for all other spellings.
func (x *valueIndex) scanOthers(text []byte, found sighting) {
	for _, set := range [...]*gramSet{x.long, x.short} {
		if set != nil {
			set.scan(text, canonical.Span{End: len(text)}, found)
		}
	}
}
