package core

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"time"
	"unique"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pcgateway/pcgateway/internal/core/recall"
)

// dependency compares in one instruction: a long conversation repeats a few
// dozen of them a thousand times.
type dependency = unique.Handle[recall.Dependency]

// handles has the dependencies in recent use. unique.Make would make a call wait
// for the garbage collector to end its marking, which takes milliseconds.
var handles, _ = lru.New[recall.Dependency, dependency](1 << 14) // It fails only for a size below 1.

func handleOf(d recall.Dependency) dependency {
	handle, held := handles.Get(d)
	if !held {
		handle = unique.Make(d)
		handles.Add(handle.Value(), handle)
	}
	return handle
}

// claim is what a binding seals: that some bytes, resting on these
// dependencies, may be used until a time. Who holds it, and where, is
// authenticated beside it and takes no room.
type claim struct {
	digest  [sha256.Size]byte
	expires time.Time
	// policy is the revision of the privacy policy that let the bytes pass.
	policy       uint64
	dependencies []dependency
	// uses stand beside the dependencies, unless all were recalled and given as the released layouts do.
	uses []recall.Use
	origin
}

// origin is how a block came about. It is the zero value in a claim of version 1.
type origin struct {
	made time.Time
	// message is the place of the block's message in the history, from 1, or 0 if that is not known.
	message  int
	briefing bool
	// correctable says that later blocks of its conversation will tell of changes to its entries.
	correctable bool
}

func (c claim) use(i int) (use recall.Use) {
	if i < len(c.uses) {
		use = c.uses[i]
	}
	return use
}

func (c claim) reason(i int) recall.Reason { return c.use(i).Reason }

func (c claim) appendQuotes(quotes []recall.Quote) []recall.Quote {
	for i, d := range c.dependencies {
		quotes = append(quotes, recall.Quote{Dependency: d.Value(), Use: c.use(i)})
	}
	return quotes
}

// claimVersion starts an encoded claim, which is a stored format:
//
//	version, digest, expiry in Unix milliseconds, policy, [when it was made, message,
//	briefing, correctable], and for each dependency its Scope (empty for that of
//	the one before), family, id, version, revision, [reason, from and to].
//
// Numbers are varints, and a string follows its length. Version 1 lacks what is in brackets.
const claimVersion = 2

var errBadClaim = errors.New("malformed binding")

func (c claim) encode() []byte {
	out := append(make([]byte, 0, 512), claimVersion)
	out = binary.AppendVarint(append(out, c.digest[:]...), c.expires.UnixMilli())
	out = binary.AppendVarint(out, int64(c.policy))
	out = appendNumbers(out, c.made.UnixMilli(), int64(c.message), bit(c.briefing), bit(c.correctable))
	previous := ""
	for i, handle := range c.dependencies {
		d, use := handle.Value(), c.use(i)
		scopeID := d.Scope
		if scopeID == previous {
			scopeID = ""
		}
		out = appendStrings(out, scopeID, string(d.Family), d.ID, d.Version)
		out = appendNumbers(out, d.Revision, int64(use.Reason), int64(use.From), int64(use.To))
		previous = d.Scope
	}
	return out
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func appendNumbers(out []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		out = binary.AppendVarint(out, n)
	}
	return out
}

func appendStrings(out []byte, texts ...string) []byte {
	for _, text := range texts {
		out = append(binary.AppendVarint(out, int64(len(text))), text...)
	}
	return out
}

func decodeClaim(in []byte) (c claim, err error) {
	if len(in) <= 1+len(c.digest) || in[0] < 1 || in[0] > claimVersion {
		return c, errBadClaim
	}
	version := in[0]
	in = in[1+copy(c.digest[:], in[1:]):]
	number := func() int64 {
		n, size := binary.Varint(in)
		if size <= 0 {
			err = errBadClaim
			return 0
		}
		in = in[size:]
		return n
	}
	text := func() (s string) {
		if size := number(); size < 0 || size > int64(len(in)) {
			err = errBadClaim
		} else {
			s, in = string(in[:size]), in[size:]
		}
		return s
	}
	c.expires, c.policy = time.UnixMilli(number()), uint64(number())
	if version > 1 {
		c.origin = origin{time.UnixMilli(number()), int(number()), number() != 0, number() != 0}
	}
	for d := (recall.Dependency{}); len(in) > 0 && err == nil; {
		if scopeID := text(); scopeID != "" {
			d.Scope = scopeID
		}
		d.Family, d.ID, d.Version, d.Revision = recall.Family(text()), text(), text(), number()
		c.dependencies = append(c.dependencies, handleOf(d))
		if version > 1 {
			c.uses = append(c.uses, recall.Use{Reason: recall.Reason(number()), From: int(number()), To: int(number())})
		}
	}
	return c, err
}

// scopes returns the Scopes that c quotes.
func (c claim) scopes() (ids []string) {
	for _, d := range c.dependencies {
		if id := d.Value().Scope; !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// dependencySet collects distinct dependencies in the order in which they come.
type dependencySet struct {
	list []dependency
	seen map[dependency]bool
}

func (s *dependencySet) add(dependencies []dependency) {
	for _, d := range dependencies {
		if s.seen == nil {
			s.seen = map[dependency]bool{}
		}
		if !s.seen[d] {
			s.seen[d], s.list = true, append(s.list, d)
		}
	}
}
