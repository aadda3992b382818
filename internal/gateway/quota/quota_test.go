package quota

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/test/property"
	"github.com/pcgateway/pcgateway/pipeline"
)

// database is shared by nodes, and takes its time.
type database struct {
	corebridge.Bookkeeper
	delay time.Duration
	mu    sync.Mutex
	rows  map[int64]corebridge.Spending
}

func (d *database) Share(_ context.Context, r corebridge.ShareRequest) (shared corebridge.Shared, _ error) {
	time.Sleep(d.delay)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, own := range r.Own {
		d.rows[r.Writer] = own
	}
	for writer, row := range d.rows {
		if writer != r.Writer {
			shared.Others = append(shared.Others, row)
		}
	}
	return shared, nil
}

func nodesOn(t *testing.T, delay time.Duration, count int) (nodes []*Limiter) {
	db := &database{delay: delay, rows: map[int64]corebridge.Spending{}}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for range count {
		node := New(db)
		nodes = append(nodes, node)
		running.Go(func() { node.KeepSharing(t.Context(), slog.New(slog.DiscardHandler)) })
	}
	return nodes
}

// endsAtOnce is a call of ten tokens that takes no time.
type endsAtOnce struct {
	pipeline.View
	end func(*pipeline.Event)
}

func (v *endsAtOnce) OnEnd(f func(*pipeline.Event)) { v.end = f }

func call(node *Limiter, quota corebridge.Quota) *pipeline.Refusal {
	view := new(endsAtOnce)
	refusal, refused := errors.AsType[*pipeline.Refusal](node.Run(context.Background(), &pipeline.Exchange{View: view, Principal: "ci", Quota: quota}))
	if !refused {
		view.end(&pipeline.Event{Principal: "ci", Usage: pipeline.Usage{Input: pipeline.Tokens{Count: 10, Known: true}}})
	}
	return refusal
}

func TestABurstOverFiveNodesKeepsToTheLimit(t *testing.T) {
	for _, quota := range []corebridge.Quota{{RequestsPerMinute: 1000}, {TokensPerDay: 10_000}} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(24*time.Hour - 30*time.Second) // the clock starts at midnight
			nodes, admitted := nodesOn(t, 20*time.Millisecond, 5), make(chan struct{}, 10_000)
			var calling sync.WaitGroup
			for _, node := range nodes {
				calling.Go(func() {
					for range 2000 {
						if call(node, quota) == nil {
							admitted <- struct{}{}
						}
					}
				})
			}
			calling.Wait()
			if len(admitted) < 1000 || len(admitted) > 1050 {
				t.Errorf("%+v admitted %d calls, want 1000 to 1050", quota, len(admitted))
			}
			wait := call(nodes[0], quota).RetryAfter
			time.Sleep(wait - time.Second)
			early := call(nodes[0], quota)
			time.Sleep(3 * time.Second)
			if late := call(nodes[0], quota); early == nil || late != nil {
				t.Errorf("%+v: before the %v were over: %v; after: %v", quota, wait, early, late)
			}
		})
	}
}

func TestASlowDatabaseHoldsOneCallAndTheNodeStillLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node, start, admitted := nodesOn(t, 4*time.Second, 1)[0], time.Now(), 0
		for call(node, corebridge.Quota{RequestsPerMinute: 100}) == nil && admitted <= 100 {
			admitted++
		}
		if waited := time.Since(start); admitted != 100 || waited != maxWait {
			t.Errorf("admitted %d calls in %v", admitted, waited)
		}
	})
}

func TestAQuotaGivenLaterCountsTheCallsBeforeIt(t *testing.T) {
	for _, c := range []struct {
		name  string
		event pipeline.Event
		left  int
	}{
		{"without a quota", pipeline.Event{Outcome: pipeline.Released}, 3},
		{"already counted", pipeline.Event{Outcome: pipeline.Released, Limited: true}, 10},
		{"refused", pipeline.Event{Outcome: pipeline.Refused}, 10},
	} {
		synctest.Test(t, func(t *testing.T) {
			node, admitted := nodesOn(t, 0, 1)[0], 0
			c.event.Principal, c.event.Usage.Input = "ci", pipeline.Tokens{Count: 70, Known: true}
			node.Observe(&c.event)
			for admitted <= 10 && call(node, corebridge.Quota{TokensPerDay: 100}) == nil {
				admitted++
			}
			if admitted != c.left {
				t.Errorf("after a call that was %s, %d were admitted, want %d", c.name, admitted, c.left)
			}
		})
	}
}

func TestAWindowHoldsTheLastMinute(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var w, copied window
		var seconds []int64
		now := int64(secondsInDay)
		for _, pause := range rapid.SliceOf(rapid.Int64Range(0, 70)).Draw(t, "pauses") {
			now += pause
			w.advance(now)
			w.count(now, 1)
			seconds = append(seconds, now)
		}
		now += rapid.Int64Range(0, 70).Draw(t, "later")
		copied.advance(now)
		copied.add(&w.Spending)
		w.advance(now)
		var want int64
		for _, second := range seconds {
			if second > now-secondsInMinute {
				want++
			}
		}
		if w.total != want || copied.total != want || w.Requests != copied.Requests {
			t.Fatalf("%d here and %d on another node, want %d", w.total, copied.total, want)
		}
	})
}
