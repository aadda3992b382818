package store_test

import (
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
