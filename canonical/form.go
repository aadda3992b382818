package canonical

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
)

// Digest identifies one message by its canonical form. It has no key, so it
// is never stored or shown: an Anchor is.
type Digest [sha256.Size]byte

// Form builds the canonical form of a message: what the message says, without
// how it was spelled. An adapter writes the fields that matter in a fixed
// order, and every field is framed, so different messages cannot run together.
type Form struct {
	bytes  []byte
	text   []byte
	nested Document
}

// Label writes a constant, such as a role or the type of a part.
func (f *Form) Label(label string) {
	start := f.open('l')
	f.bytes = append(f.bytes, label...)
	f.close(start)
}

// Text writes the text that the inside of a JSON string stands for. The
// pieces are joined, so a text reads the same however it was divided.
func (f *Form) Text(escaped ...[]byte) {
	start := f.open('s')
	for _, piece := range escaped {
		f.bytes = AppendUnescaped(f.bytes, piece)
	}
	f.close(start)
}

// Value writes a JSON value regardless of spacing, escapes, key order and the
// spelling of numbers. Members of v itself that are null or whose key is in
// ignored are left out.
func (f *Form) Value(v Value, ignored ...string) {
	f.value(v, func(key, member Value) bool {
		return !member.IsSet() || slices.ContainsFunc(ignored, key.Is)
	})
}

// Embedded writes a string that holds JSON, such as tool arguments, as the
// value that it holds; an empty one as {}; and any other as text.
func (f *Form) Embedded(v Value) {
	if v.Kind() != String {
		f.value(v, nil)
		return
	}
	if f.text = AppendUnescaped(f.text[:0], v.Escaped()); len(f.text) == 0 {
		f.text = append(f.text, "{}"...)
	}
	if f.nested.Parse(f.text) == nil {
		v = f.nested.Root()
	}
	f.value(v, nil)
}

// Sum returns the digest of what was written and starts the next message. It
// reports false if nothing was.
func (f *Form) Sum() (Digest, bool) {
	written := f.bytes
	f.bytes = f.bytes[:0]
	return sha256.Sum256(written), len(written) > 0
}

// Reset drops a message in progress, and buffers too large to be worth keeping.
func (f *Form) Reset() {
	const keptBytes = 1 << 18
	if cap(f.bytes)+cap(f.text) > keptBytes {
		f.bytes, f.text = nil, nil
	}
	f.bytes, f.text = f.bytes[:0], f.text[:0]
	f.nested.Reset()
}

func (f *Form) value(v Value, omit func(key, member Value) bool) {
	switch kind := v.Kind(); kind {
	case String:
		f.Text(v.Escaped())
	case Number:
		start := f.open('n')
		f.bytes = appendNumber(f.bytes, v.Raw())
		f.close(start)
	case Array:
		start := f.open('a')
		for element := range v.Elements() {
			f.value(element, nil)
		}
		f.close(start)
	case Object:
		f.object(v, omit)
	default:
		f.bytes = append(f.bytes, byte(max(kind, Null)))
	}
}

func (f *Form) object(v Value, omit func(key, member Value) bool) {
	type entry struct {
		key   []byte
		value Value
	}
	entries := make([]entry, 0, 16)
	for key, member := range v.Members() {
		if omit == nil || !omit(key, member) {
			entries = append(entries, entry{key.Text(), member})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	start := f.open('o')
	for _, e := range entries {
		f.bytes = append(binary.LittleEndian.AppendUint32(f.bytes, uint32(len(e.key))), e.key...)
		f.value(e.value, nil)
	}
	f.close(start)
}

// appendNumber spells 1, 1.0 and 1e0 alike, as a client that decodes and
// encodes them may. Integers keep every digit.
func appendNumber(dst, raw []byte) []byte {
	if bytes.ContainsAny(raw, ".eE") {
		if n, err := strconv.ParseFloat(string(raw), 64); err == nil && -1e21 < n && n < 1e21 && n == float64(int64(n)) {
			return strconv.AppendInt(dst, int64(n), 10)
		} else if err == nil {
			return strconv.AppendFloat(dst, n, 'g', -1, 64)
		}
	}
	return append(dst, raw...)
}

// open starts a field with its tag and room for its length, which close fills in.
func (f *Form) open(tag byte) (start int) {
	f.bytes = append(f.bytes, tag, 0, 0, 0, 0)
	return len(f.bytes)
}

func (f *Form) close(start int) {
	binary.LittleEndian.PutUint32(f.bytes[start-4:], uint32(len(f.bytes)-start))
}
