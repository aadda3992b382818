package store_test

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/internal/core/store/storetest"
)

func wantRefusal(t *testing.T, options store.Options, text string) {
	t.Helper()
	db, err := store.Open(t.Context(), options)
	if err == nil {
		must(t, db.Close())
	}
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func connect(t *testing.T, options store.Options) (*store.DB, []store.Migration) {
	t.Helper()
	db, err := store.Connect(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	pending, err := db.Plan(t.Context(), options.Bundles())
	must(t, err)
	return db, pending
}

func TestOlderSchemaStopsTheStartUntilItIsMigrated(t *testing.T) {
	options := storetest.Options(t)
	db, all := connect(t, options)
	must(t, db.Apply(t.Context(), all[:1]))
	wantRefusal(t, options, "pcgateway migrate apply")
	_, pending := connect(t, options)
	if len(pending) != len(all)-1 {
		t.Fatalf("%d of %d migrations are pending after a refused start", len(pending), len(all))
	}
	must(t, db.Apply(t.Context(), pending))
	storetest.OpenWith(t, options)
}

func TestUnknownOrDamagedSchemaStopsTheStart(t *testing.T) {
	for statement, want := range map[string]string{
		`INSERT INTO pc_migrations VALUES ('gateway', 99, 'later', 0)`:  "gateway schema is unknown",
		`UPDATE pc_migrations SET checksum = 'other' WHERE version = 1`: "core schema is unknown",
		`DROP TABLE pc_gateway_replay_blocks`:                           "lacks part of migration gateway/0001",
		`ALTER TABLE pc_gateway_conversations DROP COLUMN block_bytes`:  "lacks part of migration gateway/0001",
	} {
		options := storetest.Options(t)
		db, all := connect(t, options)
		must(t, db.Apply(t.Context(), all))
		_, err := db.ExecState(t.Context(), statement)
		must(t, err)
		wantRefusal(t, options, want)
	}
}

func TestGatewayTablesExistOnlyOnceReplayIsOn(t *testing.T) {
	options := storetest.Options(t)
	for _, options.Replay = range []bool{false, true} {
		db := storetest.OpenWith(t, options)
		if found, err := db.HasTable(t.Context(), "pc_gateway_conversations"); err != nil || found != options.Replay {
			t.Errorf("replay %t: table %t, %v", options.Replay, found, err)
		}
		must(t, db.Close())
	}
}

func TestNodesMayInitialiseADatabaseTogether(t *testing.T) {
	options := storetest.On(t, storetest.Server(t))
	var nodes errgroup.Group
	for range 4 {
		nodes.Go(func() error {
			db, err := store.Open(t.Context(), options)
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	must(t, nodes.Wait())
}

func TestInterruptedMigrationRunsAgain(t *testing.T) {
	options := storetest.Options(t)
	db, all := connect(t, options)
	if db.Apply(t.Context(), append(all, store.Migration{Statements: []string{"NO SQL"}})) == nil {
		t.Fatal("a broken migration passed")
	}
	storetest.OpenWith(t, options)
}
