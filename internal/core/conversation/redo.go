package conversation

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/pcgateway/pcgateway/internal/base/codec"
	"github.com/pcgateway/pcgateway/internal/core/store"
)

// A segment goes into the tables in steps, between which the calls have the processor and
// the disk to themselves. One that has fallen behind takes larger steps, not more of them.
const (
	stepBytes, mostSteps = 128 << 10, 16
	// mostRows bounds how long a step keeps other writers from SQLite.
	mostRows = 1024
)

var errLog = errors.New("the log of turns is damaged, or from a later release")

// Redo is the store.Redo of conversations. All that a segment does to one of them
// becomes a single write, whose compare-and-swap fails if it is done already.
func Redo(ctx context.Context, db *store.DB, records []byte) error {
	writes, err := decodeSegment(records)
	if err != nil {
		return err
	}
	// In the order of the keys, no two steps write the same page of their index.
	slices.SortFunc(writes, func(a, b *write) int { return bytes.Compare(a.id[:], b.id[:]) })
	steps := min(1+len(records)/stepBytes, mostSteps)
	for batch := range slices.Chunk(writes, min(1+len(writes)/steps, mostRows)) {
		if batch[0] != writes[0] {
			db.Rest()
		}
		err := db.WriteState(ctx, func(ctx context.Context, tx *store.Tx) error {
			for _, w := range batch {
				if _, err := w.apply(ctx, tx); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// decodeSegment returns a write for each conversation. Their blocks stay part of records.
func decodeSegment(records []byte) (writes []*write, _ error) {
	byID := map[rowID]*write{}
	var c codec.Codec
	next := new(write)
	for c.Read(records); c.Unread() > 0; {
		if *next = (write{}); !next.code(&c) {
			return nil, errLog
		}
		if w := byID[next.id]; w != nil {
			w.extend(next)
		} else {
			byID[next.id], writes, next = next, append(writes, next), new(write)
		}
	}
	if !c.Whole() {
		return nil, errLog
	}
	return slices.DeleteFunc(writes, func(w *write) bool { return w.creates() && !w.to.Exists() }), nil
}

// code is w as a record of the log. It reports false for an unknown format.
func (w *write) code(c *codec.Codec) bool {
	format := uint8(codec.ConversationFormat)
	if codec.Number(c, &format); format != codec.ConversationFormat {
		return false
	}
	c.Fixed(w.id[:])
	if c.Stamp(&w.from); w.creates() {
		for _, name := range [...]*string{&w.key.Deployment, &w.key.Principal, &w.key.Scope, &w.key.Conversation} {
			c.Text(name)
		}
	}
	c.Conversation(&w.to)
	c.Flag(&w.reviews)
	c.Flag(&w.clears)
	for i := range codec.Sized(c, &w.drop) {
		c.Fixed(w.drop[i][:])
	}
	for i := range codec.Sized(c, &w.puts) {
		b := &w.puts[i]
		c.Fixed(b.anchor[:])
		codec.Number(c, &b.version)
		codec.Number(c, &b.keyVersion)
		if size := c.Length(len(b.sealed)); c.Reading() {
			b.sealed = c.Take(size)
		} else {
			c.Fixed(b.sealed)
		}
	}
	return true
}
