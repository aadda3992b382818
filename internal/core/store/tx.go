package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	sqlitelib "modernc.org/sqlite/lib"

	"github.com/pcgateway/pcgateway/internal/base/yield"
)

// ErrUncertain marks a commit that may or may not have happened.
var ErrUncertain = errors.New("the database did not confirm the commit")

// maxAttempts bounds the runs of a transaction that the database rolls back.
const maxAttempts = 6

// longTransaction is the number of writes after which a transaction gives way to calls.
const longTransaction = 8

// Tx is a transaction. Close each result before the next statement: the MySQL
// protocol allows only one at a time.
type Tx struct {
	conn       *sql.Conn
	statements int
}

// QueryContext runs a query.
func (tx *Tx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return tx.conn.QueryContext(ctx, query, args...)
}

// QueryRowContext runs a query for one row.
func (tx *Tx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return tx.conn.QueryRowContext(ctx, query, args...)
}

// Exec runs a statement and returns how many rows it matched.
func (tx *Tx) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	if tx.statements++; tx.statements > longTransaction {
		yield.IfDue()
	}
	result, err := tx.conn.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Revision is that of the snapshot in Read, and the new one in Write.
func (tx *Tx) Revision(ctx context.Context) (int64, error) { return readRevision(ctx, tx) }

// Read runs fn on one snapshot, and again if the database asks for a retry.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	return transact(ctx, db.readers, fn, db.beginRead...)
}

// Write runs fn in a transaction and raises the revision by one. All calls, by
// all servers, are totally ordered, and fn sees every earlier one. An error
// from fn undoes everything. fn runs again if the database asks for a retry.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	return db.WriteAhead(ctx, fn, func() {})
}

// WriteAhead is Write, and runs committed before Revision tells of it, unless a later write does.
// What readers would have to work out from a large write can so be ready for them.
func (db *DB) WriteAhead(ctx context.Context, fn func(*Tx) error, committed func()) error {
	var revision int64
	err := db.transactWrite(ctx, func(tx *Tx) (err error) {
		// Coming first, this takes the row lock that orders the writers.
		if _, err = tx.Exec(ctx, `UPDATE pc_revision SET revision = revision + 1 WHERE id = 1`); err != nil {
			return err
		}
		if db.local != nil {
			if revision, err = tx.Revision(ctx); err != nil {
				return err
			}
		}
		return fn(tx)
	})
	if err != nil {
		return err
	}
	if db.local != nil {
		defer db.local.advance(revision)
	}
	committed()
	return nil
}

// CatchUp has Revision count every write that can be read. One can be for a while before it returns.
func (db *DB) CatchUp(ctx context.Context) error {
	if db.local == nil {
		return nil
	}
	revision, err := readRevision(ctx, db)
	db.local.advance(revision)
	return err
}

// advance publishes a revision, unless a later writer has overtaken this one.
func (l *local) advance(revision int64) {
	for seen := l.revision.Load(); seen < revision && !l.revision.CompareAndSwap(seen, revision); {
		seen = l.revision.Load()
	}
}

func (db *DB) transactWrite(ctx context.Context, fn func(*Tx) error) error {
	return db.writing(ctx, func() error {
		return transact(ctx, db.writers, func(tx *Tx) error {
			err := fn(tx)
			db.Log().setLarge(tx.statements > longTransaction)
			return err
		}, db.beginWrite)
	})
}

// writing runs what needs the writers' connections.
func (db *DB) writing(ctx context.Context, attempt func() error) error {
	if db.local == nil {
		return attempt()
	}
	return db.local.log.paced(ctx, func() error { return db.local.outages.write(ctx, attempt) })
}

func transact(ctx context.Context, pool *sql.DB, fn func(*Tx) error, begin ...string) error {
	return retry(ctx, func() error { return transactOnce(ctx, pool, fn, begin) })
}

func retry(ctx context.Context, run func() error) error {
	for attempt := 1; ; attempt++ {
		err := run()
		if err == nil || attempt == maxAttempts || !retryable(err) {
			return err
		}
		select {
		case <-time.After(rand.N(time.Millisecond << attempt)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// transactOnce says BEGIN and COMMIT itself, because sql.Tx costs a goroutine
// for the transaction and another for each query in it.
func transactOnce(ctx context.Context, pool *sql.DB, fn func(*Tx) error, begin []string) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	// Once fn has succeeded, a caller who leaves must not make the outcome unknown.
	finish := context.WithoutCancel(ctx)
	ended := false
	defer func() {
		if !ended {
			if _, err := conn.ExecContext(finish, "ROLLBACK"); err != nil {
				// Its state is unknown, so it must not go back to the pool.
				_ = conn.Raw(func(any) error { return driver.ErrBadConn })
			}
		}
		_ = conn.Close()
	}()
	for _, statement := range begin {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			ended = primaryCode(err) == sqlitelib.SQLITE_BUSY // it never began
			return err
		}
	}
	if err := fn(&Tx{conn: conn}); err != nil {
		return err
	}
	_, err = conn.ExecContext(finish, "COMMIT")
	ended = err == nil
	return commitError(err)
}

func commitError(err error) error {
	if err == nil || rolledBack(err) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}
