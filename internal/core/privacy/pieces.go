package privacy

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/base/memo"
)

// An agent sends its whole history on every turn. So a long request is read in pieces,
// and what was found in each is remembered under its digest. Two pieces are read as one
// unless nothing around their seam is even suspect, so no match lies in two.

// rememberedBytes is room for the pieces of about 2 GiB of histories.
const rememberedBytes = 32 << 20

// A report is what the scan of a stretch came to. It holds no value, and nil
// says that nothing in the stretch was suspect.
type report struct {
	findings []corebridge.Finding
	met      []Trace
	toil
}

// toil is what counts against the limits of a scan.
type toil struct{ steps, matches int }

func (r *report) size() int {
	const itself, finding, trace = 80, 160, 96
	if r == nil {
		return 0
	}
	return itself + finding*len(r.findings) + trace*len(r.met)
}

// ScanHistory returns what ScanRequest does, and reads only what the principal has
// not sent before, under this revision and with these traces.
func (p *Policy) ScanHistory(ctx context.Context, payload corebridge.Payload, principal string, known *Known) (findings []corebridge.Finding, met []Trace, err error) {
	if !addUp(payload.Pieces, payload.Body) || p.reports == nil || !looksLikeJSON(payload.Body) {
		return p.ScanRequest(ctx, payload, known)
	}
	s := p.newScanner()
	whole := false
	err = s.run(ctx, func() {
		r := pieceReader{scanner: s, revision: p.Revision(), known: known}
		s.copied = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(s.copied[:0], r.revision), known.identity())
		r.owner = memo.KeyOf(append(s.copied, principal...))
		opaque, signed := spans(slices.Clone(payload.Opaque)).merged(), spans(slices.Clone(payload.Signed)).merged()
		whole = r.read(source{payload.Body, opaque, signed, false}, payload.Pieces) &&
			r.read(source{text: payload.Texts, isTexts: true}, piecesOf(payload.Texts))
		findings, met = r.findings, r.all.met
	})
	if err == nil && !whole {
		return p.ScanRequest(ctx, payload, known)
	}
	return findings, met, err
}

func addUp(pieces []corebridge.BodyPiece, body []byte) bool {
	end := 0
	for _, piece := range pieces {
		if piece.End <= end {
			return false
		}
		end = piece.End
	}
	return end > 0 && end == len(body)
}

// piecesOf cuts a payload's Texts between lines.
func piecesOf(texts []byte) (pieces []corebridge.BodyPiece) {
	for from := 0; from < len(texts); {
		end := min(from+corebridge.PieceBytes, len(texts))
		line, _, _ := bytes.Cut(texts[end:], []byte("\n"))
		end = min(end+len(line)+1, len(texts))
		pieces, from = append(pieces, corebridge.BodyPiece{End: end, Digest: memo.KeyOf(texts[from:end])}), end
	}
	return pieces
}

// source is a payload's Body or its Texts. Its spans ascend, and are disjoint.
type source struct {
	text           []byte
	opaque, signed spans
	isTexts        bool
}

// pieceReader adds up the reports of one request.
type pieceReader struct {
	scanner  *scanner
	revision uint64
	known    *Known
	// owner is the key of those three and the principal.
	owner memo.Key

	findings []corebridge.Finding
	all      recollection
	toil
}

// read reports whether the pieces of src add up to what a scan of the whole would find.
func (r *pieceReader) read(src source, pieces []corebridge.BodyPiece) bool {
	reach := neighbourhood + r.scanner.values.longest() + blockSize + veilReach
	first, from := 0, 0
	for i, piece := range pieces {
		if piece.End < len(src.text) {
			seam := widen(canonical.Span{Start: piece.End, End: piece.End}, reach, len(src.text))
			seam.Start = backslashesBefore(src.text, seam.Start)
			if r.reportOn(&src, seam, corebridge.BodyPiece{Digest: memo.KeyOf(src.text[seam.Start:seam.End])}) != nil {
				continue
			}
		}
		if !r.add(r.reportOn(&src, canonical.Span{Start: from, End: piece.End}, pieces[first:i+1]...), from) {
			return false
		}
		first, from = i+1, piece.End
	}
	return true
}

// add fails near a limit, which is one for the whole, and at a new password, which
// may stand bare in any other piece.
func (r *pieceReader) add(found *report, offset int) bool {
	if found == nil {
		return true
	}
	for _, f := range found.findings {
		f.Span = canonical.Span{Start: offset + f.Span.Start, End: offset + f.Span.End}
		r.findings = append(r.findings, f)
	}
	for _, t := range found.met {
		if r.all.meet(t); !r.known.has(t.Fingerprint) {
			return false
		}
	}
	r.steps, r.matches = r.steps+found.steps, r.matches+found.matches
	return r.steps < stepAllowance && r.matches < maxMatches && len(r.all.met) < MaxTraces/2
}

// reportOn takes a stretch, and the pieces that make it up.
func (r *pieceReader) reportOn(src *source, stretch canonical.Span, pieces ...corebridge.BodyPiece) *report {
	s := r.scanner
	s.opaque, s.signed = src.opaque.within(stretch, s.opaque[:0]), src.signed.within(stretch, s.signed[:0])
	piece := source{src.text[stretch.Start:stretch.End], s.opaque, s.signed, src.isTexts}
	key := r.keyOf(&piece, pieces)
	found, held := s.reports.Get(key)
	if !held {
		s.spend(stretch.End - stretch.Start)
		found = s.scanPiece(&piece, r.known)
		// An allowance that came meanwhile may go again.
		if s.Revision() == r.revision {
			s.reports.Put(key, found, found.size())
		}
	}
	return found
}

// keyOf covers all that scanPiece reads.
func (r *pieceReader) keyOf(piece *source, pieces []corebridge.BodyPiece) memo.Key {
	text := strconv.AppendBool(r.scanner.copied[:0], piece.isTexts)
	text = binary.AppendUvarint(binary.AppendUvarint(text, uint64(len(pieces))), uint64(len(piece.opaque)))
	for i := range pieces {
		text = append(text, pieces[i].Digest[:]...)
	}
	for _, list := range [...]spans{piece.opaque, piece.signed} {
		for _, span := range list {
			text = binary.AppendUvarint(binary.AppendUvarint(text, uint64(span.Start)), uint64(span.End))
		}
	}
	r.scanner.copied = text
	return r.owner.Then(text)
}

func (s *scanner) scanPiece(piece *source, known *Known) *report {
	payload := corebridge.Payload{Body: piece.text, Opaque: piece.opaque, Signed: piece.signed}
	if piece.isTexts {
		payload = corebridge.Payload{Texts: piece.text}
	}
	s.recollection, s.toil, s.suspected = recollection{on: true, known: known}, toil{}, false
	findings := s.addBare(s.scanPayload(&payload, true), &payload, true)
	if !s.suspected && s.toil.matches == 0 {
		return nil
	}
	return &report{findings, s.recollection.met, s.toil}
}
