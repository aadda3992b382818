package stages

import (
	"slices"
	"sort"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// texts builds corebridge.Payload.Texts and remembers where each came from.
type texts struct {
	bytes   []byte
	origins []origin
	// replaced counts the leading origins, which the final bytes no longer hold.
	replaced int
}

type origin struct {
	// end is where the text ends in texts.bytes.
	end int
	// name describes the text; without one, it starts at this offset of the body.
	name string
	at   int
	// seams are those of a joined text, counted from start in texts.bytes.
	start int
	seams []int
}

// addReplaced adds JSON that was taken out of the client's request.
func (t *texts) addReplaced(name string, raw []byte) {
	t.bytes = append(append(t.bytes, raw...), '\n')
	t.origins = append(t.origins, origin{end: len(t.bytes), name: name})
	t.replaced = len(t.origins)
}

// collect keeps what was replaced and adds the joined texts and the headers.
func (t *texts) collect(content *pipeline.Inspection, headers []pipeline.Header) []byte {
	clear(t.origins[t.replaced:])
	t.origins, t.bytes = t.origins[:t.replaced], t.bytes[:t.replacedEnd()]
	content.EachJoined(func(text pipeline.JoinedText) {
		t.bytes = append(slices.Grow(t.bytes, len(text.Escaped)+len(`""\n`)), '"')
		start := len(t.bytes)
		t.bytes = append(append(t.bytes, text.Escaped...), '"', '\n')
		t.origins = append(t.origins, origin{end: len(t.bytes), at: text.At, start: start, seams: text.Seams})
	})
	for _, h := range headers {
		t.bytes = append(canonical.AppendEscaped(append(t.bytes, '"'), h.Name), ": "...)
		t.bytes = append(canonical.AppendEscaped(t.bytes, h.Value), '"', '\n')
	}
	t.origins = append(t.origins, origin{end: len(t.bytes), name: "a header that is passed on"})
	return t.bytes
}

func (t *texts) replacedEnd() int {
	if t.replaced == 0 {
		return 0
	}
	return t.origins[t.replaced-1].end
}

func (t *texts) originOf(offset int) origin {
	return t.origins[sort.Search(len(t.origins)-1, func(i int) bool { return t.origins[i].end > offset })]
}

// straddles reports whether span lies in more than one piece of a joined text.
func (t *texts) straddles(span canonical.Span) bool {
	from := t.originOf(span.Start)
	next := sort.SearchInts(from.seams, span.Start-from.start+1)
	return next < len(from.seams) && from.start+from.seams[next] < span.End
}

func (t *texts) reset() {
	const keptBytes = 1 << 18
	if cap(t.bytes) > keptBytes {
		t.bytes = nil
	}
	*t = texts{bytes: t.bytes[:0], origins: emptied(t.origins)}
}

// skip returns the spans that pass unread, ascending and disjoint. They are
// valid until the next call.
func (c *call) skip(content *pipeline.Inspection) []canonical.Span {
	spans := c.skipped[:0]
	for _, opaque := range content.Opaque {
		if opaque.Skip.End > opaque.Skip.Start {
			spans = append(spans, opaque.Skip)
		}
	}
	slices.SortFunc(spans, func(a, b canonical.Span) int { return a.Start - b.Start })
	c.skipped = spans[:0]
	for _, span := range spans {
		if last := len(c.skipped) - 1; last < 0 || c.skipped[last].End <= span.Start {
			c.skipped = append(c.skipped, span)
		}
	}
	return c.skipped
}
