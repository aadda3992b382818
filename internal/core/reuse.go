package core

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/keys"
	"github.com/pcgateway/pcgateway/internal/core/privacy"
	"github.com/pcgateway/pcgateway/internal/core/recall"
	"github.com/pcgateway/pcgateway/replay"
)

const (
	knownBlockBytes = 64 << 20
	knownBlockLife  = time.Hour
)

var (
	// ErrOtherContent says that a sound binding was presented with other text than it was made for.
	ErrOtherContent = errors.New("the text is not what was prepared under its binding")
	errForeign      = errors.New("the binding was altered, is another's, or its key is gone")
)

// holder is whom a binding belongs to. It grants them no access.
type holder struct{ principal, scope string }

// bindings seals and opens bindings, each kind under a key of its own so that
// none stands in for another.
type bindings struct {
	deployment           string
	reuse, send, release *keys.Sealer
	known                *ristretto.Cache[uint64, *knownBlock]
	// recent answers at once for a block that was just made. Its first check
	// comes sooner than ristretto takes it in.
	recent [1024]atomic.Pointer[knownBlock]
}

// knownBlock is a block whose binding has been opened and matched to its content.
type knownBlock struct {
	holder
	claim
	quoted  []string
	binding []byte
	content string
	// heldAt is the last database revision at which its dependencies held, and
	// cleanUnder the last policy revision under which no rule matched.
	heldAt     atomic.Int64
	cleanUnder atomic.Pointer[uint64]
}

func newBindings(ring *keys.Ring, deployment string) (*bindings, error) {
	known, err := ristretto.NewCache(&ristretto.Config[uint64, *knownBlock]{NumCounters: 1 << 18, MaxCost: knownBlockBytes, BufferItems: 64})
	if err != nil {
		return nil, err
	}
	return &bindings{deployment: deployment, reuse: ring.Sealer("reuse"), send: ring.Sealer("send"), release: ring.Sealer("release"), known: known}, nil
}

func (b *bindings) seal(sealer *keys.Sealer, h holder, profile string, c claim) []byte {
	return sealer.Seal(nil, c.encode(), appendStrings(nil, b.deployment, h.principal, h.scope, profile))
}

func (b *bindings) open(sealer *keys.Sealer, h holder, profile string, binding []byte) (claim, error) {
	plain, err := sealer.Open(nil, binding, appendStrings(nil, b.deployment, h.principal, h.scope, profile))
	if err != nil {
		return claim{}, errForeign
	}
	return decodeClaim(plain)
}

// block opens a block's binding, unless this very block is known already.
func (b *bindings) block(h holder, block *replay.Block) (*knownBlock, error) {
	if k := b.recentSlot(block.Binding).Load(); k.is(h, block) {
		return k, nil
	}
	if k, _ := b.known.Get(cacheKey(block.Binding)); k.is(h, block) {
		return k, nil
	}
	c, err := b.open(b.reuse, h, "", block.Binding)
	if err != nil {
		return nil, err
	}
	if c.digest != sha256.Sum256([]byte(block.Content)) {
		return nil, ErrOtherContent
	}
	return b.remember(h, c, block.Content, block.Binding), nil
}

func (b *bindings) remember(h holder, c claim, content string, binding []byte) *knownBlock {
	k := &knownBlock{holder: h, claim: c, quoted: c.scopes(), binding: bytes.Clone(binding), content: content}
	k.heldAt.Store(-1)
	b.known.SetWithTTL(cacheKey(binding), k, int64(len(content)+2*len(binding)), knownBlockLife)
	b.recentSlot(binding).Store(k)
	return k
}

func (b *bindings) recentSlot(binding []byte) *atomic.Pointer[knownBlock] {
	return &b.recent[cacheKey(binding)%uint64(len(b.recent))]
}

func (k *knownBlock) is(h holder, block *replay.Block) bool {
	return k != nil && k.holder == h && bytes.Equal(k.binding, block.Binding) && k.content == block.Content
}

// cacheKey is the end of the binding's authentication tag, which is as good as a hash.
func cacheKey(binding []byte) uint64 {
	if len(binding) < 8 {
		return 0
	}
	return binary.LittleEndian.Uint64(binding[len(binding)-8:])
}

// matches returns what an enforced rule finds in the block, if anything.
func (k *knownBlock) matches(policy *privacy.Policy) []corebridge.Finding {
	if clean := k.cleanUnder.Load(); clean != nil && *clean == policy.Revision() {
		return nil
	}
	findings := policy.ScanText(k.content)
	if _, refused := privacy.Refusal(findings); refused {
		return findings
	}
	k.cleanUnder.Store(new(policy.Revision()))
	return nil
}

// eligibility is what a review of some blocks found.
type eligibility struct {
	withdrawn []int
	// matched is what the rules find in the withdrawn blocks.
	matched []corebridge.Finding
	// expires is the earliest expiry of a binding, or zero if none counts.
	expires time.Time
}

// Review implements corebridge.Core.
func (c *Core) Review(ctx context.Context, request corebridge.ReviewRequest) ([]int, error) {
	p, err := c.reader(request.Caller)
	if err != nil {
		return nil, err
	}
	found, err := c.review(ctx, c.settings.Load().policy, p, request)
	return found.withdrawn, err
}

// review does no query, decryption or scan for a block that it has seen under
// the present revisions of the database and the policy. Permissions and expiry
// are never cached.
func (c *Core) review(ctx context.Context, policy *privacy.Policy, p *access.Principal, request corebridge.ReviewRequest) (found eligibility, err error) {
	if len(request.Blocks) == 0 {
		return found, nil
	}
	// Read first: what is seen to hold afterwards is at least this new.
	revision, err := c.db.Revision(ctx)
	if err != nil {
		return found, err
	}
	now, unreadable := time.Now(), func(scopeID string) bool { return !p.MayRead(scopeID) }
	var stale map[int]*knownBlock
	for i := range request.Blocks {
		if request.Blocks[i].Content == "" {
			continue
		}
		k, err := c.bindings.block(holder{p.ID, request.Scope}, &request.Blocks[i])
		if err != nil {
			found.withdrawn = append(found.withdrawn, i)
			continue
		}
		matched := k.matches(policy)
		if matched != nil || !request.Renew && now.After(k.expires) || slices.ContainsFunc(k.quoted, unreadable) {
			found.withdrawn, found.matched = append(found.withdrawn, i), append(found.matched, matched...)
			continue
		}
		if !request.Renew && (found.expires.IsZero() || k.expires.Before(found.expires)) {
			found.expires = k.expires
		}
		if k.heldAt.Load() != revision {
			if stale == nil {
				stale = map[int]*knownBlock{}
			}
			stale[i] = k
		}
	}
	if stale == nil {
		return found, nil
	}
	ended, err := c.refresh(ctx, request.Scope, stale, revision)
	found.withdrawn = append(found.withdrawn, ended...)
	slices.Sort(found.withdrawn)
	return found, err
}

// refresh asks the database about blocks, and returns those that no longer
// hold. Nearly always all of them do, which takes one question.
func (c *Core) refresh(ctx context.Context, scopeID string, blocks map[int]*knownBlock, revision int64) (ended []int, err error) {
	var all dependencySet
	for _, k := range blocks {
		all.add(k.dependencies)
	}
	allHold, err := c.hold(ctx, scopeID, all.list)
	if err != nil {
		return nil, err
	}
	for i, k := range blocks {
		holds := allHold
		if !holds {
			if holds, err = c.hold(ctx, scopeID, k.dependencies); err != nil {
				return nil, err
			}
		}
		if holds {
			k.heldAt.Store(revision)
		} else {
			ended = append(ended, i)
		}
	}
	return ended, nil
}

// hold reports whether each dependency is current, in the Scope or in one that it still references.
func (c *Core) hold(ctx context.Context, scopeID string, dependencies []dependency) (bool, error) {
	references, err := c.references(ctx, scopeID)
	if err != nil || len(dependencies) == 0 {
		return err == nil, err
	}
	values := make([]recall.Dependency, len(dependencies))
	for i, d := range dependencies {
		if values[i] = d.Value(); values[i].Scope != scopeID && !slices.Contains(references, values[i].Scope) {
			return false, nil
		}
	}
	return c.Artifacts.Holds(ctx, values)
}
