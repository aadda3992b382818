package store

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxLogBytes bounds what waits for the tables, and so the memory that stands in for them.
const maxLogBytes = 256 << 20

var errLogFull = errors.New("the database has fallen 256 MiB behind its log of turns")

// Log makes records durable ahead of a SQLite file's tables, with one write and
// one flush for all that arrive together. It never waits for SQLite's lock, so
// no import, checkpoint or compaction holds it up. Drain moves them on.
//
// Records are not delimited: a reader gets them one after the other.
type Log struct {
	redo    Redo
	outages *outages

	mu sync.Mutex
	// next collects the records of the next flush, and noted those that ride along.
	next  *batch
	noted []byte
	last  Serial

	// writing is held by whoever writes to active.
	writing sync.Mutex
	active  *segment
	frame   []byte
	// size is that of active, for those who do not write.
	size atomic.Int64

	// draining is held by whoever empties spare, whose last record is sealedAt.
	draining sync.Mutex
	spare    *segment
	sealedAt Serial
	buffer   []byte
	drained  atomic.Uint64
	// awaited counts the callers of Drain.
	awaited atomic.Int32

	pace
}

// Serial counts the records of a Log since it was opened.
type Serial uint64

// batch is one flush. Whoever opens it writes it.
type batch struct {
	records [][]byte
	// seals has the segments change places after it.
	seals bool
	done  chan struct{}
	err   error
}

// Log returns the log that OpenLog has started, or nil.
func (db *DB) Log() *Log {
	if db.local == nil {
		return nil
	}
	return db.local.log
}

// Append returns once record is durable. After an error only a crash can bring it to light.
func (l *Log) Append(record []byte) (Serial, error) { return l.join(record, false) }

// Note appends a record that outlives the process at once, or with the flush
// that is about to start, and a power cut only after the next flush.
func (l *Log) Note(record []byte) Serial {
	l.mu.Lock()
	l.noted = append(l.noted, record...)
	l.last++
	serial, rides := l.last, l.next != nil
	l.mu.Unlock()
	if rides {
		return serial
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	frame, rides := l.startFrame(), l.next != nil || len(l.noted) == 0
	l.mu.Unlock()
	if !rides {
		_ = l.active.write(frame, false) // The next flush has it again, and reports what fails.
	}
	return serial
}

// Size returns the bytes that were flushed since the last Drain began.
func (l *Log) Size() int64 { return l.size.Load() }

// Drained reports whether a record has reached the tables.
func (l *Log) Drained(record Serial) bool { return uint64(record) <= l.drained.Load() }

func (l *Log) newest() Serial {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

func (l *Log) join(record []byte, seals bool) (Serial, error) {
	l.mu.Lock()
	b, opens := l.next, l.next == nil
	if opens {
		b = &batch{records: make([][]byte, 0, 16), done: make(chan struct{})}
		l.next = b
	}
	if b.seals = b.seals || seals; !seals {
		b.records = append(b.records, record)
		l.last++
	}
	serial := l.last
	l.mu.Unlock()
	if opens {
		b.err = l.flush(b)
		close(b.done)
	}
	<-b.done
	return serial, b.err
}

func (l *Log) flush(b *batch) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	// Whoever is about to write gets the chance to share this flush.
	runtime.Gosched()
	l.mu.Lock()
	frame, noted, last := l.startFrame(), len(l.noted), l.last
	l.next = nil
	l.mu.Unlock()

	if l.active.end > maxLogBytes && !b.seals {
		return errLogFull
	}
	for _, record := range b.records {
		frame = append(frame, record...)
	}
	l.frame = frame
	began := time.Now()
	if err := l.active.write(frame, true); err != nil {
		l.outages.diskFailed.Store(new(time.Now()))
		return l.outages.diskError(err)
	}
	l.mu.Lock()
	l.noted = slices.Delete(l.noted, 0, noted)
	l.mu.Unlock()
	if b.seals {
		l.spare.generation = l.active.generation + 1
		l.active, l.spare, l.sealedAt = l.spare, l.active, last
	}
	if l.size.Store(l.active.end); len(b.records) > 0 {
		l.noteCall(began)
	}
	return nil
}

// startFrame puts the noted records first: each came before any that waits in the same conversation.
func (l *Log) startFrame() []byte {
	return append(append(l.frame[:0], zeros[:frameHeader]...), l.noted...)
}
