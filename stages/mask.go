package stages

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/base/spelt"
	"github.com/pcgateway/pcgateway/pipeline"
)

// mask splices the core's placeholders over its findings, or refuses if one is
// to be blocked or cannot be masked safely. What it leaves, such as a value in a
// header, the next check finds again.
func (r *request) mask(findings []corebridge.Finding) error {
	told := report{r.call, pipeline.BeforeSend, r}
	var masks []corebridge.Finding
	for _, finding := range findings {
		switch {
		case finding.Action == corebridge.ActionBlock:
			return told.blocked(withAction(findings, corebridge.ActionBlock)...)
		case finding.Action != corebridge.ActionMask:
		case !finding.InTexts:
			masks = append(masks, finding)
		case r.texts.Straddles(finding.Span):
			// A mask over one piece would hide the rest from the next check.
			return told.blocked(finding)
		}
	}
	signed := slices.SortedFunc(slices.Values(r.Signed), func(a, b canonical.Span) int { return a.Start - b.Start })
	spellings := spelt.NewReader(r.bytes())
	r.masked = make(map[string]string, len(masks))
	for rest := masks; len(rest) > 0; {
		text := r.doc.StringAt(rest[0].Span)
		within := slices.IndexFunc(rest, func(f corebridge.Finding) bool { return !text.Span().Contains(f.Span) })
		if within < 0 {
			within = len(rest)
		}
		for len(signed) > 0 && signed[0].End <= text.Span().Start {
			signed = signed[1:]
		}
		if !text.Exists() || text == r.Model || len(signed) > 0 && signed[0].Overlaps(text.Span()) || breaksEmbedded(text, rest[:within]) {
			return told.blocked(rest[0])
		}
		for _, m := range rest[:within] {
			r.rendering.Replace(m.Span, m.Placeholder)
			r.masked[m.Placeholder] = spellings.Of(m.Span)
		}
		r.explainBeside(text)
		rest = rest[within:]
	}
	told.masked(masks)
	// What rendering took out has passed, or matches only rules that mask.
	r.texts.Reset()
	return r.splice(&r.rendering.Splice)
}

// breaksEmbedded reports whether text holds JSON, such as tool arguments, that
// the masks would make invalid, as one over a number does.
func breaksEmbedded(text canonical.Value, masks []corebridge.Finding) bool {
	if opening := bytes.TrimLeft(text.Escaped(), ` \nrt`); len(opening) == 0 || !strings.ContainsRune("{[u", rune(opening[0])) {
		return false // no bracket follows the white space, however that is escaped
	}
	before := documentsIn(text.Text(), maxEmbedding)
	if before == 0 {
		return false
	}
	var edits canonical.Splice
	base := text.Span().Start + len(`"`)
	for _, m := range masks {
		edits.Replace(canonical.Span{Start: m.Span.Start - base, End: m.Span.End - base}, m.Placeholder)
	}
	return documentsIn(canonical.AppendUnescaped(nil, edits.Append(nil, text.Escaped())), maxEmbedding) < before
}

// maxEmbedding is as many layers of JSON in strings as the core reads.
const maxEmbedding = 32

// documentsIn counts text, if it is a JSON object or array, and every such text
// in its strings.
func documentsIn(text []byte, layers int) int {
	var doc canonical.Document
	if layers == 0 || doc.Parse(text) != nil || doc.Root().Kind() < canonical.Array {
		return 0
	}
	return 1 + documentsUnder(doc.Root(), layers-1)
}

func documentsUnder(v canonical.Value, layers int) (count int) {
	if v.Kind() == canonical.String {
		return documentsIn(v.Text(), layers)
	}
	for element := range v.Elements() {
		count += documentsUnder(element, layers)
	}
	for _, member := range v.Members() {
		count += documentsUnder(member, layers)
	}
	return count
}
