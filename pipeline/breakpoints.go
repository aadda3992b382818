package pipeline

import "github.com/pcgateway/pcgateway/canonical"

// Breakpoints places the cache_control markers that Anthropic and DashScope
// take, within their limit of four. Count all of the client's own first.
type Breakpoints struct {
	Rendering *Rendering

	used int
	// short is set once a marker has the default lifetime, which no longer one
	// may follow.
	short bool
}

const maxBreakpoints = 4

// Count notes the marker of an object, or those of a list of objects, and
// returns how many there were.
func (b *Breakpoints) Count(v canonical.Value) (found int) {
	for element := range v.Elements() {
		found += b.Count(element)
	}
	if marker := v.Get("cache_control"); marker.IsSet() {
		b.used++
		b.short = b.short || !marker.Get("ttl").Is(b.Rendering.Cache.TTL)
		found++
	}
	return found
}

// None reports whether there is no marker yet.
func (b *Breakpoints) None() bool { return b.used == 0 }

// Mark adds a marker at the BreakpointPlace of v, if there is one and the limit
// allows. A string becomes a list of one text part.
func (b *Breakpoints) Mark(v canonical.Value) {
	place := BreakpointPlace(v)
	if !place.Exists() || b.used >= maxBreakpoints {
		return
	}
	b.used++
	marker := `{"type":"ephemeral"}`
	if hints := b.Rendering.Cache; hints.TTL != "" && hints.Adapter == CacheAnthropic && !b.short {
		marker = `{"type":"ephemeral","ttl":"` + string(canonical.AppendEscaped(nil, hints.TTL)) + `"}`
	}
	if place.Kind() == canonical.Object {
		b.Rendering.Set(place, "cache_control", marker)
		return
	}
	b.Rendering.Insert(place.Span().Start, `[{"type":"text","text":`)
	b.Rendering.Insert(place.Span().End, `,"cache_control":`, marker, `}]`)
}

// BreakpointPlace returns what would carry a marker at the end of v: the string
// or object itself, or the last part of a list that can. Thinking and empty
// text cannot.
func BreakpointPlace(v canonical.Value) (place canonical.Value) {
	for part := range v.Elements() {
		if part.Kind() == canonical.Object && BreakpointPlace(part).Exists() {
			place = part
		}
	}
	kind := v.Get("type")
	if v.Kind() != canonical.String && v.Kind() != canonical.Object || v.IsEmpty() ||
		kind.Is("thinking") || kind.Is("redacted_thinking") || kind.Is("text") && v.Get("text").IsEmpty() {
		return place
	}
	return v
}
