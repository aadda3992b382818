package store

import (
	"testing"
	"time"
)

func TestAStepGrowsWithTheTimeOfAFlushButNotForOneSlowOne(t *testing.T) {
	var l Log
	l.writers.Store(1)
	stepAfter := func(flushes int, took time.Duration) (bytes int64) {
		for range flushes {
			l.noteCall(time.Now().Add(-took))
		}
		l.called.Add(int64(60 * busyFor)) // however slow this machine is
		for l.unflushed.Store(0); !l.endsStep(4096); {
			bytes += 4096
		}
		return bytes
	}
	if got := stepAfter(1, time.Second); got != stepBytes {
		t.Errorf("after one slow flush a step has %d bytes", got)
	}
	if got := stepAfter(100, 20*quickFlush); got < 20*stepBytes || got > 21*stepBytes {
		t.Errorf("on a slow disk a step has %d bytes", got)
	}
}
