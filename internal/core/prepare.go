package core

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"
	"unique"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/privacy"
	"github.com/pcgateway/pcgateway/internal/core/recall"
)

var gatewayAssembly = &recall.Assembly{Sections: recall.DefaultSections()}

// Question asks for the context of one message in one Scope.
type Question struct {
	Scope, Query string
	MaxBytes     int
	// Assembly asks for the Markdown layout. Without it the layout is JSON.
	Assembly *recall.Assembly
}

// Context is a prepared text, empty if nothing was relevant, and the binding
// under which it may be replayed until it expires.
type Context struct {
	Content string
	Binding []byte
	Expires time.Time
}

// draft is a context that has been selected but not yet handed out.
type draft struct {
	recall.Prepared
	dependencies []dependency
	// The selection was made under policy, and no earlier than revision.
	policy   *privacy.Policy
	revision int64
}

// Prepare implements corebridge.Core.
func (c *Core) Prepare(ctx context.Context, request corebridge.PrepareRequest) (corebridge.Prepared, error) {
	p, err := c.reader(request.Caller)
	if err != nil {
		return corebridge.Prepared{}, err
	}
	d, err := c.draft(ctx, p, Question{request.Scope, request.Query, request.MaxBytes, gatewayAssembly})
	if err != nil {
		return corebridge.Prepared{}, err
	}
	h, limits := holder{p.ID, request.Scope}, &c.Gateway().Replay
	var repeats bool
	if d.Content != "" {
		var all dependencySet
		all.add(d.dependencies)
		for i := range request.Replayed {
			// A block that does not open stops the request at its check.
			if k, err := c.bindings.block(h, &request.Replayed[i]); err == nil {
				all.add(k.dependencies)
				repeats = repeats || limits.BlockReuse != "off" && k.content == d.Content && slices.Equal(k.dependencies, d.dependencies)
			}
		}
		if repeats && limits.BlockReuse == "active" || len(all.list) > limits.MaxReuseDependencies {
			d = draft{}
		}
	}
	c.count(request.Scope, d)
	if d.Content == "" {
		return corebridge.Prepared{Repeats: repeats}, nil
	}
	return corebridge.Prepared{Content: d.Content, Binding: c.bind(h, d).Binding, Repeats: repeats}, nil
}

// PrepareFor prepares a context for a caller who injects it by itself.
func (c *Core) PrepareFor(ctx context.Context, p *access.Principal, question Question, reusable bool) (Context, error) {
	d, err := c.draft(ctx, p, question)
	if err != nil {
		return Context{}, err
	}
	if c.count(question.Scope, d); reusable {
		return c.bind(holder{p.ID, question.Scope}, d), nil
	}
	return Context{Content: d.Content}, nil
}

func (c *Core) draft(ctx context.Context, p *access.Principal, question Question) (d draft, err error) {
	if err := mayRead(p, question.Scope); err != nil {
		return d, err
	}
	if d.revision, err = c.db.Revision(ctx); err != nil {
		return d, err
	}
	references, err := c.references(ctx, question.Scope)
	if err != nil {
		return d, err
	}
	for _, reference := range references {
		if !p.MayRead(reference) {
			return d, forbidden(p, "may not read "+reference+", which this Scope references; add it to its scopes")
		}
	}
	d.policy = c.settings.Load().policy
	refused := func(text string) bool { return refuses(d.policy, text) }
	request := recall.Request{
		Scopes: append([]string{question.Scope}, references...),
		Query:  question.Query, MaxBytes: question.MaxBytes, Assembly: question.Assembly, Skip: refused,
	}
	if d.Prepared, err = c.Index.Prepare(ctx, request); err != nil {
		return d, err
	}
	// A rule can match the wrapper, or what a cut left of an entry. Such a block could never be sent.
	if refused(d.Content) {
		d.Prepared = recall.Prepared{}
	}
	for _, dependency := range d.Dependencies {
		d.dependencies = append(d.dependencies, unique.Make(dependency))
	}
	return d, nil
}

func refuses(policy *privacy.Policy, text string) bool {
	_, found := privacy.Refusal(policy.ScanText(text))
	return found
}

func (c *Core) count(scopeID string, d draft) {
	c.Tally.Record(scopeID, d.Content != "", d.BaselineTokens, d.RecalledTokens)
}

// bind seals a draft, and spares its first check what the selection has just established.
func (c *Core) bind(h holder, d draft) Context {
	expires := time.Now().Add(c.Gateway().Replay.MaxAge.Duration()).Truncate(time.Millisecond)
	sealed := claim{sha256.Sum256([]byte(d.Content)), expires, d.policy.Revision(), d.dependencies}
	binding := c.bindings.seal(c.bindings.reuse, h, "", sealed)
	k := c.bindings.remember(h, sealed, d.Content, binding)
	k.heldAt.Store(d.revision)
	k.cleanUnder.Store(new(d.policy.Revision()))
	return Context{d.Content, binding, expires}
}
