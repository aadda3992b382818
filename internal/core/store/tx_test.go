package store_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/internal/core/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWritesAreTotallyOrdered(t *testing.T) {
	db, ctx := storetest.Open(t), t.Context()
	before, err := db.Revision(ctx)
	must(t, err)
	const writers = 20
	var group errgroup.Group
	for range writers {
		group.Go(func() error {
			// Two writers that saw the same count would collide on the key.
			return db.Write(ctx, func(tx *store.Tx) error {
				var count int
				if err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM pc_keys`).Scan(&count); err != nil {
					return err
				}
				_, err := tx.Exec(ctx, `INSERT INTO pc_keys VALUES (?, ?)`, count, make([]byte, 32))
				return err
			})
		})
	}
	must(t, group.Wait())
	if after, err := db.Revision(ctx); err != nil || after != before+writers {
		t.Errorf("revision = %d, %v; want %d", after, err, before+writers)
	}
}

func insert(ctx context.Context, tx *store.Tx, version int) error {
	_, err := tx.Exec(ctx, `INSERT INTO pc_keys VALUES (?, ?)`, version, make([]byte, 32))
	return err
}

func versions(t *testing.T, q store.Querier) []int {
	t.Helper()
	all, err := store.All(t.Context(), q, func(rows *sql.Rows, n *int) error { return rows.Scan(n) },
		`SELECT version FROM pc_keys ORDER BY version`)
	must(t, err)
	return all
}

func wantVersions(t *testing.T, q store.Querier, want ...int) {
	t.Helper()
	if got := versions(t, q); !slices.Equal(got, want) {
		t.Errorf("stored %v, want %v", got, want)
	}
}

func TestOnlyACommittedWriteRaisesTheRevision(t *testing.T) {
	db, ctx := storetest.Open(t), t.Context()
	before, _ := db.Revision(ctx)
	err := db.Write(ctx, func(tx *store.Tx) error { return errors.Join(insert(ctx, tx, 1), insert(ctx, tx, 1)) })
	if !store.IsDuplicate(err) {
		t.Errorf("error = %v, want a duplicate", err)
	}
	must(t, db.WriteState(ctx, func(ctx context.Context, tx *store.Tx) error { return insert(ctx, tx, 2) }))
	wantVersions(t, db, 2)
	if after, _ := db.Revision(ctx); after != before {
		t.Errorf("the revision went from %d to %d", before, after)
	}
}

func TestReadSeesOneSnapshot(t *testing.T) {
	db, ctx := storetest.Open(t), t.Context()
	must(t, db.Read(ctx, func(tx *store.Tx) error {
		wantVersions(t, tx)
		must(t, db.Write(ctx, func(tx *store.Tx) error { return insert(ctx, tx, 1) }))
		wantVersions(t, tx)
		return nil
	}))
	wantVersions(t, db, 1)
}

func TestFailureInAGroupUndoesOnlyItself(t *testing.T) {
	db, refused := storetest.Open(t), errors.New("refused")
	var want []int
	var writers sync.WaitGroup
	for i := range 60 {
		var outcome error
		if i%3 == 0 {
			outcome = refused
		} else {
			want = append(want, i)
		}
		writers.Go(func() {
			err := db.WriteState(t.Context(), func(ctx context.Context, tx *store.Tx) error {
				return errors.Join(insert(ctx, tx, i), outcome)
			})
			if !errors.Is(err, outcome) {
				t.Errorf("writer %d: %v, want %v", i, err, outcome)
			}
		})
	}
	writers.Wait()
	wantVersions(t, db, want...)
}

func TestPanicLeavesTheDatabaseWritable(t *testing.T) {
	db, ctx := storetest.Open(t), t.Context()
	func() {
		defer func() { _ = recover() }()
		_ = db.WriteState(ctx, func(ctx context.Context, tx *store.Tx) error { panic(insert(ctx, tx, 1)) })
	}()
	must(t, db.WriteState(ctx, func(ctx context.Context, tx *store.Tx) error { return insert(ctx, tx, 2) }))
	wantVersions(t, db, 2)
}

func TestCachedStatementMayBeNested(t *testing.T) {
	db, ctx := storetest.OpenWith(t, storetest.SQLite(t)), t.Context()
	must(t, db.Write(ctx, func(tx *store.Tx) error {
		must(t, errors.Join(insert(ctx, tx, 1), insert(ctx, tx, 2)))
		outer, err := store.All(ctx, tx, func(rows *sql.Rows, n *int) error {
			wantVersions(t, tx, 1, 2)
			return rows.Scan(n)
		}, `SELECT version FROM pc_keys ORDER BY version`)
		if !slices.Equal(outer, []int{1, 2}) {
			t.Errorf("the outer query read %v", outer)
		}
		return err
	}))
}
