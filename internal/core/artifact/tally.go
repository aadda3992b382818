package artifact

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/pcgateway/pcgateway/internal/core/store"
)

// tallyInterval bounds what a crash loses, and how far other nodes' statistics lag.
const tallyInterval = 5 * time.Second

// RecallTotals count the calls of prepare.
type RecallTotals struct {
	Preparations           int64 `json:"preparations"`
	ReadyPreparations      int64 `json:"ready_preparations"`
	ComparablePreparations int64 `json:"comparable_preparations"`
	BaselineTokens         int64 `json:"baseline_tokens"`
	RecalledTokens         int64 `json:"recalled_tokens"`
	TokenReduction         int64 `json:"token_reduction"`
}

// Plus adds up what is counted, and derives the rest: every ready block has a baseline.
func (t RecallTotals) Plus(more RecallTotals) RecallTotals {
	t.Preparations += more.Preparations
	t.ReadyPreparations += more.ReadyPreparations
	t.BaselineTokens += more.BaselineTokens
	t.RecalledTokens += more.RecalledTokens
	t.ComparablePreparations, t.TokenReduction = t.ReadyPreparations, t.BaselineTokens-t.RecalledTokens
	return t
}

const secondsInDay = 24 * 60 * 60

type scopeDay struct {
	scopeID string
	day     int64 // Since 1970, in UTC.
}

// Tally counts preparations in memory and stores them in batches. It is safe for concurrent use.
type Tally struct {
	db *store.DB
	// storing makes Flush wait for counts that another call has taken.
	storing sync.Mutex

	mu      sync.Mutex
	pending map[scopeDay]RecallTotals
}

// NewTally returns a Tally. Someone must Run it.
func NewTally(db *store.DB) *Tally { return &Tally{db: db, pending: map[scopeDay]RecallTotals{}} }

// Record counts one preparation. The tokens count only if it was ready.
func (t *Tally) Record(scopeID string, ready bool, baselineTokens, recalledTokens int) {
	one := RecallTotals{Preparations: 1}
	if ready {
		one.ReadyPreparations, one.BaselineTokens, one.RecalledTokens = 1, int64(baselineTokens), int64(recalledTokens)
	}
	t.add(scopeDay{scopeID, time.Now().Unix() / secondsInDay}, one)
}

func (t *Tally) add(key scopeDay, totals RecallTotals) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending[key] = t.pending[key].Plus(totals)
}

// Run stores the counts every few seconds, and once more when ctx ends.
func (t *Tally) Run(ctx context.Context, log *slog.Logger) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(tallyInterval):
		}
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), tallyInterval)
		if err := t.Flush(bounded); err != nil {
			log.WarnContext(ctx, "recall statistics were not stored", "error", err)
		}
		cancel()
	}
}

// Flush stores what has been counted, or keeps it for the next call.
func (t *Tally) Flush(ctx context.Context) error {
	t.storing.Lock()
	defer t.storing.Unlock()
	t.mu.Lock()
	taken := t.pending
	t.pending = map[scopeDay]RecallTotals{}
	t.mu.Unlock()
	if len(taken) == 0 {
		return nil
	}
	err := t.db.Write(ctx, func(tx *store.Tx) error {
		for key, totals := range taken {
			if err := addDay(ctx, tx, key, totals); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, store.ErrUncertain) {
		for key, totals := range taken {
			t.add(key, totals)
		}
	}
	return err
}

func addDay(ctx context.Context, tx *store.Tx, key scopeDay, t RecallTotals) error {
	args := []any{t.Preparations, t.ReadyPreparations, t.BaselineTokens, t.RecalledTokens,
		key.scopeID, time.Unix(key.day*secondsInDay, 0).UTC().Format(time.DateOnly)}
	matched, err := tx.Exec(ctx, `UPDATE pc_recall_days SET preparations = preparations + ?, ready = ready + ?,
		baseline_tokens = baseline_tokens + ?, recalled_tokens = recalled_tokens + ? WHERE scope_id = ? AND utc_day = ?`, args...)
	if err == nil && matched == 0 {
		_, err = tx.Exec(ctx, `INSERT INTO pc_recall_days (preparations, ready, baseline_tokens, recalled_tokens, scope_id, utc_day)
			VALUES (?, ?, ?, ?, ?, ?)`, args...)
	}
	return err
}
