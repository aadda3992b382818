package store

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// group lets concurrent writers share a transaction, and so one flush to disk.
// The first to arrive leads: it commits all that wait, then hands over.
type group struct {
	mu      sync.Mutex
	waiting []*member
	led     bool
}

type member struct {
	fn   func(context.Context, *Tx) error
	done chan error
}

// errLead tells a waiting member that it leads the next commit.
var errLead = errors.New("lead")

// WriteState runs fn in a durable transaction on the gateway's tables. It does
// not wait for the lock that orders Write, and leaves the revision alone.
//
// On SQLite concurrent calls share a transaction. An error from one makes the
// others run again, so fn should report an expected refusal some other way.
func (db *DB) WriteState(ctx context.Context, fn func(context.Context, *Tx) error) error {
	if db.local == nil {
		return db.transactWrite(ctx, func(tx *Tx) error { return fn(ctx, tx) })
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	g, self := &db.local.group, &member{fn, make(chan error, 1)}
	if !g.join(self) {
		if err := <-self.done; err != errLead { //nolint:errorlint // Never wrapped.
			return err
		}
	}
	// Whoever is about to write gets the chance to share this flush.
	runtime.Gosched()
	db.lead(context.WithoutCancel(ctx), g)
	return <-self.done
}

// ExecState is WriteState for one statement, and returns the rows it matched.
// On a server it takes one round trip instead of three.
func (db *DB) ExecState(ctx context.Context, statement string, args ...any) (matched int64, err error) {
	if db.local != nil {
		err = db.WriteState(ctx, func(ctx context.Context, tx *Tx) (err error) {
			matched, err = tx.Exec(ctx, statement, args...)
			return err
		})
		return matched, err
	}
	err = retry(ctx, func() error {
		conn, err := db.writers.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		matched, err = (&Tx{conn: conn}).Exec(context.WithoutCancel(ctx), statement, args...)
		return commitError(err)
	})
	return matched, err
}

// lead commits for those who wait. A panic fails them all and passes the lead on.
func (db *DB) lead(ctx context.Context, g *group) {
	members := g.take()
	defer g.handOver()
	defer func() {
		for _, m := range members {
			m.done <- ErrUncertain
		}
	}()
	for len(members) > 0 {
		failed := -1
		err := db.transactWrite(ctx, func(tx *Tx) error {
			for i, m := range members {
				if err := m.fn(ctx, tx); err != nil {
					failed = i
					return err
				}
			}
			failed = -1
			return nil
		})
		answered := members
		if failed >= 0 {
			members[0], members[failed] = members[failed], members[0]
			answered = members[:1]
		}
		for _, m := range answered {
			m.done <- err
		}
		members = members[len(answered):]
	}
}

func (g *group) join(m *member) (leads bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = append(g.waiting, m)
	leads, g.led = !g.led, true
	return leads
}

func (g *group) take() []*member {
	g.mu.Lock()
	defer g.mu.Unlock()
	members := g.waiting
	g.waiting = make([]*member, 0, len(members))
	return members
}

func (g *group) handOver() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.led = len(g.waiting) > 0
	if g.led {
		g.waiting[0].done <- errLead
	}
}
