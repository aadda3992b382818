package conversation

import (
	"context"
	"database/sql"
	"time"

	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/replay"
)

const (
	cleanInterval = 10 * time.Second
	// cleanBatch bounds how long cleanup can keep a request from the database.
	cleanBatch = 32
)

// Recover marks as Unknown the calls that a node left open. Call it when that
// node starts, before it serves. SQLite has one node, so there the name does not
// matter: a container gets a new one at each start.
func (s *Store) Recover(ctx context.Context, node string) error {
	open, err := findRows(ctx, s.db, `deployment = ? AND in_flight = 1`, s.options.Deployment)
	if err != nil {
		return err
	}
	for _, r := range open {
		if r.Node != node && s.db.Shared() {
			continue
		}
		if _, err := s.replace(ctx, r.id, r.Conversation, r.Abandon()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) cleanRegularly(ctx context.Context) {
	ticker := time.NewTicker(cleanInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := s.clean(ctx); err != nil && ctx.Err() == nil {
			s.options.Logger.WarnContext(ctx, "cleaning up conversations failed, and will be tried again", "error", err)
		}
	}
}

// clean frees the space of expired conversations. Expiry does not wait for it.
func (s *Store) clean(ctx context.Context) error {
	for now := s.options.Now(); ; {
		due, err := findRows(ctx, s.db, `review_at < ? ORDER BY review_at LIMIT ?`, now.UnixMilli(), cleanBatch)
		if err != nil || len(due) == 0 {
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
	return s.db.WriteState(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, r := range due {
			if err := s.reviewRow(ctx, tx, r, now); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) reviewRow(ctx context.Context, tx *store.Tx, r row, now time.Time) error {
	if end := max(liveUntil(r.Conversation), r.Expires.UnixMilli()); end >= now.UnixMilli() {
		_, err := tx.Exec(ctx, `UPDATE pc_gateway_conversations SET review_at = ? WHERE id = ?`, end, r.id[:])
		return err
	}
	var next replay.Conversation
	if forget := r.Expires.Add(s.options.MaxAge); r.State != replay.Closed && forget.After(now) {
		next = r.Close(forget)
	}
	s.cache.forget(r.id)
	_, err := replaceRow(ctx, tx, r.id, r.Stamp, next)
	return err
}

// KeyVersions returns the versions of the keys that open conversations need.
func KeyVersions(ctx context.Context, db *store.DB, now time.Time) (map[uint32]bool, error) {
	if found, err := db.HasTable(ctx, "pc_gateway_conversations"); !found {
		return nil, err
	}
	open, err := findRows(ctx, db, `live_until >= ?`, now.UnixMilli())
	if err != nil {
		return nil, err
	}
	versions, err := store.All(ctx, db, func(rows *sql.Rows, version *uint32) error { return rows.Scan(version) },
		`SELECT DISTINCT b.key_version FROM pc_gateway_replay_blocks b
		JOIN pc_gateway_conversations c ON c.id = b.conversation WHERE c.live_until >= ?`, now.UnixMilli())
	needed := map[uint32]bool{}
	for _, version := range versions {
		needed[version] = true
	}
	for _, r := range open {
		needed[r.Pin.KeyVersion] = true
	}
	return needed, err
}
