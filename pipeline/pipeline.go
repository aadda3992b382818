// Package pipeline is the framework of the gateway: the order of the stages,
// the Exchange that a user's Stage sees, the Protocol that an adapter
// implements, and the Refusal by which either ends a call.
package pipeline

import (
	"context"
	"time"
)

// Slot is a place in the order.
type Slot uint8

// The slots, in the order in which Run fills them.
const (
	Bridge Slot = iota
	Parse
	Anchor
	Classify
	Replay
	Prepare
	Render
	BeforeSend
	Buffer
	BeforeRelease
	Release
)

var slotNames = [...]string{
	"bridge", "parse", "anchor", "classify", "replay", "prepare", "render",
	"before_send", "buffer", "before_release", "release",
}

func (s Slot) String() string { return slotNames[s] }

// Times holds how long each slot took, indexed by Slot.
type Times [len(slotNames)]time.Duration

// Call is the gateway's own stages for one call. The tail is fixed by its
// types: Buffer, which sends, takes what only BeforeSend makes, and Release
// takes what only BeforeRelease makes.
type Call[Sendable, Releasable any] interface {
	Bridge(ctx context.Context) error
	Parse(ctx context.Context) error
	Anchor(ctx context.Context) error
	Classify(ctx context.Context) error
	Replay(ctx context.Context) error
	Prepare(ctx context.Context) error
	Render(ctx context.Context) error
	BeforeSend(ctx context.Context) (Sendable, error)
	Buffer(ctx context.Context, request Sendable) error
	BeforeRelease(ctx context.Context) (Releasable, error)
	Release(ctx context.Context, reply Releasable) error
	// Extend runs the users' stages that go before slot.
	Extend(ctx context.Context, slot Slot) error
}

// Run takes call through the slots and stops at the first error. A user's
// stage is timed with the slot that it precedes.
func Run[Sendable, Releasable any](ctx context.Context, call Call[Sendable, Releasable], times *Times) error {
	var (
		request Sendable
		reply   Releasable
		err     error
		spent   time.Duration
	)
	start := time.Now()
	for slot := Bridge; slot <= Release && err == nil; slot++ {
		switch slot {
		case Bridge:
			err = call.Bridge(ctx)
		case Parse:
			err = call.Parse(ctx)
		case Anchor:
			err = call.Anchor(ctx)
		case Classify:
			err = call.Classify(ctx)
		case Replay:
			err = call.Replay(ctx)
		case Prepare:
			err = call.Prepare(ctx)
		case Render:
			err = call.Render(ctx)
		case BeforeSend:
			if err = call.Extend(ctx, slot); err == nil {
				request, err = call.BeforeSend(ctx)
			}
		case Buffer:
			err = call.Buffer(ctx, request)
		case BeforeRelease:
			if err = call.Extend(ctx, slot); err == nil {
				reply, err = call.BeforeRelease(ctx)
			}
		case Release:
			err = call.Release(ctx, reply)
		}
		elapsed := time.Since(start)
		times[slot], spent = elapsed-spent, elapsed
	}
	return err
}
