package core

import (
	"context"
	"errors"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/config"
	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/conversation"
	"github.com/pcgateway/pcgateway/replay"
)

// Load implements corebridge.Core.
func (c *Core) Load(ctx context.Context, caller corebridge.Caller, id string) (replay.Snapshot, error) {
	key, err := c.callersKey(caller, id)
	if err != nil {
		return replay.Snapshot{}, err
	}
	return c.conversations.Load(ctx, key)
}

// Commit implements corebridge.Core.
func (c *Core) Commit(ctx context.Context, caller corebridge.Caller, id string, change replay.Change) error {
	key, err := c.callersKey(caller, id)
	if err != nil {
		return err
	}
	if len(change.Restore) > 0 {
		if change.Restore, err = c.withoutErased(ctx, holder{key.Principal, key.Scope}, change.Restore); err != nil {
			return err
		}
	}
	return c.conversations.Commit(ctx, key, change)
}

func (c *Core) callersKey(caller corebridge.Caller, id string) (replay.Key, error) {
	p, err := c.reader(caller)
	switch {
	case err != nil:
		return replay.Key{}, err
	case c.conversations == nil:
		return replay.Key{}, errors.New("replay is off")
	case id == "" || len(id) > replay.MaxIDBytes:
		return replay.Key{}, errors.New("the conversation id is empty or too long")
	}
	return c.key(p, caller.Scope, id), nil
}

func (c *Core) key(p *access.Principal, scopeID, id string) replay.Key {
	return replay.Key{Deployment: c.deployment, Principal: p.ID, Scope: scopeID, Conversation: id}
}

// Conversation returns one of p's own conversations, or conversation.ErrNotFound.
func (c *Core) Conversation(ctx context.Context, p *access.Principal, scopeID, id string) (replay.Conversation, error) {
	if c.conversations == nil {
		return replay.Conversation{}, conversation.ErrNotFound
	}
	return c.conversations.Get(ctx, c.key(p, scopeID, id))
}

// Forget deletes one of p's own conversations, or returns conversation.ErrNotFound or ErrBusy.
func (c *Core) Forget(ctx context.Context, p *access.Principal, scopeID, id string) error {
	if c.conversations == nil {
		return conversation.ErrNotFound
	}
	return c.conversations.Delete(ctx, c.key(p, scopeID, id))
}

func (c *Core) conversationOptions(cfg *config.Config) conversation.Options {
	limits := cfg.Gateway.Replay
	return conversation.Options{
		Deployment: c.deployment, MaxAge: limits.MaxAge.Duration(), Logger: c.Log, RemoteNodes: cfg.Remote.Listen != "",
		PerPrincipal: conversation.Usage{Conversations: int64(limits.MaxConversationsPerPrincipal), Bytes: limits.MaxBytesPerPrincipal},
		Total:        conversation.Usage{Conversations: int64(limits.MaxConversations), Bytes: limits.MaxTotalBytes},
	}
}
