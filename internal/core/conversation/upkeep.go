package conversation

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/replay"
)

const (
	// The log is looked at often, and drained once it has drainBytes or after drainDelay: the
	// flushes of a drain slow those of the calls, and a long one keeps other writers waiting.
	drainInterval, drainDelay = 200 * time.Millisecond, time.Second
	drainBytes                = 1 << 20

	cleanInterval = 10 * time.Second
	// Cleanup finds cleanBatch rows at a time, and its cleaners share their flushes.
	cleanBatch, cleaners = 256, 4
)

// Recover marks as Unknown the calls that a node left open. Call it when that
// node starts, before it serves. Where SQLite has one node, the name does not
// matter: a container gets a new one at each start.
func (s *Store) Recover(ctx context.Context, node string) error {
	if err := s.db.Drain(ctx); err != nil {
		return err
	}
	open, err := findKeys(ctx, s.db, `deployment = ? AND in_flight = 1`, s.options.Deployment)
	if err != nil {
		return err
	}
	for _, key := range open {
		c, err := s.keeper.row(ctx, idOf(key))
		if err == nil && c.InFlight() && (c.Node == node || !s.db.Shared() && !s.options.RemoteNodes) {
			change := replay.Change{From: c.Stamp, To: c.Abandon()}
			change.To.Stamp = c.Stamp.Next()
			err = s.Commit(ctx, key, change)
		}
		if err != nil && !errors.Is(err, replay.ErrConflict) {
			return err
		}
	}
	return nil
}

// regularly runs job until ctx ends, and logs the first of each run of failures.
func (s *Store) regularly(ctx context.Context, interval time.Duration, name string, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := job(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.options.Logger.WarnContext(ctx, name+" failed, and will be tried again", "error", err)
		}
		failing = err != nil
	}
}

// drainWhenDue returns the job that moves the log into the tables.
func (s *Store) drainWhenDue() func(context.Context) error {
	last := time.Now()
	return func(ctx context.Context) error {
		began := time.Now()
		if s.db.Log().Size() < drainBytes && began.Sub(last) < drainDelay-drainInterval/2 {
			return nil
		}
		err := s.db.DrainInBackground(ctx)
		if last = began; err != nil {
			last = time.Time{}
		}
		return err
	}
}

// clean frees the space of expired conversations. Expiry does not wait for it.
func (s *Store) clean(ctx context.Context) error {
	for now := s.options.Now(); ; {
		if err := s.db.Drain(ctx); err != nil {
			return err
		}
		due, err := findRows(ctx, s.db, `review_at < ? ORDER BY review_at LIMIT ?`, now.UnixMilli(), cleanBatch)
		if err != nil {
			return err
		}
		if err := s.review(ctx, due, now); err != nil || len(due) < cleanBatch {
			return err
		}
	}
}

// review closes, removes or puts off each row, unless it has changed since it
// was read.
func (s *Store) review(ctx context.Context, due []row, now time.Time) error {
	var reviews errgroup.Group
	reviews.SetLimit(cleaners)
	for _, r := range due {
		reviews.Go(func() error { return s.reviewRow(ctx, r, now) })
	}
	return reviews.Wait()
}

func (s *Store) reviewRow(ctx context.Context, r row, now time.Time) error {
	if end := max(liveUntil(&r.Conversation), r.Expires.UnixMilli()); end >= now.UnixMilli() {
		_, err := s.db.ExecState(ctx, `UPDATE pc_gateway_conversations SET review_at = ? WHERE id = ?`, end, r.id[:])
		return err
	}
	var next replay.Conversation
	if forget := r.Expires.Add(s.options.MaxAge); r.State != replay.Closed && forget.After(now) {
		next = r.Close(forget)
	}
	_, err := s.replace(ctx, r.id, r.Stamp, next)
	return err
}

// KeyVersions returns the versions of the keys that open conversations need.
func KeyVersions(ctx context.Context, db *store.DB, now time.Time) (map[uint32]bool, error) {
	if found, err := db.HasTable(ctx, "pc_gateway_conversations"); !found {
		return nil, err
	}
	// The log comes first: what leaves it meanwhile is then found in the tables.
	needed, ended, err := loggedKeyVersions(db, now)
	if err != nil {
		return nil, err
	}
	open, err := findRows(ctx, db, `live_until >= ?`, now.UnixMilli())
	if err != nil {
		return nil, err
	}
	for _, r := range open {
		if !ended[r.id] {
			needed[r.Pin.KeyVersion] = true
		}
	}
	_, err = store.All(ctx, db, func(rows *sql.Rows, _ *struct{}) error {
		var id rowID
		var version uint32
		var until int64
		err := rows.Scan(&id, &version, &until)
		// The log may have renewed a conversation that has expired in the tables.
		if over, logged := ended[id]; !over && (logged || until >= now.UnixMilli()) {
			needed[version] = true
		}
		return err
	}, `SELECT DISTINCT b.conversation, b.key_version, c.live_until FROM pc_gateway_replay_blocks b
		JOIN pc_gateway_conversations c ON c.id = b.conversation`)
	return needed, err
}

// loggedKeyVersions also tells of each logged conversation whether it has ended, though the tables may not say so yet.
func loggedKeyVersions(db *store.DB, now time.Time) (needed map[uint32]bool, ended map[rowID]bool, _ error) {
	segments, err := db.Undrained()
	if err != nil {
		return nil, nil, err
	}
	writes, err := decodeSegment(slices.Concat(segments...))
	needed, ended = map[uint32]bool{}, map[rowID]bool{}
	for _, w := range writes {
		if ended[w.id] = liveUntil(&w.to) < now.UnixMilli(); ended[w.id] {
			continue
		}
		needed[w.to.Pin.KeyVersion] = true
		for _, b := range w.puts {
			needed[b.keyVersion] = true
		}
	}
	return needed, ended, err
}
