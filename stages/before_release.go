package stages

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// releasable is a reply that the core has just allowed and whose anchor is
// durable. Only BeforeRelease makes one.
type releasable struct {
	status  int
	headers []pipeline.Header
	body    []byte
}

// BeforeRelease has the core check the raw and the assembled reply. It then
// makes the release durable, with the anchors by which the reply will return.
func (c *call) BeforeRelease(ctx context.Context) (releasable, error) {
	if err := c.screenStatus(); err != nil {
		return releasable{}, err
	}
	defer c.gateway.takeTurn(c.body.Bytes)()
	// Delivery can be slow, and needs neither the index nor the joined texts.
	defer c.texts.reset()
	defer c.reply.Reset(nil)
	if err := c.readReply(); err != nil {
		return releasable{}, c.reportRelayed(ctx, err)
	}
	validUntil, err := c.checkReply(ctx)
	if err != nil {
		return releasable{}, err
	}
	if failure := c.reply.Failure; failure != nil && c.succeeded() {
		c.event.Outcome = pipeline.Failed
		return releasable{}, failure
	}
	if c.turn != nil && c.succeeded() {
		if err = c.authorize(ctx); err == nil && time.Now().After(validUntil) {
			// The store took longer than the approval lasts, and the reply is paid for.
			_, err = c.checkReply(ctx)
		}
		if err != nil {
			return releasable{}, err
		}
	}
	return releasable{c.status, c.passedBack.list, c.body.Bytes}, nil
}

// screenStatus refuses the replies that concern the deployment, not the client.
func (c *call) screenStatus() error {
	switch {
	case c.status == http.StatusUnauthorized, c.status == http.StatusForbidden:
		return pipeline.Refuse(pipeline.UpstreamAuth, fmt.Sprintf(
			"The provider refused the gateway's own key (status %d). The operator must correct the profile's credential_ref.", c.status))
	case !c.succeeded() && c.status < http.StatusBadRequest:
		return pipeline.Refuse(pipeline.UpstreamError, fmt.Sprintf(
			"The provider answered with a redirect (status %d), which is never followed. The operator must correct the profile's base_url.", c.status)).
			Because("redirect")
	case c.succeeded() && c.begun && !c.streamed:
		return pipeline.Refuse(pipeline.UpstreamError, "The provider did not stream its reply as asked. Call it without streaming.")
	default:
		return nil
	}
}

// readReply has the adapter assemble the reply and vouch that it is whole.
func (c *call) readReply() error {
	r := &c.reply
	r.Reset(c.body.Bytes)
	if c.isCount() || !c.succeeded() && !c.streamed {
		return nil
	}
	r.Stream, r.WantHistory = c.streamed, c.turn != nil
	err := c.in.Protocol.ReadReply(r)
	if !c.succeeded() {
		// An error need not be whole, but its deltas are joined, and none of it passes unread.
		r.Opaque = r.Opaque[:0]
		return nil
	}
	c.event.Usage = r.Usage
	switch refusal, refused := errors.AsType[*pipeline.Refusal](err); {
	case refused:
		if refusal.Reason == "response_incomplete" {
			c.event.Outcome = pipeline.Unknown
		}
		return new(*refusal).In(canonical.Value{})
	case err != nil:
		return errInternal
	case c.route.Observe:
		return nil
	default:
		return c.admitOpaque(&r.Inspection, "reply", func(offset int) string { return c.replyPaths()(offset) })
	}
}

// reportRelayed checks what the client has had of a stream that ended in fault.
func (c *call) reportRelayed(ctx context.Context, fault error) error {
	if !c.relayed {
		return fault
	}
	_, _ = c.checkReply(ctx) // for a relayed reply it only logs
	if refusal, ok := errors.AsType[*pipeline.Refusal](fault); ok && refusal.Code == pipeline.UpstreamError {
		return pipeline.Refuse(refusal.Code, "The provider's reply ended before it was complete, and was not asked for again.").Because(refusal.Reason)
	}
	return fault
}

func (c *call) checkReply(ctx context.Context) (validUntil time.Time, err error) {
	decision, err := c.check(ctx, corebridge.BeforeRelease, c.body.Bytes, &c.reply.Inspection, c.passedBack.list)
	switch {
	case err != nil && c.relayed:
		c.gateway.options.Logger.Error("a relayed reply could not be checked", "request_id", c.requestID(), "error", err)
		return time.Now().Add(c.settings.Limits.ClientTimeout), nil
	case err != nil:
		return validUntil, err
	case decision.Verdict == corebridge.Allow:
		c.report(pipeline.BeforeRelease, decision.Findings)
		return decision.Approval.ValidUntil, nil
	case c.route.Observe:
		c.report(pipeline.BeforeRelease, decision.Findings)
		return time.Now().Add(c.settings.Limits.ClientTimeout), nil
	default:
		return validUntil, c.denial(pipeline.BeforeRelease, decision)
	}
}

func (c *call) authorize(ctx context.Context) error {
	var doc canonical.Document
	replies := make([]replay.Point, len(c.reply.History))
	for i, messages := range c.reply.History {
		if doc.Parse(messages) != nil {
			return errInternal
		}
		end := c.history.End()
		for message := range doc.Root().Elements() {
			if digest, counts := c.digest(message); counts {
				end = replay.Point{Count: end.Count + 1, Anchor: c.chain.Next(end.Anchor, digest)}
			}
		}
		replies[i] = end
	}
	now := time.Now()
	if err := c.commit(ctx, c.turn.Authorize(replies, now.Add(c.settings.Limits.ClientTimeout+settleWait), now)); err != nil {
		c.event.Outcome = pipeline.Unknown
		return err
	}
	return nil
}
