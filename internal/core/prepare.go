package core

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/privacy"
	"github.com/pcgateway/pcgateway/internal/core/recall"
)

// Question asks for the context of one message in one Scope.
type Question struct {
	Scope, Query string
	MaxBytes     int
	// Assembly asks for the Markdown layout, and Conversation for the compact one. With neither it is JSON.
	Assembly     *recall.Assembly
	Conversation *Conversation
	// Known are the texts of entries that the caller has already. A Conversation tells that by its bindings.
	Known []string
}

// Conversation is what a caller who injects context by itself says of its history.
type Conversation struct {
	// Previous is the user's message before this one, and Bindings are those of the blocks that the history has.
	Previous      string
	Bindings      [][]byte
	BriefingBytes int
}

// Context is a prepared text, empty if nothing was relevant, and the binding
// under which it may be replayed until it expires.
type Context struct {
	Content string
	Binding []byte
	Expires time.Time
}

// PrepareFor prepares a context for a caller who injects it by itself. It fails
// with ErrForeign if a binding of the conversation does not open.
func (c *Core) PrepareFor(ctx context.Context, p *access.Principal, question Question, reusable bool) (Context, error) {
	d, err := c.newDraft(ctx, p, question.Scope)
	if err != nil {
		return Context{}, err
	}
	if d.mayEmbed = true; question.Conversation == nil {
		err = d.answer(ctx, question)
	} else {
		err = d.converse(ctx, question)
	}
	if err != nil {
		return Context{}, err
	}
	if d.count(); reusable {
		return d.bind(), nil
	}
	return Context{Content: d.Content}, nil
}

// draft is a context that is being selected, and has not been handed out.
type draft struct {
	core *Core
	holder
	// scopes are the holder's own, and then those that it references.
	scopes []string
	// The selection is made under policy, and no earlier than revision, when each Scope had had so many writes.
	policy   *privacy.Policy
	revision int64
	writes   map[string]int64
	// mayEmbed says that the model can still be asked for queryMeaning.
	mayEmbed     bool
	queryMeaning *recall.Meaning
	// beside is what else a caller has sent, which may show that a word of the query is a password.
	beside string
	// withheldBy names the rule of each text that was left out.
	withheldBy []string

	recall.Block
	origin
}

func (c *Core) newDraft(ctx context.Context, p *access.Principal, scopeID string) (*draft, error) {
	d, unreadable, err := c.readableDraft(ctx, p, scopeID)
	if unreadable != "" {
		return nil, forbidden(p, "may not read "+unreadable+", which this Scope references; add it to its scopes")
	}
	return d, err
}

// readableDraft leaves out the references that p may not read, and names one of them.
func (c *Core) readableDraft(ctx context.Context, p *access.Principal, scopeID string) (d *draft, unreadable string, err error) {
	if err := mayRead(p, scopeID); err != nil {
		return nil, "", err
	}
	d = &draft{core: c, holder: holder{p.ID, scopeID}, policy: c.settings.Load().policy, writes: map[string]int64{}}
	if d.revision, err = c.db.Revision(ctx); err != nil {
		return nil, "", err
	}
	references, err := c.references(ctx, scopeID)
	if err != nil {
		return nil, "", err
	}
	for _, id := range append([]string{scopeID}, references...) {
		if !p.MayRead(id) {
			unreadable = id
			continue
		}
		d.scopes = append(d.scopes, id)
		if d.writes[id], err = c.writesTo(ctx, []string{id}, d.revision); err != nil {
			return nil, "", err
		}
	}
	return d, unreadable, nil
}

// answer selects for a message by itself, in one of the released layouts.
func (d *draft) answer(ctx context.Context, question Question) (err error) {
	d.Prepared, err = d.core.Index.Prepare(ctx, recall.Request{
		Scopes: d.scopes, Query: question.Query, Meaning: d.meaning(ctx, question.Query),
		MaxBytes: question.MaxBytes, Assembly: question.Assembly,
		Skip: func(text string) bool { return slices.Contains(question.Known, text) || d.refuses(text) },
	})
	d.screen()
	return err
}

// converse selects for a caller's own conversation. A change to an entry ends its blocks, as it does any caller's.
func (d *draft) converse(ctx context.Context, question Question) error {
	conversation := question.Conversation
	turn := recall.Turn{
		Message: recall.Read(question.Query, conversation.Previous), Once: true,
		MaxBytes: question.MaxBytes, BriefingBytes: conversation.BriefingBytes,
		Room: recall.Room{Bytes: question.MaxBytes + conversation.BriefingBytes, Entries: d.core.Gateway().Replay.MaxReuseDependencies},
	}
	var all dependencySet
	for _, binding := range conversation.Bindings {
		earlier, err := d.core.bindings.open(d.core.bindings.reuse, d.holder, "", binding)
		if err != nil {
			return ErrForeign
		}
		all.add(earlier.dependencies)
		turn.Carried, turn.Briefed = earlier.appendQuotes(turn.Carried), turn.Briefed || earlier.briefing
	}
	turn.Room.Entries -= len(all.list)
	d.beside = conversation.Previous
	err := d.compose(ctx, turn)
	d.screen()
	return err
}

func (d *draft) compose(ctx context.Context, turn recall.Turn) (err error) {
	turn.Scopes, turn.Skip = d.scopes, d.refuses
	turn.Meaning = func() *recall.Meaning { return d.meaning(ctx, turn.Message.Text()) }
	d.Block, err = d.core.Index.Compose(ctx, turn)
	return err
}

// meaning is nil whenever words alone have to do. What is worth a line in the log has had one.
func (d *draft) meaning(ctx context.Context, text string) *recall.Meaning {
	if d.mayEmbed {
		d.queryMeaning, _ = d.core.meaning(ctx, d.principal, d.scopes, text, d.beside)
		d.mayEmbed = false
	}
	return d.queryMeaning
}

// screen drops a block that could never be sent: a rule can match the wrapper, or what a cut left of an entry.
func (d *draft) screen() {
	if d.refuses(d.Content) {
		d.Block = recall.Block{}
	}
}

func (d *draft) refuses(text string) bool {
	finding, found := privacy.Refusal(d.policy.ScanText(text))
	if found {
		d.withheldBy = append(d.withheldBy, finding.Rule)
	}
	return found
}

func refuses(policy *privacy.Policy, text string) bool {
	_, found := privacy.Refusal(policy.ScanText(text))
	return found
}

func (d *draft) count() {
	d.core.Tally.Record(d.scope, d.Content != "", d.BaselineTokens, d.RecalledTokens)
}

func (d *draft) dependencies() []dependency {
	all := make([]dependency, len(d.Dependencies))
	for i, value := range d.Dependencies {
		all[i] = handleOf(value)
	}
	return all
}

// bind seals a draft, and spares its first check what the selection has just established.
func (d *draft) bind() Context {
	c := d.core
	d.made, d.briefing = time.Now().Truncate(time.Millisecond), d.Briefing
	expires := d.made.Add(c.Gateway().Replay.MaxAge.Duration()).Truncate(time.Millisecond)
	sealed := claim{sha256.Sum256([]byte(d.Content)), expires, d.policy.Revision(), d.dependencies(), d.Uses, d.origin}
	binding := c.bindings.seal(c.bindings.reuse, d.holder, "", sealed)
	k := c.bindings.remember(d.holder, sealed, d.Content, binding)
	var writes int64
	for _, id := range k.quoted {
		writes += d.writes[id]
	}
	k.writes.Store(writes)
	k.heldAt.Store(d.revision)
	k.cleanUnder.Store(new(d.policy.Revision()))
	return Context{d.Content, binding, expires}
}
