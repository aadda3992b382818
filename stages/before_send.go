package stages

import (
	"context"
	"time"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
)

// sendable is a request that the core has just allowed and whose Sending marker
// is durable. Only BeforeSend makes one.
type sendable struct {
	body               []byte
	headers            []pipeline.Header
	notAfter, deadline time.Time
}

// BeforeSend has the core check the final bytes, what rendering took out of the
// original, and every block. It then makes the Sending marker durable.
func (c *call) BeforeSend(ctx context.Context) (sendable, error) {
	decision, err := c.checkRequest(ctx)
	if err == nil && decision.Verdict == corebridge.Block {
		if err = c.mask(decision.Findings); err == nil {
			decision, err = c.checkRequest(ctx)
		}
	}
	if err != nil {
		return sendable{}, err
	}
	if decision.Verdict != corebridge.Allow {
		return sendable{}, c.denial(pipeline.BeforeSend, decision)
	}
	c.report(pipeline.BeforeSend, decision.Findings)
	c.approval = decision.Approval

	now := time.Now()
	deadline := now.Add(c.settings.Limits.UpstreamTimeout)
	if c.turn != nil {
		// The row outlasts the attempt, so that no other node takes it for lost first.
		err = c.commit(ctx, c.turn.Send(c.settings.Node, deadline.Add(settleWait), now))
	}
	if c.giveWay(err) {
		if err = c.renderAgain(ctx); err == nil {
			return c.BeforeSend(ctx)
		}
	}
	if err != nil {
		return sendable{}, err
	}
	if c.outgoing.Bytes != nil {
		c.unrendered.Free(&c.gateway.memory)
	}
	return sendable{c.doc.Source(), c.rendering.Headers, c.approval.ValidUntil, deadline}, nil
}

func (c *call) checkRequest(ctx context.Context) (corebridge.Decision, error) {
	return c.check(ctx, corebridge.BeforeSend, c.doc.Source(), &c.request.Inspection, c.rendering.Headers)
}
