package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// Parse reads the body in one strict pass and resolves its model to a profile.
func (c *call) Parse(context.Context) error {
	if err := c.readBody(); err != nil {
		return err
	}
	if err := c.outline(c.outgoing.Bytes); err != nil {
		return err
	}
	c.event.Stream = c.request.Stream && !c.isCount()

	r := c.settings.route(c.request.Model.Text())
	switch {
	case r == nil:
		return pipeline.Refuse(pipeline.ModelNotFound,
			"No profile has this model as its alias. GET /models lists those you may use; gateway.upstream_profiles adds more.")
	case !mayUse(c.access, r.Alias):
		return pipeline.Refuse(pipeline.Forbidden, "This principal may not use that model. Add its alias to the principal's profiles.")
	case !slices.Contains(r.Protocols, c.wire.Name):
		return pipeline.Refuse(pipeline.ModelNotFound, fmt.Sprintf(
			"The profile %s speaks %s. Call it that way, or add %s to its protocol.", r.Alias, strings.Join(r.Protocols, " and "), c.wire.Name))
	}
	c.route, c.event.Profile, c.event.Partial = r, r.Alias, r.Observe
	if r.MaxInflight > 0 && !c.hold(2, r.inflight, r.MaxInflight) {
		return overCapacity("This profile has as many calls in flight as its max_inflight allows.")
	}
	return c.admitOpaque(&c.request.Inspection, "request", c.requestPath)
}

// outline makes body the one that c.doc and c.request describe.
func (c *call) outline(body []byte) error {
	defer c.gateway.takeTurn(body)()
	if fault, ok := errors.AsType[*canonical.SyntaxError](c.doc.Parse(body)); ok {
		if fault.Duplicate {
			return at(pipeline.Refuse(pipeline.DuplicateKey, "An object repeats a key, which parsers read differently. Send each key once."),
				c.requestPath(fault.Offset))
		}
		return pipeline.Refuse(pipeline.InvalidJSON, "The body must be one JSON value in UTF-8, but has this fault: "+fault.Error()+".")
	}
	if !c.chargeIndex() {
		return c.overBudget(c.doc.IndexBytes())
	}
	if c.doc.Root().Kind() != canonical.Object {
		return pipeline.Refuse(pipeline.InvalidRequest, "The body must be a JSON object.")
	}
	c.request.Reset(c.doc.Root())
	if err := c.in.Protocol.ReadRequest(&c.request); err != nil {
		return foreign(err)
	}
	if c.request.Model.Kind() != canonical.String {
		return pipeline.Refuse(pipeline.InvalidRequest, "The request must name its model as a string.")
	}
	return nil
}

// admitOpaque refuses content that cannot be inspected, unless the profile
// lists its kind.
func (c *call) admitOpaque(content *pipeline.Inspection, side string, path func(offset int) string) error {
	for _, opaque := range content.Opaque {
		if c.route.Unchecked&opaque.Kind == 0 {
			return at(pipeline.Refuse(pipeline.UnsupportedContent, fmt.Sprintf(
				"The %s holds content that cannot be inspected (%s). To let it pass unread, add %[2]s to the profile's unchecked setting (--allow-unchecked).",
				side, opaque.Kind)).Because("content_unsupported"), path(opaque.At))
		}
		c.event.Partial = true
	}
	return nil
}

// isCount reports whether the call only counts tokens.
func (c *call) isCount() bool { return c.in.Path != c.wire.Path }
