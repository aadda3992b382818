package conversation

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/pcgateway/pcgateway/replay"
)

// recordFormat is the first byte of a record. Any change to fields needs a new one.
const recordFormat = 1

var errRecord = errors.New("a conversation's record is damaged, or from a later release")

// record is a conversation as its row stores it.
type record replay.Conversation

// fields is the stored order, for writing and reading alike.
func (r *record) fields(c *codec) {
	number(c, &r.Stamp.Version)
	number(c, &r.Stamp.ID)
	text(c, &r.State)
	number(c, &r.Epoch)
	text(c, &r.Pin.Profile)
	number(c, &r.Pin.Target)
	number(c, &r.Pin.KeyVersion)
	c.flag(&r.Session)
	c.point(&r.Settled)
	c.point(&r.Request)
	if n := c.length(len(r.Replies)); c.reading && n > 0 {
		r.Replies = make([]replay.Point, n)
	}
	for i := range r.Replies {
		c.point(&r.Replies[i])
	}
	text(c, &r.Refusal)
	c.point(&r.Unresolved)
	text(c, &r.Node)
	c.instant(&r.Deadline)
	number(c, &r.Blocks)
	number(c, &r.Bytes)
	number(c, &r.Lost)
	c.instant(&r.Created)
	c.instant(&r.Updated)
	c.instant(&r.Expires)
}

func (r *record) encode() []byte {
	c := codec{data: append(make([]byte, 0, 256), recordFormat)}
	r.fields(&c)
	return c.data
}

// Scan implements sql.Scanner.
func (r *record) Scan(column any) error {
	data, _ := column.([]byte)
	if len(data) == 0 || data[0] != recordFormat {
		return errRecord
	}
	*r = record{}
	c := codec{data: data[1:], reading: true}
	if r.fields(&c); c.failed || len(c.data) > 0 {
		return errRecord
	}
	return nil
}

// codec appends values to data or, if it is reading, takes them from it.
type codec struct {
	data            []byte
	reading, failed bool
}

func number[T int | int64 | uint32 | uint64](c *codec, value *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*value))
		return
	}
	n, size := binary.Uvarint(c.data)
	c.failed = c.failed || size <= 0
	*value, c.data = T(n), c.data[max(size, 0):]
}

// length codes the size of what follows. It never exceeds what is left to read.
func (c *codec) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.failed = true
		return 0
	}
	return n
}

func text[T ~string](c *codec, value *T) {
	if n := c.length(len(*value)); c.reading {
		*value, c.data = T(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *value...)
	}
}

func (c *codec) flag(value *bool) {
	n := 0
	if *value {
		n = 1
	}
	number(c, &n)
	*value = n != 0
}

func (c *codec) point(p *replay.Point) {
	if number(c, &p.Count); c.reading {
		n := copy(p.Anchor[:], c.data)
		c.data, c.failed = c.data[n:], c.failed || n < len(p.Anchor)
	} else {
		c.data = append(c.data, p.Anchor[:]...)
	}
}

func (c *codec) instant(t *time.Time) {
	seconds, nanoseconds := t.Unix(), int64(t.Nanosecond())
	number(c, &seconds)
	if number(c, &nanoseconds); c.reading {
		*t = time.Unix(seconds, nanoseconds).UTC()
	}
}
