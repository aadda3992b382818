package stages

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pcgateway/pcgateway/replay"
)

const (
	// handoverWait bounds the wait for a call that is ending.
	handoverWait = 10 * time.Second
	// relayWait is how long a call that relays live may lag behind its client.
	relayWait = 500 * time.Millisecond
)

// locks admits one writer for each conversation within this process. Across
// processes the store's compare-and-swap does.
type locks struct {
	mu   sync.Mutex
	held map[lockKey]*lock
}

type lockKey struct{ principal, scope, conversation string }

type lock struct {
	key     lockKey
	profile string
	request replay.Point
	done    chan struct{}
	// ending is set once the client may know the outcome, from the reply or from
	// the store, and relaying once it may have the whole reply at any moment.
	ending, relaying atomic.Bool
	// superseded asks the holder to give up.
	superseded atomic.Bool
}

// acquire takes the lock for mine. With supersede it cancels a holder whose
// request is a different one.
func (l *locks) acquire(ctx context.Context, mine *lock, supersede bool) error {
	for holder := l.try(mine); holder != nil; holder = l.try(mine) {
		if holder.relaying.Load() && holder.await(ctx, relayWait) {
			continue
		}
		if !holder.ending.Load() {
			if !supersede || holder.profile == mine.profile && holder.request == mine.request {
				return replay.ErrBusy
			}
			holder.superseded.Store(true)
		}
		if !holder.await(ctx, handoverWait) {
			return replay.ErrBusy
		}
	}
	return nil
}

func (l *locks) try(mine *lock) (holder *lock) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if holder = l.held[mine.key]; holder == nil {
		if l.held == nil {
			l.held = map[lockKey]*lock{}
		}
		l.held[mine.key] = mine
	}
	return holder
}

func (l *locks) release(mine *lock) {
	l.mu.Lock()
	delete(l.held, mine.key)
	l.mu.Unlock()
	close(mine.done)
}

func (l *lock) await(ctx context.Context, wait time.Duration) bool {
	select {
	case <-l.done:
		return true
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return false
}
