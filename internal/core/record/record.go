// Package record names, encodes, digests and pages the core's records.
package record

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql/driver"
	"encoding/base32"
	"encoding/hex"
	"errors"

	"github.com/bytedance/sonic"
	"github.com/go-json-experiment/json/jsontext"
)

var crockford = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// NewID returns a prefix and so many random bits in lowercase Crockford Base32.
func NewID(prefix string, bits int) string {
	random := make([]byte, bits/8)
	_, _ = rand.Read(random) // It never fails.
	return prefix + crockford.EncodeToString(random)
}

// An empty list is always [], and no decoded string borrows from its input.
var codec = sonic.Config{NoNullSliceOrMap: true, SortMapKeys: true, CopyString: true, CaseSensitive: true}.Froze()

// Encode returns the JSON of a value of one of our own types, all of which have one.
func Encode[T any](value T) []byte {
	encoded, err := codec.Marshal(value)
	if err != nil {
		panic("record: a value has no JSON form")
	}
	return encoded
}

// ErrMalformed stands in for the decoder's errors, which quote their input.
var ErrMalformed = errors.New("record: the JSON does not fit its type")

// Decode reads JSON into a value.
func Decode[T any](encoded []byte, value *T) error {
	if codec.Unmarshal(encoded, value) != nil {
		return ErrMalformed
	}
	return nil
}

// Digest returns, in hexadecimal, the SHA-256 of a value's RFC 8785 form.
// Integers stay exact beyond 2⁵³, where that form would round them.
func Digest[T any](value T) string {
	form := jsontext.Value(Encode(value))
	if form.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.AllowInvalidUTF8(true)) != nil {
		panic("record: a value has no canonical form")
	}
	sum := sha256.Sum256(form)
	return hex.EncodeToString(sum[:])
}

// Column keeps a value in a text column, as JSON.
type Column[T any] struct{ value *T }

// JSON returns an argument for a statement, or a destination for Scan.
func JSON[T any](value *T) Column[T] { return Column[T]{value} }

// Value implements driver.Valuer.
func (c Column[T]) Value() (driver.Value, error) { return string(Encode(c.value)), nil }

// Scan implements sql.Scanner.
func (c Column[T]) Scan(stored any) error {
	switch stored := stored.(type) {
	case string:
		return Decode([]byte(stored), c.value)
	case []byte:
		return Decode(stored, c.value)
	}
	return ErrMalformed
}
