package stages

import (
	"context"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
)

// Anchor extends the chain over the client's own messages, if the call belongs
// to a conversation.
func (c *call) Anchor(ctx context.Context) error {
	if c.id == "" {
		return nil
	}
	for i, message := range c.request.Messages {
		if message.Role == pipeline.Instruction {
			continue
		}
		if digest, counts := c.digest(message.Value); counts {
			c.digests, c.messages = append(c.digests, digest), append(c.messages, i)
		}
	}
	return c.link(ctx, 0)
}

func (c *call) digest(message canonical.Value) (canonical.Digest, bool) {
	c.in.Protocol.Form(&c.form, message)
	return c.form.Sum()
}

// link turns the digests into anchors under a version of the key, 0 being the current one.
func (c *call) link(ctx context.Context, version uint32) error {
	keys, err := c.gateway.keysOf(ctx, version)
	if err != nil {
		return err
	}
	c.keys = keys
	c.chain = canonical.NewChain(keys.Anchor[:], c.settings.Deployment, c.access.Principal, c.access.Scope, c.id)
	c.history = c.history[:0]
	var anchor canonical.Anchor
	for _, digest := range c.digests {
		anchor = c.chain.Next(anchor, digest)
		c.history = append(c.history, anchor)
	}
	return nil
}

// keysOf asks the core once for each version.
func (g *Gateway) keysOf(ctx context.Context, version uint32) (corebridge.Keys, error) {
	remembered, _ := g.keys.Load(version)
	if keys, known := remembered.(corebridge.Keys); known {
		return keys, nil
	}
	keys, err := g.options.Core.Keys(ctx, version)
	if err == nil {
		g.keys.Store(version, keys)
	}
	return keys, err
}
