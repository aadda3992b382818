// Package yield lets long work give way to the calls beside it.
package yield

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// Slice is how long work may go on between two yields.
	Slice = 250 * time.Microsecond
	// After a gap of this length the work is taken for new.
	gap = 8 * Slice
)

var (
	epoch = time.Now()
	// due is the time of the next yield, since epoch.
	due atomic.Int64
)

// IfDue gives way unless some work has just done so. Call it several times in a Slice.
func IfDue() {
	began := time.Since(epoch)
	late := began - time.Duration(due.Load())
	if late < 0 {
		return
	}
	if late > gap {
		// This thread may be the one that was polling the network. Another has to take
		// its place, or callers wait unheard for up to 10 ms beside an idle processor.
		runtime.Gosched()
	}
	// The kernel may have queued a thread behind this one, for milliseconds.
	yieldProcessor()
	// On a machine that is full the work still gets as much time as it has given.
	now := time.Since(epoch)
	due.Store(int64(now + max(now-began, Slice)))
}
