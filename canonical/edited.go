package canonical

// ParseEdited is Parse for what edits.Append has made of d's text, and as strict. It
// reads only the values that an edit has touched, and moves the index of the others.
// The text from before need no longer be there.
func (d *Document) ParseEdited(src []byte, edits *Splice) error {
	if d.fault != nil {
		return d.Parse(src)
	}
	before := former{nodes: d.nodes, edits: edits.edits}
	d.nodes, d.spare, d.former = d.spare, d.nodes, before
	err := d.Parse(src)
	d.former = former{}
	return err
}

// former is the index of a text before its edits, without what lies behind the parser.
type former struct {
	nodes []node
	// passed counts the nodes that lie behind.
	passed int32
	edits  []edit
	// The stretch that follows the last edit behind starts at from, and has moved by shift.
	from, shift int
}

// carry indexes the value at i if it is a former string or container whose bytes, and
// whose depth, are as they were.
func (d *Document) carry(i, depth int) (end int, carried bool) {
	f := &d.former
	for ; len(f.edits) > 0 && f.edits[0].old.Start+f.shift <= i; f.edits = f.edits[1:] {
		e := f.edits[0]
		f.from = e.old.End
		f.shift += e.growth()
	}
	was := i - f.shift
	if was < f.from {
		return 0, false
	}
	for int(f.passed) < len(f.nodes) && int(f.nodes[f.passed].start) < was {
		f.passed++
	}
	if int(f.passed) == len(f.nodes) {
		return 0, false
	}
	n := f.nodes[f.passed]
	if int(n.start) != was || n.kind < String || n.kind > String && int(n.depth) != depth ||
		len(f.edits) > 0 && f.edits[0].old.Start < int(n.end) {
		return 0, false
	}
	first, shift := len(d.nodes), int32(f.shift)
	d.nodes = append(d.nodes, f.nodes[f.passed:n.next]...)
	moved, renumber := d.nodes[first:], int32(first)-f.passed
	for k := range moved {
		moved[k].start += shift
		moved[k].end += shift
		moved[k].next += renumber
	}
	if last := len(d.moves) - 1; last >= 0 && d.moves[last].next == f.passed && d.moves[last].renumber == renumber && d.moves[last].shift == shift {
		d.moves[last].next = n.next
	} else {
		d.moves = append(d.moves, move{f.passed, n.next, renumber, shift})
	}
	f.passed = n.next
	return int(n.end + shift), true
}

// A move is a run of former nodes, from first up to next, that were carried over together.
type move struct{ first, next, renumber, shift int32 }

// Follow takes a string or a container from just before ParseEdited. It returns that value as
// it is now, and by how many bytes it has moved, or nothing if an edit has touched it.
// It is quickest in document order, and is not for concurrent use.
func (v Value) Follow() (now Value, shift int) {
	d := v.doc
	if d == nil || len(d.moves) == 0 {
		return Value{}, 0
	}
	for d.followed > 0 && v.index < d.moves[d.followed].first {
		d.followed--
	}
	for d.followed+1 < len(d.moves) && v.index >= d.moves[d.followed+1].first {
		d.followed++
	}
	if m := d.moves[d.followed]; m.first <= v.index && v.index < m.next {
		return Value{d, v.index + m.renumber}, int(m.shift)
	}
	return Value{}, 0
}
