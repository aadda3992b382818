package inspect

import (
	"encoding/binary"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/base/memo"
)

// Pieces are the corebridge.Payload.Pieces of a request. Its bytes are digested
// once, and after that only what a splice puts in.
type Pieces struct {
	list []corebridge.BodyPiece
	edit []byte
}

// Of returns the pieces of doc, or none if it is short. They are valid until the next change.
// Each large member stands apart from the others, and a list is cut in runs that are counted
// from its start. So a history that grows keeps its pieces, and so do the tools that follow it.
func (p *Pieces) Of(doc *canonical.Document) []corebridge.BodyPiece {
	const large = corebridge.PieceBytes / 2
	body, last := doc.Source(), 0
	if len(p.list) > 0 || len(body) < large {
		return p.list
	}
	cut := func(end int) {
		p.list, last = append(p.list, corebridge.BodyPiece{End: end, Digest: memo.KeyOf(body[last:end])}), end
	}
	for _, member := range doc.Root().Members() {
		span := member.Span()
		if span.End-span.Start < large {
			continue
		}
		if span.Start-last > corebridge.PieceBytes/8 {
			cut(span.Start)
		}
		for element := range member.Elements() {
			// Far into a list, fewer seams save more than a longer last piece costs.
			from := max(last, span.Start)
			if end := element.Span().End; end-from >= min(max((from-span.Start)/8, corebridge.PieceBytes), 4*corebridge.PieceBytes) {
				cut(end)
			}
		}
		if span.End-last > len("]") {
			cut(span.End)
		}
	}
	if last > 0 {
		cut(len(body))
	}
	return p.list
}

// Follow makes the pieces those of the edited body. A digest and the edits since
// tell a text as surely as its bytes do.
func (p *Pieces) Follow(edits *canonical.Splice) {
	if len(p.list) == 0 {
		return
	}
	// The piece at i now starts at start. It and those after it still have their old ends.
	i, start, shift := 0, 0, 0
	for old, text := range edits.All() {
		for ; i < len(p.list)-1 && p.list[i].End <= old.Start; i++ {
			p.list[i].End += shift
			start = p.list[i].End
		}
		piece := &p.list[i]
		if old.End > piece.End {
			p.Reset()
			return
		}
		p.edit = binary.AppendUvarint(binary.AppendUvarint(p.edit[:0], uint64(old.Start+shift-start)), uint64(old.End-old.Start))
		piece.Digest = memo.Key(piece.Digest).Then(p.edit).Then(text)
		shift += len(text) - (old.End - old.Start)
	}
	for ; i < len(p.list); i++ {
		p.list[i].End += shift
	}
}

// Reset is for another body.
func (p *Pieces) Reset() { p.list = p.list[:0] }
