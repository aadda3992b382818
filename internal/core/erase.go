package core

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/artifact"
	"github.com/pcgateway/pcgateway/internal/core/conversation"
	"github.com/pcgateway/pcgateway/internal/core/fault"
	"github.com/pcgateway/pcgateway/replay"
)

var errTraces = fault.New(http.StatusServiceUnavailable, "erasure_incomplete",
	"the text can no longer be read, but the database may keep traces of it; repeat the request, and see the server's log for the cause")

// Erased tells how far the erasure of an entry has reached.
type Erased struct {
	artifact.Erased
	Blocks int `json:"blocks" doc:"The stored blocks of conversations that were overwritten."`
}

// EraseEntry removes an entry's text from all that is stored. Each call also
// finishes what an earlier one left undone.
func (c *Core) EraseEntry(ctx context.Context, request artifact.EraseRequest) (erased Erased, err error) {
	if erased.Erased, err = c.Artifacts.Erase(ctx, request); err != nil {
		return erased, err
	}
	c.Log.InfoContext(ctx, "erased a memory entry", "request_id", access.RequestID(ctx), "principal", access.FromContext(ctx).ID,
		"scope", request.ScopeID, "entry", erased.EntryID, "copies", len(erased.Copies))
	select {
	case c.erased <- struct{}{}:
	default:
	}
	if erased.Blocks, err = c.redactBlocks(ctx); err == nil {
		err = c.db.Compact(ctx)
	}
	return erased, c.unfinished(ctx, err)
}

// EraseSources removes the content of Sources from all that is stored.
func (c *Core) EraseSources(ctx context.Context, request artifact.EraseSourcesRequest) (artifact.ErasedSources, error) {
	erased, err := c.Artifacts.EraseSources(ctx, request)
	if err != nil {
		return erased, err
	}
	c.Log.InfoContext(ctx, "erased Sources", "request_id", access.RequestID(ctx), "principal", access.FromContext(ctx).ID,
		"scope", request.ScopeID, "sources", len(request.SourceIDs))
	return erased, c.unfinished(ctx, c.db.Compact(ctx))
}

func (c *Core) unfinished(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	c.Log.ErrorContext(ctx, "an erasure has left traces; repeat it", "request_id", access.RequestID(ctx), "error", err)
	return errTraces
}

// redactBlocks overwrites the stored blocks that quote any erased entry.
func (c *Core) redactBlocks(ctx context.Context) (int, error) {
	erased := map[string][]string{}
	return conversation.Redact(ctx, c.db, c.ring, c.conversations, artifact.ErasedText, func(key replay.Key, block replay.Block) (bool, error) {
		theirs := bindings{deployment: key.Deployment}
		sealed, err := theirs.open(c.bindings.reuse, holder{key.Principal, key.Scope}, "", block.Binding)
		if err != nil {
			return true, nil // Nobody can tell what it quotes, and it is never sent again.
		}
		for _, dependency := range sealed.dependencies {
			d := dependency.Value()
			if _, asked := erased[d.Scope]; !asked {
				if erased[d.Scope], err = c.Artifacts.ErasedEntries(ctx, d.Scope); err != nil {
					return false, err
				}
			}
			if slices.Contains(erased[d.Scope], d.ID) {
				return true, nil
			}
		}
		return false, nil
	})
}

// withoutErased overwrites the like among blocks that are to be stored again. They may come from
// the memory of a node that has not heard of the erasure.
func (c *Core) withoutErased(ctx context.Context, h holder, blocks []replay.Block) ([]replay.Block, error) {
	var all dependencySet
	known := c.carried(h, blocks)
	for _, k := range known {
		if k != nil {
			all.add(k.dependencies)
		}
	}
	lapses, err := c.lapses(ctx, all.list)
	if err != nil {
		return nil, err
	}
	blocks = slices.Clone(blocks)
	for i, k := range known {
		if k != nil && slices.ContainsFunc(k.dependencies, func(d dependency) bool { return lapses[d.Value()] == artifact.Gone }) {
			blocks[i].Content = artifact.ErasedText
		}
	}
	return blocks, nil
}

// redactStragglers catches a block that was approved just before an erasure and stored just after it.
func (c *Core) redactStragglers(ctx context.Context) {
	for due := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-c.erased:
			due = time.After(ApprovalLife)
		case <-due:
			count, err := c.redactBlocks(ctx)
			if count > 0 && err == nil {
				err = c.db.Compact(ctx)
			}
			if ctx.Err() == nil {
				_ = c.unfinished(ctx, err)
			}
		}
	}
}
