package pipeline

import "github.com/pcgateway/pcgateway/canonical"

// ReadMessages calls read for each element of a list, but after a splice keeps what it
// had of those that were not touched. So read must go by its element alone, and
// set nothing in r directly but HasTools, Compacted and the message's role.
func (r *Request) ReadMessages(list canonical.Value, read func(r *Request, element canonical.Value)) {
	for element := range list.Elements() {
		message, from := len(r.Messages), r.lengths()
		if was, shift := r.former.find(element); was != nil {
			r.keep(was, element, shift)
		} else if !r.readAnew(element, read) {
			continue
		}
		r.readings = append(r.readings, reading{})
		now := &r.readings[len(r.readings)-1]
		now.message, now.from, now.to = int32(message), from, r.lengths()
	}
}

// Renew is Reset for the root that Document.ParseEdited has just made of the one in r.
func (r *Request) Renew(root canonical.Value) {
	was := r.former
	r.former = formerOutline{r.readings, r.Messages, r.Texts, r.Links, r.Opaque, r.Signed, 0}
	r.readings, r.Messages, r.Texts, r.Links, r.Opaque, r.Signed = was.readings, was.messages, was.texts, was.links, was.opaque, was.signed
	r.start(root)
}

// A reading is what one element has added to the lists of an outline.
type reading struct {
	message  int32
	from, to lengths
}

type lengths struct{ texts, links, opaque, signed int32 }

func (r *Request) lengths() lengths {
	return lengths{int32(len(r.Texts)), int32(len(r.Links)), int32(len(r.Opaque)), int32(len(r.Signed))}
}

// readAnew reports whether the element was one message, and left no more than a reading covers.
func (r *Request) readAnew(element canonical.Value, read func(*Request, canonical.Value)) bool {
	messages, tools, joins, hasTools, compacted := len(r.Messages), len(r.Tools), len(r.joins.list), r.HasTools, r.Compacted
	r.HasTools, r.Compacted = false, false
	read(r, element)
	r.Separate()
	plain := len(r.Messages) == messages+1 && r.Messages[messages].Value == element &&
		len(r.Tools) == tools && len(r.joins.list) == joins && !r.HasTools && !r.Compacted && r.fault == nil && !r.miscased.Exists()
	r.HasTools, r.Compacted = r.HasTools || hasTools, r.Compacted || compacted
	return plain
}

func (r *Request) keep(was *reading, element canonical.Value, shift int) {
	f, from, to, message := &r.former, was.from, was.to, len(r.Messages)
	r.AddMessage(element, f.messages[was.message].Role)
	for _, text := range f.texts[from.texts:to.texts] {
		now, _ := text.Value.Follow()
		r.Texts = append(r.Texts, MessagePart{message, now})
	}
	for _, link := range f.links[from.links:to.links] {
		now, _ := link.Value.Follow()
		r.Links = append(r.Links, ToolLink{MessagePart{message, now}, link.Result})
	}
	for _, o := range f.opaque[from.opaque:to.opaque] {
		if o.At += shift; o.Skip != (canonical.Span{}) {
			o.Skip = shifted(o.Skip, shift)
		}
		r.Opaque = append(r.Opaque, o)
	}
	for _, span := range f.signed[from.signed:to.signed] {
		r.Signed = append(r.Signed, shifted(span, shift))
	}
}

func shifted(span canonical.Span, by int) canonical.Span {
	return canonical.Span{Start: span.Start + by, End: span.End + by}
}

// formerOutline is the outline from before a splice.
type formerOutline struct {
	readings []reading
	messages []Message
	texts    []MessagePart
	links    []ToolLink
	opaque   []Opaque
	signed   []canonical.Span
	// passed counts the readings that lie behind.
	passed int
}

// find returns the reading of an element that has only moved, and how far, or nil.
func (f *formerOutline) find(element canonical.Value) (was *reading, shift int) {
	for ; f.passed < len(f.readings); f.passed++ {
		was = &f.readings[f.passed]
		switch now, shift := f.messages[was.message].Value.Follow(); {
		case now == element:
			f.passed++
			return was, shift
		case now.Span().Start > element.Span().Start:
			return nil, 0
		}
	}
	return nil, 0
}

func (f *formerOutline) reset() {
	*f = formerOutline{reuse(f.readings), reuse(f.messages), reuse(f.texts), reuse(f.links), reuse(f.opaque), reuse(f.signed), 0}
}
