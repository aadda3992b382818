package canonical

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
)

// chainVersion names the canonical form and the chain. Stored anchors depend
// on both, so neither may change under this name.
const chainVersion = "pcgateway anchor v1"

// Anchor identifies a message together with all that came before it. It is
// keyed, so it reveals nothing of a guessable history.
type Anchor [sha256.Size]byte

// Chain computes the anchors of one conversation.
type Chain struct {
	mac   hash.Hash
	block [2 * sha256.Size]byte
}

// NewChain returns the chain under key for the conversation that partition
// names. Equal histories in different partitions share no anchor.
func NewChain(key []byte, partition ...string) *Chain {
	derive := hmac.New(sha256.New, key)
	_, _ = io.WriteString(derive, chainVersion)
	for _, name := range partition {
		derive.Write(append(binary.AppendUvarint(nil, uint64(len(name))), name...))
	}
	return &Chain{mac: hmac.New(sha256.New, derive.Sum(nil))}
}

// Next returns the anchor of message when it follows previous, which is the
// zero Anchor for the first message.
func (c *Chain) Next(previous Anchor, message Digest) Anchor {
	copy(c.block[:], previous[:])
	copy(c.block[len(previous):], message[:])
	c.mac.Reset()
	c.mac.Write(c.block[:])
	return Anchor(c.mac.Sum(c.block[:0]))
}
