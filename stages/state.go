package stages

import (
	"context"
	"errors"
	"time"

	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// settleWait bounds the last commit of a call that was cut off.
const settleWait = 5 * time.Second

// commit makes one step durable. If the answer is lost, only the step's own
// stamp in the store proves that it happened.
func (c *call) commit(ctx context.Context, change replay.Change) error {
	core := c.gateway.options.Core
	err := core.Commit(ctx, c.caller, c.id, change)
	switch {
	case err == nil:
	case errors.Is(err, replay.ErrConflict), errors.Is(err, replay.ErrTooMany), errors.Is(err, replay.ErrFull):
		return err
	default:
		if stored, loadErr := core.Load(ctx, c.caller, c.id); loadErr != nil || stored.Conversation.Stamp != change.To.Stamp {
			return err
		}
	}
	c.turn.Committed(change)
	c.wrote = true
	return nil
}

// settle records how the call ended and lets the next one in.
func (c *call) settle(ctx context.Context) {
	if c.lock == nil {
		return
	}
	c.lock.ending.Store(true)
	defer c.gateway.locks.release(c.lock)
	if c.turn == nil || !c.wrote && !c.turn.Unstored() || c.turn.Conversation().State == replay.Closed {
		return
	}
	var change replay.Change
	switch now := time.Now(); c.event.Outcome {
	case pipeline.Unknown:
		change = c.turn.Abandon(now)
	case pipeline.Withheld:
		change = c.turn.Withhold(string(c.event.Code), now)
	case pipeline.Released, pipeline.Refused, pipeline.Failed:
		change = c.turn.Finish(now)
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), settleWait)
		defer cancel()
	}
	// A conflict means that a later request has gone on already. After any other
	// failure a row that was written stays open, and reads as Unknown.
	if err := c.commit(ctx, change); err != nil && c.wrote && !errors.Is(err, replay.ErrConflict) {
		c.gateway.options.Logger.Error("the end of a call was not recorded", "request_id", c.requestID(), "error", err)
	}
}
