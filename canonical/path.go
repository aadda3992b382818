package canonical

import (
	"bytes"
	"sort"
	"strconv"
)

// StringAt returns the string value whose text covers span. It returns the
// absent Value if span is in a key, a number or more than one token.
func (d *Document) StringAt(span Span) Value {
	i := d.lastStartingBefore(span.Start)
	if i < 0 {
		return Value{}
	}
	n := d.nodes[i]
	if n.kind != String || span.End >= int(n.end) || d.peek(d.skipSpace(int(n.end))) == ':' {
		return Value{}
	}
	return Value{d, int32(i)}
}

// TokenAt returns the span of the key, string, number or literal that covers
// offset or ends there, and otherwise the empty span at offset.
func (d *Document) TokenAt(offset int) Span {
	if i := d.lastStartingBefore(offset); i >= 0 && d.nodes[i].kind < Array && offset <= int(d.nodes[i].end) {
		return Value{d, int32(i)}.Span()
	}
	return Span{offset, offset}
}

func (d *Document) lastStartingBefore(offset int) int {
	return sort.Search(len(d.nodes), func(i int) bool { return int(d.nodes[i].start) >= offset }) - 1
}

// Path describes the place at offset, such as messages[2].content, or $ for
// the root. A key is printed only if known accepts it, and as * otherwise:
// keys are user text.
func (d *Document) Path(offset int, known func(key string) bool) string {
	var path []byte
	for v := d.Root(); ; {
		key, index, child := v.childAt(offset)
		switch {
		case !child.Exists() && len(path) == 0:
			return "$"
		case !child.Exists():
			return string(bytes.TrimPrefix(path, []byte(".")))
		case !key.Exists():
			path = append(strconv.AppendInt(append(path, '['), int64(index), 10), ']')
		case known(string(key.Text())):
			path = append(append(path, '.'), key.Text()...)
		default:
			path = append(path, ".*"...)
		}
		v = child
	}
}

// childAt returns the member or element of v that covers offset.
func (v Value) childAt(offset int) (key Value, index int, child Value) {
	for key, member := range v.Members() {
		if key.Span().Start <= offset && offset < member.Span().End {
			return key, 0, member
		}
	}
	for element := range v.Elements() {
		if element.Span().Contains(Span{offset, offset + 1}) {
			return Value{}, index, element
		}
		index++
	}
	return Value{}, 0, Value{}
}
