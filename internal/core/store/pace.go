package store

import (
	"context"
	"sync/atomic"
	"time"
)

// A call waits twice for the disk, and each time for all that the disk has been given.
// SQLite would hand it megabytes at once: of an import, a checkpoint or an erasure.
// So while calls come, its writes are flushed a step at a time, with a rest after each.
const (
	// A step is stepBytes for each quickFlush that a call's own flush takes: a slow disk has as few as it can afford.
	stepBytes, quickFlush = 128 << 10, 250 * time.Microsecond
	restTime              = time.Millisecond
	// Calls count as coming for so long after one has waited for the disk.
	busyFor = time.Second
	// A write that has kept others waiting for so long rests no more.
	longestRested = time.Second
	// With more than this in the log, the tables have no time to lose.
	urgentBytes = 8 << 20
)

// pace is a Log's part in that.
type pace struct {
	// called is when a call last waited for the disk, in Unix nanoseconds, and flushTime about the least that has lately taken.
	called, flushTime atomic.Int64
	// writers counts those who write to the tables or wait to, and unflushed the bytes of their step.
	writers, unflushed atomic.Int64
	// turn lets them write in the order in which they came, as the pool would not, and began is when the last one did.
	turn  chan struct{}
	began atomic.Int64
	// large says that the write is. A small one may have a checkpoint to make, but its caller is in a hurry.
	large atomic.Bool
}

// pacing is the log of the database that was last written to. SQLite's system calls know no connection.
var pacing atomic.Pointer[Log]

// noteCall takes the start of a flush that has just ended.
func (p *pace) noteCall(began time.Time) {
	took, before := int64(time.Since(began)), p.flushTime.Load()
	p.called.Store(began.UnixNano() + took)
	p.flushTime.Store(min(took, max(before+before/16, int64(quickFlush))))
}

// paced runs what writes to the tables.
func (l *Log) paced(ctx context.Context, write func() error) error {
	if l == nil {
		return write()
	}
	l.writers.Add(1)
	defer l.writers.Add(-1)
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	l.unflushed.Store(0)
	l.began.Store(time.Now().UnixNano())
	pacing.Store(l)
	return write()
}

func (l *Log) setLarge(large bool) {
	if l != nil {
		l.large.Store(large)
	}
}

// endsStep reports whether what has been written is to be flushed before so many bytes more.
func (l *Log) endsStep(bytes int64) bool {
	if l == nil || l.writers.Load() == 0 {
		return false
	}
	step := stepBytes * max(l.flushTime.Load()/int64(quickFlush), 1)
	if l.unflushed.Add(bytes) <= step || !l.hasCalls() || l.Size() > urgentBytes {
		return false
	}
	l.unflushed.Store(bytes)
	return true
}

func (l *Log) hasCalls() bool { return time.Since(time.Unix(0, l.called.Load())) < busyFor }

// rest pauses between two steps.
func (l *Log) rest() {
	overdue := l.writers.Load() > 1 && time.Since(time.Unix(0, l.began.Load())) > longestRested
	if l.large.Load() && !overdue && l.awaited.Load() == 0 {
		time.Sleep(restTime)
	}
}
