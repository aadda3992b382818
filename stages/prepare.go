package stages

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/replay"
)

// Prepare asks the core for context, once for each new user message, and stores
// the answer before anything is sent. An empty answer is stored too.
func (c *call) Prepare(ctx context.Context) error {
	if c.turn == nil || c.question < 0 || slices.ContainsFunc(c.turn.Blocks, func(b replay.Placed) bool { return b.Index >= c.question }) {
		return nil
	}
	empty := replay.Block{Anchor: c.history[c.question]}
	block, err := c.recall(ctx, empty)
	if err != nil {
		return err
	}
	if err = c.commit(ctx, c.turn.Prepare(block, time.Now())); errors.Is(err, replay.ErrFull) {
		block = empty
		err = c.commit(ctx, c.turn.Prepare(block, time.Now()))
	}
	if err != nil {
		return c.leaveIfFull(err)
	}
	if block.Content != "" {
		c.blocks, c.places = append(c.blocks, block), append(c.places, c.question)
	}
	return nil
}

// recall fills block, unless that would pass a cap or the token budget.
func (c *call) recall(ctx context.Context, block replay.Block) (replay.Block, error) {
	limits := &c.settings.Limits
	if len(c.blocks) >= limits.ContextBlocks {
		return block, nil
	}
	prepared, err := c.gateway.options.Core.Prepare(ctx, corebridge.PrepareRequest{
		Caller: c.caller, Query: c.query(), MaxBytes: limits.BlockBytes, Replayed: c.blocks,
	})
	if err != nil {
		return block, err
	}
	c.event.Recalled, c.event.Repeated = true, prepared.Repeats

	size := len(prepared.Content)
	for _, replayed := range c.blocks {
		size += len(replayed.Content)
	}
	if size <= limits.ContextBytes && c.fitsWindow(prepared.Content) {
		block.Content, block.Binding = prepared.Content, prepared.Binding
	}
	return block, nil
}

// query returns what the user wrote in the new message.
func (c *call) query() string {
	var texts []string
	for _, part := range c.textsOf(c.messages[c.question]) {
		if c.isQuestion(part.Value) {
			texts = append(texts, string(part.Value.Text()))
		}
	}
	return strings.Join(texts, "\n")
}
