package stages

import (
	"context"
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// replayBeside gives an auxiliary request the blocks of its history, and takes
// no lock.
func (c *call) replayBeside(ctx context.Context) error {
	stored, err := c.load(ctx)
	if err == nil {
		err = c.refuseRepeat()
	}
	if err != nil || stored.Conversation.At(time.Now()).State == replay.Closed {
		return err
	}
	placed, _ := c.history.Place(stored.Blocks)
	_, err = c.review(ctx, placed)
	return err
}

// losses holds the auxiliary requests that may have been paid for and gave no
// answer, since they leave nothing in the store. A later one may take the slot.
type losses [1 << 12]atomic.Pointer[loss]

type loss struct {
	profile string
	request replay.Point
	// withheld is the code of the reply's refusal, or empty if the outcome is unknown.
	withheld pipeline.Code
	until    time.Time
}

// lossSlot returns nil for a call that is free, or has no anchor to be known by.
func (c *call) lossSlot() *atomic.Pointer[loss] {
	if !c.auxiliary || c.isCount() || len(c.history) == 0 {
		return nil
	}
	anchor := c.history.End().Anchor
	return &c.gateway.losses[int(binary.LittleEndian.Uint16(anchor[:]))%len(c.gateway.losses)]
}

// noteLoss remembers an auxiliary call that an agent's retry would pay for again.
func (c *call) noteLoss() {
	slot, outcome := c.lossSlot(), c.event.Outcome
	if slot == nil || outcome != pipeline.Withheld && outcome != pipeline.Unknown {
		return
	}
	lost := &loss{profile: c.route.Alias, request: c.history.End(), until: time.Now().Add(replay.RefusalMemory)}
	if outcome == pipeline.Withheld {
		lost.withheld = c.event.Code
	}
	slot.Store(lost)
}

func (c *call) refuseRepeat() error {
	slot := c.lossSlot()
	if slot == nil {
		return nil
	}
	switch lost := slot.Load(); {
	case lost == nil, lost.request != c.history.End(), lost.profile != c.route.Alias, time.Now().After(lost.until):
		return nil
	case lost.withheld != "":
		return withheldAgain(lost.withheld)
	case c.settings.Rules.ResendUnknown:
		return nil
	default:
		return replay.ErrUnknown
	}
}
