package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Redo writes a segment of a Log's records to the tables of db. After a crash
// it is given the same segment again, which must then change nothing.
type Redo func(ctx context.Context, db *DB, records []byte) error

// OpenLog has redo write what an earlier process has left, and starts the log.
// A database that others may share, or one in memory, has none.
func (db *DB) OpenLog(ctx context.Context, redo Redo) error {
	if db.local == nil || db.local.path == "" {
		return nil
	}
	left, err := db.leftSegments()
	if err != nil {
		return err
	}
	l := &Log{redo: redo, outages: &db.local.outages, active: &segment{generation: 1}, spare: &segment{}}
	l.turn = make(chan struct{}, 1)
	for i, s := range []*segment{l.active, l.spare} {
		if err := redo(ctx, db, left[i].records); err != nil {
			_ = l.close()
			return fmt.Errorf("move the turns that %s holds into the database: %w", left[i].path, err)
		}
		// The older must be gone for good before the tables move on from it.
		if s.file, err = os.OpenFile(left[i].path, os.O_CREATE|os.O_TRUNC|os.O_RDWR, 0o600); err == nil {
			err = s.file.Sync()
		}
		if err != nil {
			_ = l.close()
			return l.outages.diskError(err)
		}
	}
	db.local.log = l
	return syncDirectory(filepath.Dir(db.local.path))
}

// Drain writes to the tables all that was logged before the call, and wipes it from the log.
func (db *DB) Drain(ctx context.Context) error {
	l := db.Log()
	if l == nil {
		return nil
	}
	l.awaited.Add(1)
	defer l.awaited.Add(-1)
	return l.drain(ctx, db)
}

// DrainInBackground is Drain for a caller that nobody waits for. db must have a log.
func (db *DB) DrainInBackground(ctx context.Context) error { return db.Log().drain(ctx, db) }

// Rest lets a Redo pause between two steps, unless somebody waits for it.
func (db *DB) Rest() {
	const pause = 2 * time.Millisecond
	if l := db.Log(); l != nil && l.awaited.Load() == 0 {
		time.Sleep(pause)
	}
}

func (l *Log) drain(ctx context.Context, db *DB) error {
	last := l.newest()
	l.draining.Lock()
	defer l.draining.Unlock()
	if err := l.emptySpare(ctx, db); err != nil || l.Drained(last) {
		return err
	}
	if _, err := l.join(nil, true); err != nil {
		return err
	}
	return l.emptySpare(ctx, db)
}

func (l *Log) emptySpare(ctx context.Context, db *DB) (err error) {
	if l.spare.used == 0 {
		return nil
	}
	if !l.Drained(l.sealedAt) {
		if l.buffer, err = l.spare.read(l.buffer); err != nil {
			return err
		}
		if err := l.redo(ctx, db, l.buffer); err != nil {
			return err
		}
		if l.drained.Store(uint64(l.sealedAt)); cap(l.buffer) > keptBytes {
			l.buffer = nil
		}
	}
	if err := l.spare.wipe(); err != nil {
		return l.outages.diskError(err)
	}
	return nil
}

func (l *Log) close() error { return errors.Join(l.active.file.Close(), l.spare.file.Close()) }

// closeLog leaves the files only if it cannot drain them: the next start then does.
func (db *DB) closeLog() (err error) {
	l := db.Log()
	if l == nil {
		return nil
	}
	if db.Drain(context.Background()) == nil {
		err = errors.Join(os.Remove(l.active.file.Name()), os.Remove(l.spare.file.Name()))
	}
	db.local.log = nil
	return errors.Join(err, l.close())
}

// Undrained returns the segments that the tables may lack, the older first. It
// serves a process beside the server, which reads the tables afterwards.
func (db *DB) Undrained() ([][]byte, error) {
	if db.local == nil || db.local.path == "" {
		return nil, nil
	}
	left, err := db.leftSegments()
	return [][]byte{left[0].records, left[1].records}, err
}

type leftSegment struct {
	path string
	frames
}

func (db *DB) leftSegments() (left [2]leftSegment, _ error) {
	for i, suffix := range [...]string{"-turns0", "-turns1"} {
		path := db.local.path + suffix
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return left, err
		}
		left[i] = leftSegment{path, parseFrames(data)}
	}
	if left[0].generation > left[1].generation {
		left[0], left[1] = left[1], left[0]
	}
	return left, nil
}

// Writable fails while it is known that the tables take no write. The log might,
// but a node that cannot drain it should begin no call.
func (db *DB) Writable(ctx context.Context) error {
	if db.local == nil || db.local.outages.lockedSince.Load() == nil && db.local.outages.diskFailed.Load() == nil {
		return nil
	}
	// Only a write can tell that the outage is over.
	return db.Write(ctx, func(*Tx) error { return nil })
}
