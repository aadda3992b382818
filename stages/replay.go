package stages

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// Replay takes the conversation's lock, finds out whether the request continues
// it, and loads the blocks that are still eligible.
func (c *call) Replay(ctx context.Context) error {
	if c.id == "" {
		return nil
	}
	c.event.Enhanced = true
	if c.auxiliary {
		return c.replayBeside(ctx)
	}
	mine := &lock{
		key:     lockKey{c.access.Principal, c.access.Scope, c.id},
		profile: c.route.Alias, request: c.history.End(), done: make(chan struct{}),
	}
	if err := c.gateway.locks.acquire(ctx, mine, c.session); err != nil {
		return err
	}
	c.lock = mine
	if err := c.admit(ctx); err != nil {
		return err
	}
	if err := c.checkPairing(); err != nil {
		return err
	}

	withdrawn, err := c.review(ctx, c.turn.Blocks)
	if err != nil {
		return err
	}
	if len(withdrawn) > 0 {
		if !c.session {
			return c.closeConversation(ctx)
		}
		c.turn.Withdraw(withdrawn)
	}
	if c.event.LostBlocks = c.turn.Lost; c.turn.Lost > 0 {
		c.gateway.options.Logger.Warn("a new epoch lost blocks", "request_id", c.requestID(),
			"principal", c.access.Principal, "blocks", c.turn.Lost, "signed_content", len(c.request.Signed) > 0)
	}
	return nil
}

// load reads the conversation and makes the anchors under the key that it pins.
func (c *call) load(ctx context.Context) (replay.Snapshot, error) {
	stored, err := c.gateway.options.Core.Load(ctx, c.caller, c.id)
	row := stored.Conversation
	if err != nil || !row.Exists() || row.Pin.KeyVersion == c.keys.Version || row.At(time.Now()).State == replay.Closed {
		return stored, err
	}
	if err = c.link(ctx, row.Pin.KeyVersion); errors.Is(err, corebridge.ErrKeyNotFound) {
		stored.Conversation, err = row.Close(row.Expires), nil
	}
	return stored, err
}

func (c *call) admit(ctx context.Context) error {
	stored, err := c.loadSettled(ctx)
	if err != nil {
		return err
	}
	arrival := replay.Arrival{History: c.history, Pin: c.pin(), Session: c.session}
	if c.turn, err = replay.Admit(stored, arrival, c.settings.Rules, time.Now()); errors.Is(err, replay.ErrWithheld) {
		return withheldAgain(pipeline.Code(stored.Conversation.Refusal))
	}
	return err
}

// loadSettled is load, once the end of the last call has been recorded.
func (c *call) loadSettled(ctx context.Context) (replay.Snapshot, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		stored, err := c.load(ctx)
		switch row := stored.Conversation; {
		case err == nil && row.InFlight() && row.Node == c.settings.Node:
			// This call holds the lock, so that attempt has ended without being recorded.
			stored.Conversation = row.Abandon()
			stored.Conversation.Stamp = row.Stamp.Next()
			return stored, c.gateway.options.Core.Commit(ctx, c.caller, c.id, replay.Change{From: row.Stamp, To: stored.Conversation})
		case err == nil && row.At(time.Now()).State == replay.ReleaseAuthorized && pause < time.Second:
			// Another node is about to record that it has delivered.
			time.Sleep(pause)
		default:
			return stored, err
		}
	}
}

func (c *call) pin() replay.Pin {
	model := c.route.Model
	if model == "" {
		model = string(c.request.Model.Text())
	}
	target := fnv.New64a()
	_, _ = fmt.Fprintf(target, "%s\x00%d\x00%s\x00%s", c.wire.Name, c.wire.Version, c.route.Endpoint, model)
	return replay.Pin{Profile: c.route.Alias, Target: target.Sum64(), KeyVersion: c.keys.Version}
}

// checkPairing requires each tool result that the request adds to a settled
// history to answer an open call.
func (c *call) checkPairing() error {
	links, settled := c.request.Links, c.turn.Settled()
	if c.session || settled == 0 || len(links) == 0 || links[len(links)-1].Message <= c.messages[settled-1] {
		return nil
	}
	open := map[string]int{}
	for _, link := range links {
		id := string(link.Value.Text())
		switch {
		case !link.Result:
			open[id]++
		case open[id] > 0:
			open[id]--
		case link.Message > c.messages[settled-1]:
			return pipeline.Refuse(pipeline.HistoryConflict,
				"A tool result answers no open call of this conversation. Give it the id of the model's call.").
				In(c.request.Messages[link.Message].Value)
		}
	}
	return nil
}

// review keeps the eligible blocks with content for rendering, and returns the
// anchors of the others.
func (c *call) review(ctx context.Context, placed []replay.Placed) (withdrawn []canonical.Anchor, err error) {
	for _, block := range placed {
		if block.Content != "" {
			c.blocks, c.places = append(c.blocks, block.Block), append(c.places, block.Index)
		}
	}
	if len(c.blocks) == 0 {
		return nil, nil
	}
	indices, err := c.gateway.options.Core.Review(ctx, corebridge.ReviewRequest{Caller: c.caller, Blocks: c.blocks, Renew: c.session})
	if err != nil {
		return nil, err
	}
	for _, i := range indices {
		withdrawn = append(withdrawn, c.blocks[i].Anchor)
		c.blocks[i].Content = ""
	}
	kept := 0
	for i, block := range c.blocks {
		if block.Content != "" {
			c.blocks[kept], c.places[kept] = block, c.places[i]
			kept++
		}
	}
	clear(c.blocks[kept:])
	c.blocks, c.places = c.blocks[:kept], c.places[:kept]
	return withdrawn, nil
}

func (c *call) closeConversation(ctx context.Context) error {
	if err := c.commit(ctx, c.turn.Close(time.Now())); err != nil {
		return err
	}
	return errWithdrawn
}
