package stages

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/pcgateway/pcgateway/canonical"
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
		if i := slices.IndexFunc(decision.Findings, isEnforced); i >= 0 {
			return sendable{}, c.block(pipeline.BeforeSend, decision.Findings[i])
		}
		return sendable{}, errWithdrawn
	}
	c.report(pipeline.BeforeSend, decision.Findings)
	c.approval = decision.Approval

	now := c.now()
	deadline := now.Add(c.settings.Limits.UpstreamTimeout)
	if c.turn != nil {
		// The row outlasts the attempt, so that no other node takes it for lost first.
		if err := c.leaveIfFull(c.commit(ctx, c.turn.Send(c.settings.Node, deadline.Add(settleWait), now))); err != nil {
			return sendable{}, err
		}
	}
	return sendable{c.doc.Source(), c.rendering.Headers, c.approval.ValidUntil, deadline}, nil
}

func (c *call) checkRequest(ctx context.Context) (corebridge.Decision, error) {
	decision, err := c.check(ctx, corebridge.BeforeSend, c.doc.Source(), &c.request.Inspection, c.rendering.Headers)
	if err == nil && decision.Verdict == corebridge.Block && c.touchesBlock(decision.Findings) {
		// The user cannot take a value out of a block.
		return decision, errWithdrawn
	}
	return decision, err
}

// touchesBlock reports whether a rule matches within a block, as it can when
// the policy changed after the blocks were reviewed.
func (c *call) touchesBlock(findings []corebridge.Finding) bool {
	body, done := c.doc.Source(), 0
	for _, block := range c.blocks {
		rendered := appendBlock(nil, block.Content)
		start := bytes.Index(body[done:], rendered)
		if start < 0 {
			continue // a user's stage changed it
		}
		span := canonical.Span{Start: done + start, End: done + start + len(rendered)}
		if slices.ContainsFunc(findings, func(f corebridge.Finding) bool { return isEnforced(f) && !f.InTexts && span.Overlaps(f.Span) }) {
			return true
		}
		done = span.End
	}
	return false
}
