package core

import (
	"context"
	"slices"
	"time"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/artifact"
	"github.com/pcgateway/pcgateway/internal/core/privacy"
	"github.com/pcgateway/pcgateway/internal/core/recall"
)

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

// review does no decryption or scan for a block that it has seen under the present
// policy, and looks at none of its entries while their Scopes are unchanged.
// Permissions and expiry are never cached.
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
	corrects := c.Gateway().Replay.OnRevision == "correct"
	misleads := func(k *knownBlock) bool { return k.outdated.Load() && (!corrects || !k.correctable) }
	var stale []staleBlock
	for i := range request.Blocks {
		if request.Blocks[i].Content == "" {
			continue
		}
		k, err := c.bindings.block(holder{p.ID, request.Scope}, &request.Blocks[i])
		if err != nil {
			found.withdrawn = append(found.withdrawn, i)
			continue
		}
		// Before outdated, which whoever stored it has set by then.
		current, matched := k.heldAt.Load() == revision, k.matches(policy)
		if matched != nil || !request.Renew && now.After(k.expires) || slices.ContainsFunc(k.quoted, unreadable) || misleads(k) {
			found.withdrawn, found.matched = append(found.withdrawn, i), append(found.matched, matched...)
			continue
		}
		if !request.Renew && (found.expires.IsZero() || k.expires.Before(found.expires)) {
			found.expires = k.expires
		}
		if !current {
			stale = append(stale, staleBlock{knownBlock: k, index: i})
		}
	}
	if stale == nil {
		return found, nil
	}
	if err := c.refresh(ctx, request.Scope, stale, revision); err != nil {
		return eligibility{}, err
	}
	for _, b := range stale {
		if b.ended || misleads(b.knownBlock) {
			found.withdrawn = append(found.withdrawn, b.index)
		}
	}
	slices.Sort(found.withdrawn)
	return found, nil
}

// staleBlock is one that has not been looked at since the database was last written to.
type staleBlock struct {
	*knownBlock
	index int
	// writesNow is what writes will be, and changed says that it is not so yet.
	writesNow      int64
	changed, ended bool
}

// refresh finds the blocks that have ended or become outdated, with one question about all whose Scopes have changed.
func (c *Core) refresh(ctx context.Context, scopeID string, blocks []staleBlock, revision int64) error {
	references, err := c.references(ctx, scopeID)
	if err != nil {
		return err
	}
	var doubted dependencySet
	for i := range blocks {
		b := &blocks[i]
		if b.writesNow, err = c.writesTo(ctx, b.quoted, revision); err != nil {
			return err
		}
		b.ended = !within(b.quoted, scopeID, references)
		if b.changed = b.writesNow != b.writes.Load(); b.changed {
			doubted.add(b.dependencies)
		}
	}
	lapses, err := c.newLapses(ctx, doubted.list, revision)
	if err != nil {
		return err
	}
	for i := range blocks {
		b := &blocks[i]
		for n := 0; b.changed && len(lapses) > 0 && n < len(b.dependencies); n++ {
			switch lapses[b.dependencies[n].Value()] {
			case artifact.Gone:
				b.ended = true
			case artifact.Outdated:
				b.outdated.Store(true)
			}
		}
		if !b.ended {
			b.writes.Store(b.writesNow)
			b.heldAt.Store(revision)
		}
	}
	return nil
}

// within reports whether each quoted Scope is the given one, or one that it still references.
func within(quoted []string, scopeID string, references []string) bool {
	return !slices.ContainsFunc(quoted, func(id string) bool { return id != scopeID && !slices.Contains(references, id) })
}

// scopeWrites counts the revisions of what a Scope has to recall, at a revision of the database or later.
type scopeWrites struct{ revision, count int64 }

// writesTo returns a number that grows whenever an entry changes in one of the Scopes.
// All conversations share one question to the database for each Scope and revision.
func (c *Core) writesTo(ctx context.Context, scopes []string, revision int64) (sum int64, _ error) {
	for _, id := range scopes {
		stored, _ := c.writes.Load(id)
		writes, known := stored.(scopeWrites)
		if !known || writes.revision < revision {
			cursor, err := c.Artifacts.Cursor(ctx, id)
			if err == nil {
				err = c.db.CatchUp(ctx) // or a block could be chosen from an index that lacks a write which it counts
			}
			if err != nil {
				return 0, err
			}
			writes = scopeWrites{revision, cursor.Memory + cursor.Experience}
			c.writes.Store(id, writes)
		}
		sum += writes.count
	}
	return sum, nil
}

// heldEntries bounds the entries that are remembered as current.
const heldEntries = 1 << 16

// newLapses is lapses that asks about an entry once for each write to its Scope, however many blocks quote it.
func (c *Core) newLapses(ctx context.Context, dependencies []dependency, revision int64) (map[recall.Dependency]artifact.Lapse, error) {
	var doubted []dependency
	var writes []int64
	for _, d := range dependencies {
		now, err := c.writesTo(ctx, []string{d.Value().Scope}, revision)
		if err != nil {
			return nil, err
		}
		if then, seen := c.held.Get(d); !seen || then != now {
			doubted, writes = append(doubted, d), append(writes, now)
		}
	}
	lapses, err := c.lapses(ctx, doubted)
	if err != nil {
		return nil, err
	}
	for i, d := range doubted {
		if _, lapsed := lapses[d.Value()]; !lapsed {
			c.held.Add(d, writes[i])
		}
	}
	return lapses, nil
}

func (c *Core) lapses(ctx context.Context, dependencies []dependency) (map[recall.Dependency]artifact.Lapse, error) {
	values := make([]recall.Dependency, len(dependencies))
	for i, d := range dependencies {
		values[i] = d.Value()
	}
	return c.Artifacts.Lapses(ctx, values)
}

// hold reports whether all that a claim depends on is current, in the Scope or in one that it still references.
func (c *Core) hold(ctx context.Context, scopeID string, sent claim) (bool, error) {
	references, err := c.references(ctx, scopeID)
	if err != nil || !within(sent.scopes(), scopeID, references) {
		return false, err
	}
	lapses, err := c.lapses(ctx, sent.dependencies)
	return err == nil && len(lapses) == 0, err
}
