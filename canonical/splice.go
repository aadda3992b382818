package canonical

import (
	"cmp"
	"iter"
	"slices"
)

// Span is a half-open range of bytes.
type Span struct{ Start, End int }

// Contains reports whether inner lies wholly within s.
func (s Span) Contains(inner Span) bool { return s.Start <= inner.Start && inner.End <= s.End }

// Overlaps reports whether s and other share a byte.
func (s Span) Overlaps(other Span) bool { return s.Start < other.End && other.Start < s.End }

// Splice collects edits to a text and applies them in one copy, leaving every
// other byte as it was. The zero value is ready, and so is one after Reset.
type Splice struct {
	edits []edit
	texts []byte
}

type edit struct{ old, text Span }

func (e edit) growth() int { return e.text.End - e.text.Start - (e.old.End - e.old.Start) }

// Replace puts text in the place of old. Replaced spans must not overlap.
func (s *Splice) Replace(old Span, text ...string) {
	start := len(s.texts)
	for _, piece := range text {
		s.texts = append(s.texts, piece...)
	}
	s.edits = append(s.edits, edit{old, Span{start, len(s.texts)}})
}

// Insert adds text at offset. Insertions at one offset keep their order.
func (s *Splice) Insert(offset int, text ...string) { s.Replace(Span{offset, offset}, text...) }

// InsertText adds text, escaped, at an offset inside a JSON string.
func (s *Splice) InsertText(offset int, text string) {
	start := len(s.texts)
	s.texts = AppendEscaped(s.texts, text)
	s.edits = append(s.edits, edit{Span{offset, offset}, Span{start, len(s.texts)}})
}

// Set gives the member key of a non-empty object the JSON value made of the
// pieces, in place if the member exists and last otherwise. The key must need
// no escaping.
func (s *Splice) Set(object Value, key string, value ...string) {
	if old := object.Get(key); old.Exists() {
		s.Replace(old.Span(), value...)
		return
	}
	end := object.Span().End - len("}")
	s.Insert(end, `,"`, key, `":`)
	s.Insert(end, value...)
}

// Empty reports whether there is no edit.
func (s *Splice) Empty() bool { return len(s.edits) == 0 }

// Added returns the most bytes by which the edits lengthen a text.
func (s *Splice) Added() int { return len(s.texts) }

// All yields each span that is replaced, with its new text, in the order of their places.
func (s *Splice) All() iter.Seq2[Span, []byte] {
	return func(yield func(Span, []byte) bool) {
		s.sort()
		for _, e := range s.edits {
			if !yield(e.old, s.texts[e.text.Start:e.text.End]) {
				return
			}
		}
	}
}

// Append appends src, edited, to dst.
func (s *Splice) Append(dst, src []byte) []byte {
	s.sort()
	dst = slices.Grow(dst, len(src)+len(s.texts))
	done := 0
	for _, e := range s.edits {
		dst = append(dst, src[done:e.old.Start]...)
		dst = append(dst, s.texts[e.text.Start:e.text.End]...)
		done = e.old.End
	}
	return append(dst, src[done:]...)
}

// Apply is Append in place, for the text at a span of room, and returns its new span.
// Room must have Added bytes more than the text. If enough of them lie before it, the
// longest stretch between two edits does not move.
func (s *Splice) Apply(room []byte, text Span) Span {
	s.sort()
	src := room[text.Start:text.End]
	// kept returns the stretch before an edit, or after the last, and what that edit adds.
	kept := func(i int) (stretch Span, growth int) {
		if stretch.End = len(src); i < len(s.edits) {
			stretch.End, growth = s.edits[i].old.Start, s.edits[i].growth()
		}
		if i > 0 {
			stretch.Start = s.edits[i-1].old.End
		}
		return stretch, growth
	}
	longest, first, grown := 0, 0, 0
	for i := range len(s.edits) + 1 {
		stretch, growth := kept(i)
		if stretch.End-stretch.Start > longest {
			longest, first = stretch.End-stretch.Start, -grown
		}
		grown += growth
	}
	first = min(max(first, -text.Start), len(room)-text.End-grown)

	// What moves left goes first to last, and what moves right last to first, so
	// nothing is overwritten before it has moved.
	shift := first
	for i := range len(s.edits) + 1 {
		stretch, growth := kept(i)
		if shift < 0 {
			copy(room[text.Start+stretch.Start+shift:], src[stretch.Start:stretch.End])
		}
		shift += growth
	}
	for i := len(s.edits); i >= 0; i-- {
		stretch, growth := kept(i)
		if shift -= growth; shift > 0 {
			copy(room[text.Start+stretch.Start+shift:], src[stretch.Start:stretch.End])
		}
	}
	for _, e := range s.edits {
		copy(room[text.Start+e.old.Start+shift:], s.texts[e.text.Start:e.text.End])
		shift += e.growth()
	}
	return Span{text.Start + first, text.End + shift}
}

func (s *Splice) sort() {
	slices.SortStableFunc(s.edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.old.Start, b.old.Start), cmp.Compare(a.old.End, b.old.End))
	})
}

// Reset drops the edits and keeps their memory.
func (s *Splice) Reset() {
	const keptBytes = 1 << 19
	if cap(s.texts) > keptBytes {
		*s = Splice{}
	}
	s.edits, s.texts = s.edits[:0], s.texts[:0]
}
