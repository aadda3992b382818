// Package keys holds a deployment's master keys, which never enter the
// database, and derives from them a key for each purpose.
package keys

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
)

// The errors of a Ring and its Sealers.
var (
	ErrNotFound = errors.New("no key of that version")
	ErrForged   = errors.New("sealed bytes were altered, or sealed for another use")
)

// stableVersion is the key that no rotation changes.
const stableVersion = 0

type master [32]byte

// Ring is a set of master keys, and never changes.
type Ring struct {
	masters map[uint32]*master
	current uint32
}

// New returns a ring of fresh keys.
func New() *Ring {
	return &Ring{masters: map[uint32]*master{stableVersion: newMaster(), 1: newMaster()}, current: 1}
}

func newMaster() *master {
	var m master
	_, _ = rand.Read(m[:]) // It never fails.
	return &m
}

func (m *master) derive(purpose string) (key [32]byte) {
	mac := hmac.New(sha256.New, m[:])
	_, _ = io.WriteString(mac, "pcgateway key v1 "+purpose)
	mac.Sum(key[:0])
	return key
}

// Format hides the keys from every verb.
func (r *Ring) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "keys ", r.Versions()) }

// Current is the version for everything new.
func (r *Ring) Current() uint32 { return r.current }

// Versions lists the versions in ascending order.
func (r *Ring) Versions() []uint32 { return slices.Sorted(maps.Keys(r.masters))[1:] }

// Derive returns a version's key for one purpose, or ErrNotFound.
func (r *Ring) Derive(version uint32, purpose string) ([32]byte, error) {
	if !r.Has(version) {
		return [32]byte{}, ErrNotFound
	}
	return r.masters[version].derive("derive " + purpose), nil
}

// Has reports whether the ring holds a version.
func (r *Ring) Has(version uint32) bool { return version != stableVersion && r.masters[version] != nil }

// Stable returns a key for one purpose that survives every rotation.
func (r *Ring) Stable(purpose string) [32]byte {
	return r.masters[stableVersion].derive("derive " + purpose)
}

// Stage returns r with a version after the current one, held but not yet used.
func (r *Ring) Stage() *Ring {
	staged := &Ring{maps.Clone(r.masters), r.current}
	if !r.Has(r.current + 1) {
		staged.masters[r.current+1] = newMaster()
	}
	return staged
}

// Rotate returns r with the staged version, or else a new one, as its current.
func (r *Ring) Rotate() *Ring { return &Ring{r.Stage().masters, r.current + 1} }

// Sealer encrypts and authenticates for one purpose. Sealed bytes are the key's
// version, a nonce and XChaCha20-Poly1305, whose random nonces, unlike those of
// AES-GCM, put no limit on the use of a key.
type Sealer struct {
	ciphers map[uint32]cipher.AEAD
	current uint32
}

const (
	versionSize = 4
	headerSize  = versionSize + chacha20poly1305.NonceSizeX
)

// Sealer returns the sealer for a purpose. Keep it: it is safe for concurrent use.
func (r *Ring) Sealer(purpose string) *Sealer {
	s := &Sealer{map[uint32]cipher.AEAD{}, r.current}
	for _, version := range r.Versions() {
		key := r.masters[version].derive("seal " + purpose)
		s.ciphers[version], _ = chacha20poly1305.NewX(key[:]) // Only the key's size can be wrong.
	}
	return s
}

// Seal appends plain to dst, sealed under the current key. It opens only with
// the same context.
func (s *Sealer) Seal(dst, plain, context []byte) []byte {
	dst = slices.Grow(dst, headerSize+len(plain)+chacha20poly1305.Overhead)
	dst = binary.BigEndian.AppendUint32(dst, s.current)
	nonce := dst[len(dst) : len(dst)+chacha20poly1305.NonceSizeX]
	_, _ = rand.Read(nonce)
	return s.ciphers[s.current].Seal(dst[:len(dst)+len(nonce)], nonce, plain, context)
}

// Open appends to dst what was sealed, or returns ErrNotFound or ErrForged.
func (s *Sealer) Open(dst, sealed, context []byte) ([]byte, error) {
	if len(sealed) < headerSize {
		return nil, ErrForged
	}
	aead := s.ciphers[binary.BigEndian.Uint32(sealed)]
	if aead == nil {
		return nil, ErrNotFound
	}
	plain, err := aead.Open(dst, sealed[versionSize:headerSize], sealed[headerSize:], context)
	if err != nil {
		return nil, ErrForged
	}
	return plain, nil
}
