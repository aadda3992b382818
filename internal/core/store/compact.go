package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/pcgateway/pcgateway/internal/base/yield"
)

// readerPatience is how long Compact waits for reads of the old pages to end.
const readerPatience = 5 * time.Second

// Compact leaves no trace of overwritten or deleted rows in SQLite's files, by
// rewriting them. Zeroing what is freed would not do: a page keeps stale copies
// of the rows that it has passed to its neighbours. Other writes wait meanwhile.
// On a server it does nothing: its files and logs are its operator's.
func (db *DB) Compact(ctx context.Context) error {
	if db.Shared() {
		return nil
	}
	return db.local.log.paced(ctx, func() error { return db.vacuum(ctx) })
}

func (db *DB) vacuum(ctx context.Context) error {
	// It is the only writer, so the log cannot grow while its readers finish.
	writer, err := db.writers.Conn(ctx)
	if err != nil {
		return err
	}
	defer writer.Close()
	db.local.log.setLarge(true)
	yield.IfDue()
	if _, err := writer.ExecContext(ctx, `VACUUM`); err != nil {
		return db.local.outages.explain(err)
	}
	return emptyLog(ctx, writer)
}

func emptyLog(ctx context.Context, writer *sql.Conn) error {
	for deadline := time.Now().Add(readerPatience); time.Now().Before(deadline); time.Sleep(lockPollInterval) {
		var busy, logged, moved int
		if err := writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &logged, &moved); err != nil || busy == 0 {
			return err
		}
	}
	return errors.New("a long read, such as a backup, keeps the old pages in use")
}
