package pipeline

import "github.com/pcgateway/pcgateway/canonical"

// Unchecked is a set of kinds of content that cannot be inspected.
type Unchecked uint8

// The kinds, as a profile's unchecked setting lists them.
const (
	Reasoning Unchecked = 1 << iota
	Media
	HostedTools
)

// String returns the name of one kind.
func (u Unchecked) String() string {
	return map[Unchecked]string{Reasoning: "reasoning", Media: "media", HostedTools: "hosted_tools"}[u]
}

// Inspection is what a check must know beyond the bytes of a body.
type Inspection struct {
	// Opaque is the content that cannot be inspected.
	Opaque []Opaque
	// Signed lists content that a provider has signed, which cannot be masked.
	Signed []canonical.Span

	// base is where the document being read starts in the body.
	base   int
	joins  []join
	recent int
	index  map[JoinKey]int
}

// Opaque is one use of content that cannot be inspected.
type Opaque struct {
	Kind Unchecked
	// At is its place in the body, and Skip the bytes, if any, not to check.
	At   int
	Skip canonical.Span
}

// AddOpaque notes a value that passes unread if the profile allows its kind.
func (i *Inspection) AddOpaque(kind Unchecked, v canonical.Value) {
	span := i.span(v)
	i.Opaque = append(i.Opaque, Opaque{kind, span.Start, span})
}

// AddIndirect notes a value, such as an image's URL or a hosted tool, that is
// checked itself but brings in content that is not.
func (i *Inspection) AddIndirect(kind Unchecked, v canonical.Value) {
	i.Opaque = append(i.Opaque, Opaque{Kind: kind, At: i.span(v).Start})
}

// AddSigned notes a value that cannot be masked.
func (i *Inspection) AddSigned(v canonical.Value) { i.Signed = append(i.Signed, i.span(v)) }

func (i *Inspection) span(v canonical.Value) canonical.Span {
	span := v.Span()
	return canonical.Span{Start: i.base + span.Start, End: i.base + span.End}
}

// JoinKey names one text that arrives in pieces.
type JoinKey struct {
	// Field is a name of the adapter's choosing. AddText uses the empty one.
	Field      string
	Item, Part int
}

type join struct {
	key JoinKey
	at  int
	// first is borrowed from the body; whole is used from the second piece on.
	first, whole []byte
}

// Join adds a string to the text that key names, so that the check also reads
// the text as a whole. Any other value, and an empty string, is ignored.
func (i *Inspection) Join(key JoinKey, piece canonical.Value) {
	escaped := piece.Escaped()
	if len(escaped) == 0 {
		return
	}
	if j := i.find(key); j != nil {
		if len(j.whole) == 0 {
			j.whole = append(j.whole, j.first...)
		}
		j.whole = append(j.whole, escaped...)
		return
	}
	if i.index == nil {
		i.index = map[JoinKey]int{}
	}
	i.recent = len(i.joins)
	i.index[key] = i.recent
	var spare []byte
	if len(i.joins) < cap(i.joins) {
		spare = i.joins[:i.recent+1][i.recent].whole
	}
	i.joins = append(i.joins, join{key, i.span(piece).Start, escaped, spare})
}

// Joined returns, still escaped, the text that key names.
func (i *Inspection) Joined(key JoinKey) []byte {
	switch j := i.find(key); {
	case j == nil:
		return nil
	case len(j.whole) == 0:
		return j.first
	default:
		return j.whole
	}
}

func (i *Inspection) find(key JoinKey) *join {
	if i.recent >= len(i.joins) || i.joins[i.recent].key != key {
		found, ok := i.index[key]
		if !ok {
			return nil
		}
		i.recent = found
	}
	return &i.joins[i.recent]
}

// EachJoined visits, still escaped, each text that came in more than one
// piece, with the place of its first piece in the body.
func (i *Inspection) EachJoined(visit func(at int, escaped []byte)) {
	for n := range i.joins {
		if j := &i.joins[n]; len(j.whole) > 0 {
			visit(j.at, j.whole)
		}
	}
}

func (i *Inspection) reset() {
	const keptJoins, keptBytes = 1 << 12, 1 << 18
	size := 0
	for n, j := range i.joins {
		i.joins[n] = join{whole: j.whole[:0]}
		size += cap(j.whole)
	}
	if len(i.joins) > keptJoins || size > keptBytes {
		i.joins, i.index = nil, nil
	}
	clear(i.index)
	*i = Inspection{Opaque: reuse(i.Opaque), Signed: reuse(i.Signed), joins: i.joins[:0], index: i.index}
}
