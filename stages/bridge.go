package stages

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// Bridge asks the core who calls and in which Scope, and admits the call. It
// reads only headers, so a stranger costs no more than that.
func (c *call) Bridge(ctx context.Context) error {
	if err := c.identify(); err != nil {
		return err
	}
	core := c.gateway.options.Core
	access, err := core.Access(ctx, corebridge.AccessRequest{Caller: c.caller, NeedsScope: c.id != ""})
	if c.session && errors.Is(err, corebridge.ErrScopeRequired) {
		// An agent cannot leave its header out, so this is its way to ask for checks alone.
		c.id = ""
		access, err = core.Access(ctx, corebridge.AccessRequest{Caller: c.caller})
	}
	if err != nil {
		return err
	}
	c.access, c.caller.Scope, c.event.Principal = access, access.Scope, access.Principal

	g := c.gateway
	if !c.hold(0, &g.inflight, c.settings.Limits.Inflight) {
		return overCapacity("The gateway has as many calls in flight as gateway.limits.max_inflight allows.")
	}
	if g.draining.Load() {
		return pipeline.Refuse(pipeline.CoreUnavailable, "This node is shutting down and sent nothing. Try again.").Because("draining")
	}
	if access.MaxInflight > 0 && !c.hold(1, gaugeOf(&g.principals, access.Principal), access.MaxInflight) {
		return overCapacity("This principal has as many calls in flight as its max_inflight allows.")
	}
	return nil
}

// identify reads the credential, the Scope and the conversation from the headers.
func (c *call) identify() (err error) {
	headers := c.in.Headers
	c.caller.Token = token(headers)
	c.event.TraceID, _ = traceID(header(headers, traceHeader))
	var session string
	if c.agent, session = recognise(c.settings.Agents, headers); c.agent != nil {
		c.event.Agent = c.agent.Name
	}
	if c.caller.Scope, err = soleHeader(headers, scopeHeader); err != nil || !c.settings.Enhance {
		return err
	}
	if c.id, err = soleHeader(headers, conversationHeader); err != nil {
		return err
	}
	if c.id == "" {
		c.id, c.session = session, session != ""
	}
	if len(c.id) > replay.MaxIDBytes || !utf8.ValidString(c.id) || strings.ContainsFunc(c.id, unicode.IsControl) {
		return pipeline.Refuse(pipeline.InvalidRequest,
			fmt.Sprintf("A conversation id must be printable UTF-8 of at most %d bytes.", replay.MaxIDBytes))
	}
	return nil
}
