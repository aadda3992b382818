package stages

import (
	"sync"
	"sync/atomic"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/base/yield"
	"github.com/pcgateway/pcgateway/internal/gateway/balance"
	"github.com/pcgateway/pcgateway/internal/gateway/budget"
	"github.com/pcgateway/pcgateway/pipeline"
)

// heavyBytes is the size from which reading a body takes working memory that
// matters: its index, and its joined texts.
const heavyBytes = 256 << 10

// capacity is what all calls share.
type capacity struct {
	draining   atomic.Bool
	calls      budget.Gauge
	memory     budget.Memory
	processors chan struct{}
	// These outlive a reload.
	principals byName[share]
	profiles   byName[budget.Gauge]
	targets    byName[balance.Health]
}

// share is what one principal holds.
type share struct{ calls, bytes budget.Gauge }

type byName[T any] struct{ values sync.Map }

func (b *byName[T]) get(name string) *T {
	found, ok := b.values.Load(name)
	if !ok {
		found, _ = b.values.LoadOrStore(name, new(T))
	}
	value, _ := found.(*T)
	return value
}

// permits are what one call has taken of the capacity.
type permits struct {
	capacity *capacity
	call     *call

	gauges []*budget.Gauge
	budget.Account
}

// admit takes the call's place among those of the gateway and of its principal.
func (p *permits) admit(access corebridge.Access) error {
	if !p.hold(&p.capacity.calls, p.call.Limits.Inflight) {
		return overCapacity("The gateway has as many calls in flight as gateway.limits.max_inflight allows.")
	}
	if p.capacity.draining.Load() {
		return pipeline.Refuse(pipeline.CoreUnavailable, "This node is shutting down and sent nothing. Try again.").Because("draining")
	}
	own := p.capacity.principals.get(access.Principal)
	if access.MaxInflight > 0 && !p.hold(&own.calls, access.MaxInflight) {
		return overCapacity("This principal has as many calls in flight as its max_inflight allows.")
	}
	p.Account = budget.Account{Memory: &p.capacity.memory, Held: &own.bytes}
	return nil
}

func (p *permits) hold(calls *budget.Gauge, limit int) bool {
	if !calls.Take(1, limit) {
		return false
	}
	p.gauges = append(p.gauges, calls)
	return true
}

// admissionLimit is how full the budget may be after more bytes of a request.
// Half is left to replies, but a principal that holds little may use it all, so
// that no other can keep it out.
func (p *permits) admissionLimit(more int) int {
	total := p.call.Limits.BufferedBytes
	if int(p.Held.Load())+more <= total/16 {
		return total
	}
	return total / 2
}

// replyLimit leaves room for those who hold little.
func (p *permits) replyLimit() int { return p.call.Limits.BufferedBytes / 8 * 7 }

// takeProcessor waits until one is free for a heavy body. More at once would be no
// faster, and would hold more working memory. Nothing may wait while it has one.
func (p *permits) takeProcessor(body []byte) (taken bool) {
	if len(body) >= heavyBytes {
		p.capacity.processors <- struct{}{}
		yield.IfDue()
	}
	return len(body) >= heavyBytes
}

func (p *permits) returnProcessor(taken bool) {
	if taken {
		<-p.capacity.processors
	}
}

func (p *permits) reset() {
	for _, calls := range p.gauges {
		calls.Add(-1)
	}
	p.gauges, p.Account = emptied(p.gauges), budget.Account{}
}

func overCapacity(cause string) *pipeline.Refusal {
	return pipeline.Refuse(pipeline.Capacity, cause+" Nothing was sent. Try again shortly.")
}

// overBudget refuses a request of size bytes for which there is no room.
func (p *permits) overBudget(size int) *pipeline.Refusal {
	if budget.Charge(size) > p.call.Limits.BufferedBytes/2 {
		return pipeline.Refuse(pipeline.RequestTooLarge,
			"The request does not fit in half of gateway.limits.max_buffered_bytes. Shorten it, or raise that limit.")
	}
	return overCapacity("The gateway holds as many bytes as gateway.limits.max_buffered_bytes allows.")
}
