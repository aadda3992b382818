package privacy

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/core/privacy/credential"
)

const (
	// maxLayers bounds the depth of JSON in strings, and maxDisguises the layers
	// of percent-encoding and zero-width characters under each.
	maxLayers    = 32
	maxDisguises = 3
	// The layers of one text may add up to layerFactor times its size, plus
	// layerAllowance. Real nesting halves its backslashes with each layer.
	layerFactor    = 8
	layerAllowance = 4 << 20
	// neighbourhood is how far beyond its own JSON string a match may reach.
	neighbourhood = 512
	// keptMatches bounds the room for matches that an idle scanner keeps.
	keptMatches = 1 << 13
)

// Scan returns the findings in payload's Body, then those in its Texts. Its
// error is that of ctx, if that ends while a long scan runs.
func (p *Policy) Scan(ctx context.Context, payload corebridge.Payload) (findings []corebridge.Finding, err error) {
	s := p.newScanner()
	err = s.run(ctx, func() { findings = s.scanPayload(&payload, looksLikeJSON(payload.Body)) })
	return findings, err
}

func (s *scanner) scanPayload(payload *corebridge.Payload, json bool) []corebridge.Finding {
	s.begin(len(payload.Body), json)
	from := 0
	for _, opaque := range payload.Opaque {
		if opaque.Start > from {
			s.scan(payload.Body, canonical.Span{Start: from, End: opaque.Start})
		}
		from = max(from, opaque.End)
	}
	s.scan(payload.Body, canonical.Span{Start: from, End: len(payload.Body)})
	findings := s.appendFindings(nil, payload.Body)
	s.nameBySpelling(findings, payload.Body)

	inBody := len(findings)
	s.begin(len(payload.Texts), true)
	s.scan(payload.Texts, canonical.Span{End: len(payload.Texts)})
	findings = s.appendFindings(findings, payload.Texts)
	for i := range findings[inBody:] {
		findings[inBody+i].InTexts = true
	}
	return findings
}

// ScanText returns the findings in plain text, with spans in that text.
func (p *Policy) ScanText(text string) (findings []corebridge.Finding) {
	s := p.newScanner()
	_ = s.run(context.Background(), func() { // which never ends
		s.copied = append(s.copied[:0], text...)
		s.begin(len(text), false)
		s.scan(s.copied, canonical.Span{End: len(text)})
		findings = s.appendFindings(nil, s.copied)
	})
	return findings
}

// looksLikeJSON reports whether every backslash in body opens an escape.
func looksLikeJSON(body []byte) bool {
	body = bytes.TrimLeft(body, " \t\r\n")
	return holdsAt(body, 0, "{") || holdsAt(body, 0, "data:") || holdsAt(body, 0, "event:")
}

// scanner is the working memory of one scan.
type scanner struct {
	*Policy
	pacer
	// json is set if the outermost layer is known to be JSON.
	json    bool
	layers  [1 + maxLayers + maxDisguises]layerMemory
	room    sieveRoom
	copied  []byte
	hits    []spans // for each rule
	matches []match
	located spans
	// verbatim are the findings whose text is their value.
	verbatim     spans
	reader       placeReader
	recollection recollection
	// enforced and observed count the matches that were recorded.
	enforced, observed int
	// steps is what the expressions may still take.
	steps int
	// failed is the detector that panicked or gave a bad span.
	failed *rule
	// These are for the scan of a piece. Suspected is set once there is a second pass.
	toil           toil
	suspected      bool
	opaque, signed spans

	// readToEnd is set if more text could change what a locator found, and
	// lackedKeyword if a rule was passed over for want of one.
	readToEnd, lackedKeyword bool
	// anyKeyword makes rules do without their keywords.
	anyKeyword bool
	// work counts the steps of a running scan, and trail has its last state at each byte.
	work  int
	trail []*state
}

type layerMemory struct {
	text            []byte
	suspects, veils spans
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (p *Policy) newScanner() *scanner {
	s, _ := scanners.Get().(*scanner)
	s.Policy = p
	return s
}

func (s *scanner) begin(size int, json bool) {
	s.verbatim = s.verbatim[:0]
	s.json, s.matches, s.failed, s.steps = json, s.matches[:0], nil, stepsPerByte*size+stepAllowance
	s.enforced, s.observed, s.readToEnd, s.lackedKeyword = 0, 0, false, false
}

func (s *scanner) release() {
	if clear(s.matches); cap(s.matches) > keptMatches {
		s.matches = nil
	}
	s.Policy, s.matches, s.recollection = nil, s.matches[:0], recollection{}
	scanners.Put(s)
}

// A layer is one reading of a text: after so many rounds of JSON unescaping,
// and then so many of removing disguises.
type layer struct {
	text                 []byte
	unescaped, disguises int
	// room is how many bytes the layers below may hold.
	room int
}

func outermost(text []byte) layer {
	return layer{text: text, room: layerFactor*len(text) + layerAllowance}
}

func (l layer) depth() int { return l.unescaped + l.disguises }

func (l layer) slice(span canonical.Span) layer {
	// Starting among backslashes would pair them up wrongly.
	l.text = l.text[backslashesBefore(l.text, span.Start):span.End]
	return l
}

// unescape returns the next layer of JSON, if there is one. Like undisguise, it
// overwrites the previous layer of that depth.
func (s *scanner) unescape(l layer) (layer, bool) {
	if l.unescaped++; l.unescaped > maxLayers || l.disguises > 0 || l.room < len(l.text) {
		return l, false
	}
	return s.decode(l, nextJSONEscape)
}

func (s *scanner) undisguise(l layer) (layer, bool) {
	if l.disguises++; l.disguises > maxDisguises {
		return l, false
	}
	return s.decode(l, nextDisguise)
}

func (s *scanner) decode(l layer, next decoder) (layer, bool) {
	memory := &s.layers[l.depth()]
	s.spend(len(l.text))
	var changed bool
	memory.text, changed = appendDecoded(memory.text[:0], l.text, next)
	l.text, l.room = memory.text, l.room-len(memory.text)
	return l, changed
}

// scan collects the matches in one part of whole.
func (s *scanner) scan(whole []byte, part canonical.Span) {
	text := whole[part.Start:part.End]
	if len(text) == 0 {
		return
	}
	s.beginPlaces(text)
	regions := s.suspects(outermost(text))
	s.endPlaces(part.Start)
	if len(regions) == 0 {
		return
	}
	if s.suspected = true; s.json {
		regions = enclosingStrings(text, regions, neighbourhood+s.values.longest())
	} else {
		regions = spans{{End: len(text)}}
	}
	for _, region := range regions {
		first := len(s.matches)
		s.explore(outermost(text[region.Start:region.End]))
		s.readToEnd = s.readToEnd && region.End == len(text)
		for i := first; i < len(s.matches); i++ {
			s.matches[i].Start += part.Start + region.Start
			s.matches[i].End += part.Start + region.Start
		}
	}
}

// suspects is the first pass. It returns where l, or a layer below it, holds an
// anchor. The result is valid until the next call at that depth.
func (s *scanner) suspects(l layer) spans {
	memory := &s.layers[l.depth()]
	memory.suspects, memory.veils = memory.suspects[:0], memory.veils[:0]
	if s.unanchored {
		memory.suspects.add(canonical.Span{End: len(l.text)})
		return memory.suspects
	}
	suspect := func(at int) {
		s.spend(hintWork)
		memory.suspects.add(widen(canonical.Span{Start: at, End: at}, blockSize, len(l.text)))
	}
	suspectValue := func(start int, sp *spelling) { suspect(start + sp.key) }
	var last canonical.Span
	seeking := s.reader.seeking && l.depth() == 0
	length := s.values.shortestRun()
	if seeking {
		length = min(length, credential.ShortestRun)
	}
	s.sieve.scan(&s.room, l.text, length, func(at, _ int) { suspect(at) }, func(at int) {
		s.spend(hintWork)
		if last.Start <= at && at < last.End {
			return
		}
		if veil, ok := s.veilAt(l.text, at); ok {
			last = veil
			memory.veils.add(widen(veil, veilReach, len(l.text)))
		}
	}, func(run canonical.Span) {
		s.spend(run.End - run.Start)
		if s.values.scanRun(l.text, run, suspectValue); seeking && run.End-run.Start >= credential.ShortestRun {
			s.readBlobs(run)
		}
	})
	s.values.scanOthers(l.text, suspectValue)
	s.sighted.sight(s, l.text, true, func(at, _ int) { suspect(at) })
	for _, veil := range memory.veils.merged() {
		if s.suspectBelow(l.slice(veil)) {
			memory.suspects.add(veil)
		}
	}
	return memory.suspects.merged()
}

func (s *scanner) suspectBelow(l layer) bool {
	if below, ok := s.unescape(l); ok {
		// No anchor holds what another escape stands for, so that layer has none that l lacks.
		if !bytes.Contains(l.text, []byte(`\u`)) && !bytes.Contains(l.text, []byte(`\/`)) {
			if s.suspectBelow(below) {
				return true
			}
		} else if len(s.suspects(below)) > 0 {
			return true
		}
	}
	below, ok := s.undisguise(l)
	return ok && len(s.suspects(below)) > 0
}

// enclosingStrings widens each suspect by room, and then to the quotes of the
// JSON strings in which its ends lie.
func enclosingStrings(text []byte, suspects spans, room int) spans {
	var regions spans
	reached := 0
	for _, suspect := range suspects {
		region := widen(suspect, room, len(text))
		if region.End <= reached {
			continue
		}
		for region.Start > reached && !isBareQuote(text, region.Start) {
			region.Start--
		}
		region.End = min(nextBareQuote(text, region.End)+1, len(text))
		regions.add(region)
		reached = region.End
	}
	return regions
}

// explore is the second pass. It appends the matches in l and in the layers
// below, with spans in l.
func (s *scanner) explore(l layer) {
	if s.overflowed() {
		return
	}
	first := len(s.matches)
	if disguised := s.search(l); disguised {
		if below, ok := s.undisguise(l); ok {
			markRejoined(s.exploreBelow(l, below, nextDisguise), l)
		}
	}
	if l.disguises > 0 {
		return
	}
	s.alignToEscapes(l, first)
	if below, ok := s.unescape(l); ok {
		if found := s.exploreBelow(l, below, nextJSONEscape); !s.json || l.unescaped > 0 {
			markUnquoted(found, l)
		}
	}
}

// exploreBelow returns the matches that it appends.
func (s *scanner) exploreBelow(l, below layer, next decoder) []match {
	first := len(s.matches)
	s.explore(below)
	relocate(s.matches[first:], l.text, next)
	return s.matches[first:]
}

// alignToEscapes deals with matches that cut an escape, as "nightjar" does in
// \nightjar. In JSON that is no match. Elsewhere the backslash may be just that,
// so the match stands, and takes it in to keep any JSON valid.
func (s *scanner) alignToEscapes(l layer, first int) {
	if bytes.IndexByte(l.text, '\\') < 0 {
		return
	}
	if !s.json || l.unescaped > 0 || s.overflowed() {
		relocate(s.matches[first:], l.text, nextIntactEscape)
		return
	}
	found := slices.Clone(s.matches[first:])
	relocate(s.matches[first:], l.text, nextIntactEscape)
	kept := s.matches[:first]
	for i, m := range s.matches[first:] {
		if m.Span == found[i].Span {
			kept = append(kept, m)
		}
	}
	s.matches = kept
}
