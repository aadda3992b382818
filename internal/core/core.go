// Package core composes the core: it owns the database and the master keys,
// and is the in-process implementation of corebridge.Core.
package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/config"
	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/artifact"
	"github.com/pcgateway/pcgateway/internal/core/conversation"
	"github.com/pcgateway/pcgateway/internal/core/embedding"
	"github.com/pcgateway/pcgateway/internal/core/extract"
	"github.com/pcgateway/pcgateway/internal/core/journal"
	"github.com/pcgateway/pcgateway/internal/core/keys"
	"github.com/pcgateway/pcgateway/internal/core/ledger"
	"github.com/pcgateway/pcgateway/internal/core/recall"
	"github.com/pcgateway/pcgateway/internal/core/run"
	"github.com/pcgateway/pcgateway/internal/core/scope"
	"github.com/pcgateway/pcgateway/internal/core/signin"
	"github.com/pcgateway/pcgateway/internal/core/store"
)

// Core is an open core. Its exported parts check no permission themselves.
type Core struct {
	Directory *access.Directory
	Members   *signin.Members
	Tokens    *signin.Tokens
	Scopes    *scope.Service
	Artifacts *artifact.Service
	Index     *recall.Index
	Embedding *embedding.Service
	Tally     *artifact.Tally
	Extractor *extract.Extractor
	Runs      *run.Service
	Ledger    *ledger.Ledger
	Journal   *journal.Journal
	Log       *slog.Logger

	db   *store.DB
	ring *keys.Ring
	// conversations is nil if the database has never had their tables.
	conversations    *conversation.Store
	deployment, node string
	firstScope       string

	detectors []corebridge.Detector // the program's own
	settings  atomic.Pointer[settings]
	existing  sync.Map // the ids of Scopes that were seen to exist
	writes    sync.Map // scopeWrites, by Scope
	// held has the count of its Scope's writes at which an entry was last current.
	held     *lru.Cache[dependency, int64]
	bindings *bindings
	draining atomic.Bool
	// leftovers is false if no conversation is stored.
	leftovers atomic.Bool
	// erased wakes redactStragglers.
	erased chan struct{}

	stop       context.CancelFunc
	background sync.WaitGroup
}

var _ corebridge.Core = (*Core)(nil)

// Open opens the core that cfg describes. The first start creates the data
// directory, the database, the keys, a default Scope and the owner's token.
// Calls that this node left open are marked Unknown.
func Open(ctx context.Context, cfg *config.Config, log *slog.Logger, detectors ...corebridge.Detector) (*Core, error) {
	if err := os.MkdirAll(string(cfg.DataDir), 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data directory; name another with --data-dir: %w", err)
	}
	db, err := store.Open(ctx, StoreOptions(cfg))
	if err != nil {
		return nil, err
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	c := &Core{Directory: new(access.Directory), Log: log, db: db, deployment: cfg.Gateway.Deployment, node: cfg.Gateway.Node, stop: stop}
	c.detectors = detectors
	if err := c.open(ctx, cfg); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.background.Go(func() { c.Scopes.Follow(background) })
	c.background.Go(func() { c.followLeftovers(background) })
	c.background.Go(func() { c.Tally.Run(background, log) })
	c.background.Go(func() { c.Journal.Run(background, log) })
	c.background.Go(func() { c.Ledger.Run(background, log) })
	c.background.Go(func() { c.Embedding.Run(background) })
	c.background.Go(func() { c.Extractor.Run(background) })
	c.background.Go(func() { c.redactStragglers(background) })
	return c, nil
}

// StoreOptions names cfg's database.
func StoreOptions(cfg *config.Config) store.Options {
	return store.Options{Kind: cfg.Database.Kind, URL: cfg.Database.URL.Reveal(), DataDir: string(cfg.DataDir), Replay: Replays(cfg)}
}

// Replays reports whether a core with these settings stores conversations.
func Replays(cfg *config.Config) bool { return cfg.Gateway.Enabled && cfg.Gateway.Replay.Enabled }

func (c *Core) open(ctx context.Context, cfg *config.Config) (err error) {
	// Also while replay is off: an erasure must find every stored block.
	if err := c.db.OpenLog(ctx, conversation.Redo); err != nil {
		return err
	}
	source := keys.Source{Text: cfg.Keys.Reveal(), Path: filepath.Join(string(cfg.DataDir), keys.FileName)}
	if c.ring, err = keys.Load(ctx, c.db, source); err != nil {
		return err
	}
	c.bindings = newBindings(c.ring, c.deployment)
	c.held, _ = lru.New[dependency, int64](heldEntries) // It fails only for a size below 1.
	if c.Ledger, err = ledger.Open(ctx, c.db); err != nil {
		return err
	}
	if c.Scopes, err = scope.Open(ctx, c.db, c); err != nil {
		return err
	}
	if c.firstScope, err = c.Scopes.First(ctx); err != nil {
		return err
	}
	c.Directory.Offshoots = c.Scopes.Offshoots()
	c.Members, c.Tokens = signin.NewMembers(c.Log), signin.NewTokens(c.db)
	c.Directory.Consult(c.Members.Authenticate)
	c.Directory.Consult(c.Tokens.Authenticate)
	c.Runs = run.New(c.db, run.Issuers{Directory: c.Directory, Tokens: c.Tokens, Members: c.Members}, c.Scopes, c.config)
	c.Artifacts = artifact.New(c.db, c.Scopes, c)
	c.Artifacts.ReviewRequired = c.ReviewRequired
	c.Index = recall.New(c.Artifacts, c.db.Revision)
	c.Artifacts.OnImport = c.Index.TakeIn
	c.Embedding = embedding.New(c.db, c.Index, c.embeddingModel, c.Log)
	c.Embedding.Admit = c.admitsTo("inference.embedding", func(i *config.Inference) *config.Model { return &i.Embedding })
	c.Journal = journal.New(c.db, c.config)
	c.Tally = artifact.NewTally(c.db)
	c.Extractor = &extract.Extractor{Artifacts: c.Artifacts, Index: c.Index, Log: c.Log, Settings: c.extraction}
	c.Extractor.Admit = c.admitsTo("inference.generation", func(i *config.Inference) *config.Model { return &i.Generation })
	c.erased = make(chan struct{}, 1)
	if err := c.Reload(cfg); err != nil {
		return err
	}
	// What is stored is shown, deleted and cleaned up, whether or not more is added.
	if stored, err := c.db.HasConversations(ctx); err != nil {
		return err
	} else if stored {
		if c.conversations, err = conversation.Open(ctx, c.db, c.ring, c.conversationOptions(cfg)); err != nil {
			return err
		}
	}
	c.lookForLeftovers(ctx)
	return c.Recover(ctx)
}

// Recover marks the calls that this node has open as Unknown. Call it only
// when the gateway that made them is certainly gone.
func (c *Core) Recover(ctx context.Context) error { return c.RecoverNode(ctx, c.node) }

// RecoverNode is Recover for a remote gateway.
func (c *Core) RecoverNode(ctx context.Context, node string) error {
	if c.conversations == nil {
		return nil
	}
	return c.conversations.Recover(ctx, node)
}

// Drain makes readiness fail, and changes nothing else.
func (c *Core) Drain() { c.draining.Store(true) }

// Checks returns the checks that readiness depends on, by name. No provider is among them.
func (c *Core) Checks() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"database": c.db.Ping,
		"lifecycle": func(context.Context) error {
			if c.draining.Load() {
				return errors.New("shutting down")
			}
			return nil
		},
	}
}

// Close stops the background work and closes the database. No call may be running.
func (c *Core) Close() error {
	c.stop()
	c.background.Wait()
	if c.conversations != nil {
		c.conversations.Close()
	}
	return c.db.Close()
}
