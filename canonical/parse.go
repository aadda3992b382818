// Package canonical reads JSON strictly without building a tree, edits it
// without re-serialising it, and fingerprints a conversation's history.
//
// The parser accepts what RFC 8259 and I-JSON (RFC 7493) accept, with two
// differences: nesting ends at MaxDepth, and an unpaired surrogate escape,
// which clients produce when they cut a string, is kept and reads as U+FFFD.
package canonical

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"sync"
)

// MaxDepth is the deepest nesting of arrays and objects that Parse accepts.
const MaxDepth = 64

// SyntaxError says why and where a text is not acceptable. It quotes nothing.
type SyntaxError struct {
	Offset int
	Reason string
	// Duplicate is set when the fault is a repeated key.
	Duplicate bool
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Reason, e.Offset) }

// Document indexes a JSON text. The zero value is ready, and parsing again
// reuses its memory.
type Document struct {
	src   []byte
	nodes []node
	fault *SyntaxError
	// ParseEdited builds one index from another, and they take turns.
	former former
	spare  []node
	// moves are what it carried over, and followed is the one that Follow used last.
	moves    []move
	followed int
}

// node is one value or key. Nodes stand in document order, a key before its value.
type node struct {
	start, end int32
	next       int32 // the node after this one's descendants
	kind       Kind
	escaped    bool
	depth      uint8 // of a container
}

// failed is the position that the parsing functions return after a fault.
const failed = -1

// Parse indexes src, which must stay unchanged while d is in use. An error is
// a *SyntaxError. After a duplicate key the index is whole, so that Path can
// name the place; after any other fault it is empty.
func (d *Document) Parse(src []byte) error {
	if len(src) > nodeBytes*keptNodes && cap(d.nodes) <= keptNodes {
		if index, ok := largeIndexes.Get().(*[]node); ok && nodeBytes*cap(*index) <= len(src) {
			d.nodes = *index
		}
	}
	d.src, d.nodes, d.fault, d.moves, d.followed = src, d.nodes[:0], nil, d.moves[:0], 0
	if len(src) > math.MaxInt32 {
		return &SyntaxError{Offset: math.MaxInt32, Reason: "text too long"}
	}
	if bytes.HasPrefix(src, []byte("\ufeff")) {
		return &SyntaxError{Reason: "a byte order mark, which JSON does not allow,"}
	}
	if end := d.value(d.skipSpace(0), 0); end != failed && d.skipSpace(end) != len(src) {
		d.fail(end, "text after the JSON value")
	}
	if d.fault != nil {
		return d.fault
	}
	return nil
}

// Root returns the top-level value.
func (d *Document) Root() Value {
	if len(d.nodes) == 0 {
		return Value{}
	}
	return Value{d, 0}
}

// Source returns the text that d indexes.
func (d *Document) Source() []byte { return d.src }

// IndexBytes returns the memory that the index takes: about 16 bytes for each value and key.
func (d *Document) IndexBytes() int { return nodeBytes * (cap(d.nodes) + cap(d.spare) + cap(d.moves)) }

// A Document keeps an index of up to keptNodes. Larger ones wait in largeIndexes for
// a text that is longer than they are.
const (
	nodeBytes              = 16
	keptNodes, pooledNodes = 1 << 13, 1 << 18
)

var largeIndexes sync.Pool

// Reset lets go of the source, and of an index too large to be worth keeping.
func (d *Document) Reset() {
	if d.src != nil || d.fault != nil {
		d.src, d.fault, d.nodes, d.spare = nil, nil, retire(d.nodes), retire(d.spare)
	}
	if d.moves, d.followed = d.moves[:0], 0; cap(d.moves) > keptNodes {
		d.moves = nil
	}
}

func retire(index []node) []node {
	switch {
	case cap(index) <= keptNodes:
		return index[:0]
	case cap(index) <= pooledNodes:
		largeIndexes.Put(new(index))
	}
	return nil
}

func (d *Document) fail(offset int, reason string) int {
	if offset >= len(d.src) {
		offset, reason = len(d.src), "unexpected end of JSON"
	}
	d.nodes, d.fault = d.nodes[:0], &SyntaxError{Offset: offset, Reason: reason}
	return failed
}

// peek returns the byte at i, or 0, which is valid nowhere, past the end.
func (d *Document) peek(i int) byte {
	if uint(i) < uint(len(d.src)) {
		return d.src[i]
	}
	return 0
}

func (d *Document) skipSpace(i int) int {
	for c := d.peek(i); c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r'); c = d.peek(i) {
		i++
	}
	return i
}

func (d *Document) add(kind Kind, start, end int, escaped bool) int {
	// Field by field: a node that is copied whole just after it was built stalls the processor.
	d.nodes = append(d.nodes, node{})
	n := &d.nodes[len(d.nodes)-1]
	n.start, n.end, n.next, n.kind, n.escaped = int32(start), int32(end), int32(len(d.nodes)), kind, escaped
	return end
}

func (d *Document) value(i, depth int) int {
	if d.former.nodes != nil {
		if end, carried := d.carry(i, depth); carried {
			return end
		}
	}
	switch d.peek(i) {
	case '"':
		return d.text(i)
	case '{':
		return d.container(i, depth, Object, '}')
	case '[':
		return d.container(i, depth, Array, ']')
	case 't':
		return d.literal(i, True, "true")
	case 'f':
		return d.literal(i, False, "false")
	case 'n':
		return d.literal(i, Null, "null")
	default:
		return d.number(i)
	}
}

func (d *Document) container(i, depth int, kind Kind, closer byte) int {
	if depth == MaxDepth {
		return d.fail(i, fmt.Sprintf("nesting deeper than %d levels", MaxDepth))
	}
	self := len(d.nodes)
	d.add(kind, i, i, false)
	var keys keyFilter
	if i = d.skipSpace(i + 1); d.peek(i) != closer {
		for {
			if kind == Object {
				if i = d.key(i, &keys); i == failed {
					return failed
				}
			}
			if i = d.value(i, depth+1); i == failed {
				return failed
			}
			if i = d.skipSpace(i); d.peek(i) != ',' {
				break
			}
			i = d.skipSpace(i + 1)
		}
		if d.peek(i) != closer {
			return d.fail(i, "missing comma or closing bracket")
		}
	}
	n := &d.nodes[self]
	n.end, n.next, n.depth = int32(i+1), int32(len(d.nodes)), uint8(depth)
	if keys.collided && d.fault == nil {
		d.findDuplicate(Value{d, int32(self)})
	}
	return i + 1
}

// keyFilter spares most objects the search for a duplicate: keys that differ
// in length or in their outer bytes mostly take different bits.
type keyFilter struct {
	seen     [4]uint64
	collided bool
}

func (d *Document) key(i int, keys *keyFilter) int {
	if d.peek(i) != '"' {
		return d.fail(i, "expected a key in double quotes")
	}
	end := d.text(i)
	if end == failed {
		return failed
	}
	bit := uint8(end-i)*31 + d.src[i+1]*7 + d.src[end-2]
	word, mask := &keys.seen[bit/64], uint64(1)<<(bit%64)
	if *word&mask != 0 || d.nodes[len(d.nodes)-1].escaped {
		keys.collided = true
	}
	*word |= mask
	if i = d.skipSpace(end); d.peek(i) != ':' {
		return d.fail(i, "missing colon after a key")
	}
	return d.skipSpace(i + 1)
}

func (d *Document) findDuplicate(object Value) {
	var few [48][]byte
	seen, many := few[:0], map[string]struct{}(nil)
	for key := range object.Members() {
		text := key.Text()
		_, repeated := many[string(text)]
		if repeated || slices.ContainsFunc(seen, func(k []byte) bool { return bytes.Equal(k, text) }) {
			d.fault = &SyntaxError{Offset: key.Span().Start, Reason: "duplicate key", Duplicate: true}
			return
		}
		switch {
		case len(seen) < len(few):
			seen = append(seen, text)
		case many == nil:
			many = map[string]struct{}{string(text): {}}
		default:
			many[string(text)] = struct{}{}
		}
	}
}

func (d *Document) literal(i int, kind Kind, spelling string) int {
	end := i + len(spelling)
	if end > len(d.src) || string(d.src[i:end]) != spelling {
		return d.fail(i, "expected a JSON value")
	}
	return d.add(kind, i, end, false)
}

func (d *Document) number(start int) int {
	i := start
	if d.peek(i) == '-' {
		i++
	}
	if d.peek(i) == '0' {
		i++
	} else if i = d.digits(i); i == failed {
		return d.fail(start, "expected a JSON value")
	}
	if d.peek(i) == '.' {
		i = d.digits(i + 1)
	}
	if d.peek(i)|0x20 == 'e' {
		if i++; d.peek(i) == '+' || d.peek(i) == '-' {
			i++
		}
		i = d.digits(i)
	}
	if i == failed {
		return d.fail(start, "malformed number")
	}
	return d.add(Number, start, i, false)
}

func (d *Document) digits(start int) int {
	i := start
	for d.peek(i)-'0' < 10 {
		i++
	}
	if i == start {
		return failed
	}
	return i
}
