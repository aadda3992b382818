package stages

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/gateway/inspect"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/sse"
)

// recheckInterval leaves time for the check within the promised five seconds.
const recheckInterval = 4 * time.Second

// live is the delivery that releases a stream's events, whole and in order, once the
// core's running scan has found that no byte of them can be part of a match. When
// anything is out of the ordinary, it holds the rest for the check of the whole.
type live struct {
	*held
	watcher  corebridge.Watcher
	onGrowth func(pipeline.Growth)

	streamer pipeline.Streamer
	// watch is nil until the stream is followed.
	watch corebridge.Watch
	// declined is set for a reply that is not followed, and holding once no more
	// of one is released.
	declined, holding bool
	// read counts the bytes of the body whose events were read, and the others
	// what has been seen in them.
	read, opaque, callTexts int
	checkedAt               time.Time

	gate    gate
	events  sse.Reader
	event   sse.Event
	skipped []canonical.Span
}

func (l *live) Body(piece []byte) error {
	if err := l.held.Body(piece); err != nil || l.declined {
		return err
	}
	whole := sse.Whole(l.reply.body.Bytes, len(piece))
	if whole <= l.read {
		return nil
	}
	if l.watch == nil {
		whole -= l.follow()
	}
	if l.declined {
		return nil
	}
	if err := l.readUpTo(whole); err != nil {
		return err
	}
	if err := l.release(); err != nil {
		return err
	}
	return l.reply.chargeTexts(l.whileWaiting)
}

// follow begins to read the stream, and returns how many bytes it dropped from its start.
func (l *live) follow() (dropped int) {
	r := l.reply
	if l.declined = !r.isStream() || !r.succeeded(); l.declined {
		return 0
	}
	watch, err := l.watcher.Watch(l.ctx, corebridge.WatchRequest{Caller: l.turn.caller.Caller, Masked: l.turn.masked})
	if l.declined = err != nil; l.declined {
		return 0
	}
	if bytes.HasPrefix(r.body.Bytes, byteOrderMark) {
		dropped = len(byteOrderMark)
		r.body.Bytes = slices.Delete(r.body.Bytes, 0, dropped)
	}
	l.watch, l.opened = watch, true
	r.follow(l.streamer, &l.gate, l.onGrowth)
	return dropped
}

// readUpTo reads the events that end by then. What is no event goes with the next one.
func (l *live) readUpTo(end int) error {
	r := l.reply
	body := r.body.Bytes[:end]
	for l.events.Resume(body, l.read); l.events.Read(&l.event); {
		l.event.Offset += r.dropped
		flow := r.outline.ReadEvent(&l.event)
		if flow != pipeline.Ending {
			l.finishedAt = time.Time{}
		} else if l.holding = true; l.finishedAt.IsZero() {
			l.finishedAt = time.Now()
		}
		fresh := r.outline.Opaque[l.opaque:]
		if _, found := inspect.Unlisted(fresh, l.call.target.Unchecked); found {
			l.turn.ending.outcome = pipeline.Withheld
			return r.admitOpaque()
		}
		start := l.read
		l.read, l.opaque = l.events.Offset(), len(r.outline.Opaque)
		l.holding = l.holding || flow == pipeline.Flowing && l.awaitsRestoring()
		if !l.holding {
			l.skipped = inspect.Skipped(l.skipped, fresh)
			l.gate.addEvent(body[start:l.read], r.dropped+start, l.skipped, flow == pipeline.Flowing)
		}
	}
	return nil
}

// awaitsRestoring reports whether a call that has just become whole holds a placeholder.
func (l *live) awaitsRestoring() bool {
	r := l.reply
	fresh := r.outline.CallTexts(l.callTexts)
	l.callTexts += len(fresh)
	return slices.ContainsFunc(fresh, func(text pipeline.CallText) bool { return l.call.restoring.Wants(text, r.body.Bytes, r.dropped) })
}

func (l *live) grew(growth pipeline.Growth) {
	l.gate.textBytes += len(growth.Escaped)
	l.holding = l.holding || growth.Tangled
	if !l.holding {
		l.gate.addText(growth)
	}
}

// release scans what has been read, and writes the events that are clean.
func (l *live) release() error {
	open, matched, err := l.gate.scan(l.ctx, l.watch)
	if err != nil || matched {
		l.holding = true
	}
	if matched {
		return l.stopAtMatch()
	}
	r := l.reply
	n := open - r.dropped
	if n <= 0 {
		return nil
	}
	now := time.Now()
	if err := l.recheck(now); err != nil || l.checkedAt.IsZero() {
		return err
	}
	l.response.postponeBeat(now)
	l.turn.ending.live, l.call.event.Live = true, true
	l.turn.reveal()
	if err := l.response.pass(r.body.Bytes[:n], l.gate.openEvents-l.response.passed, r.headers.list); err != nil {
		return err
	}
	r.drop(n)
	l.read -= n
	return nil
}

// stopAtMatch has the core name what the running scan has found.
func (l *live) stopAtMatch() error {
	decision, err := l.turn.check(l.ctx, l.reply.payloadUpTo(l.read))
	if err != nil || decision.Verdict == corebridge.Allow {
		return nil //nolint:nilerr // the check of the whole decides
	}
	return l.withhold(decision)
}

// recheck asks, before the first content and then at intervals, whether the caller
// may still have this reply. While the core does not answer, checkedAt is zero.
func (l *live) recheck(now time.Time) error {
	if now.Sub(l.checkedAt) < recheckInterval {
		return nil
	}
	l.checkedAt = time.Time{}
	decision, err := l.turn.check(l.ctx, l.reply.headersAlone())
	switch {
	case isOutage(err):
		l.holding = true
		l.gate.close()
		return nil
	case err != nil:
		l.turn.ending.outcome = pipeline.Withheld
		if refusal, ours := errors.AsType[*pipeline.Refusal](err); ours {
			return refusal
		}
		return coreRefusal(err)
	case decision.Verdict != corebridge.Allow:
		return l.withhold(decision)
	}
	l.checkedAt = now
	return nil
}

func (l *live) withhold(decision corebridge.Decision) error {
	l.turn.ending.outcome = pipeline.Withheld
	return l.reply.verdict(decision)
}

func (l *live) Tick() error {
	if l.watch == nil {
		return l.held.Tick()
	}
	now := time.Now()
	if l.hasFinished(now) {
		return l.finishAt(l.read)
	}
	return l.keepClient(now)
}

func (l *live) end() {
	if l.watch != nil {
		// An unfinished event is read too, and any refusal comes again with the whole.
		l.holding = true
		l.reply.readRest(&l.events, &l.event, l.read)
	}
	l.held.end()
}

func (l *live) cut(cause *pipeline.Refusal) error {
	l.reply.noteUsage()
	return cause
}

func (l *live) reset() {
	if l.streamer == nil {
		return
	}
	if l.watch != nil {
		l.watch.Close()
	}
	l.gate.reset()
	*l = live{held: l.held, watcher: l.watcher, onGrowth: l.onGrowth, gate: l.gate, skipped: emptied(l.skipped)}
}
