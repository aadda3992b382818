package stages

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

const eventStream = "text/event-stream; charset=utf-8"

// byteOrderMark may start a stream, but would spoil an event after a heartbeat.
var byteOrderMark = []byte("\ufeff")

// Release writes the provider's own bytes to the client.
func (c *call) Release(_ context.Context, reply releasable) error {
	if c.lock != nil {
		c.lock.ending.Store(true)
	}
	c.event.Status = reply.status
	if !c.succeeded() {
		return c.releaseError(reply)
	}
	c.event.Outcome = pipeline.Unknown
	if c.turn != nil && !c.relayed && c.client.Gone() {
		return errClientLeft
	}
	var err error
	switch {
	case c.relayed:
		_ = c.client.End() // a client may hang up at the last event, which it has had
	case c.begun:
		if err = c.client.Continue(bytes.TrimPrefix(reply.body, byteOrderMark)); err == nil {
			_ = c.client.End()
		}
	case c.streamed:
		err = c.client.Respond(reply.status, c.headers(eventStream, reply.headers), reply.body)
	default:
		err = c.client.Respond(reply.status, c.headers("application/json", reply.headers), reply.body)
	}
	if err != nil {
		return errClientLeft
	}
	c.event.Outcome = pipeline.Released
	return nil
}

// releaseError passes on a provider's complete error with its own status or,
// after a heartbeat, its message in an error event.
func (c *call) releaseError(reply releasable) error {
	var doc canonical.Document
	_ = doc.Parse(reply.body) // an error need not be JSON
	fault := doc.Root().Get("error")
	message := fault.Get("message")
	retry := reply.status == http.StatusTooManyRequests || reply.status >= http.StatusInternalServerError

	var advice string
	if reply.status == http.StatusBadRequest && c.turn != nil && c.turn.Conversation().Lost > 0 && len(c.request.Signed) > 0 {
		advice = " [pcgateway: context that was added earlier in this conversation has been withdrawn or has expired, " +
			"so signed reasoning no longer matches what came before it. Compact or clear the conversation, or start a new one.]"
	}
	if c.begun {
		refusal := pipeline.Refuse(pipeline.UpstreamError,
			fmt.Sprintf("The provider answered with status %d. %s%s", reply.status, message.Text(), advice))
		if fault.Get("code").Is(string(pipeline.ContextLengthExceeded)) {
			refusal.Code = pipeline.ContextLengthExceeded
		}
		refusal.Status, refusal.Retry = reply.status, retry
		return refusal
	}
	if advice != "" && message.Kind() == canonical.String {
		var edits canonical.Splice
		edits.InsertText(message.Span().End-len(`"`), advice)
		reply.body = edits.Append(nil, reply.body)
	}
	if !retry {
		addHeader(&c.out, "X-Should-Retry", "false")
	}
	_ = c.client.Respond(reply.status, c.headers("", reply.headers), reply.body) // the outcome is known either way
	return nil
}

// write sends events on a stream, which it opens if need be.
func (c *call) write(events []byte) error {
	if !c.begun {
		c.begun = true
		if c.route.Unchecked != 0 {
			c.event.Partial = true // the headers cannot wait to see whether the reply uses it
		}
		var passed []pipeline.Header
		if c.relayed {
			passed = c.passedBack.list
		}
		if c.client.Begin(http.StatusOK, c.headers(eventStream, passed)) != nil {
			return errClientLeft
		}
	}
	if c.client.Continue(events) != nil {
		return errClientLeft
	}
	return nil
}

// headers returns the gateway's own response headers, followed by passed.
func (c *call) headers(contentType string, passed []pipeline.Header) []pipeline.Header {
	out := &c.out
	if contentType != "" {
		addHeader(out, "Content-Type", contentType)
	}
	if contentType == eventStream {
		addHeader(out, "Cache-Control", "no-cache")
		addHeader(out, "X-Accel-Buffering", "no")
	}
	mode, coverage := "check_only", "full"
	if c.event.Enhanced {
		mode = "enhanced"
	}
	if c.event.Partial {
		coverage = "partial"
	}
	var id [8]byte
	var text [320]byte
	binary.BigEndian.PutUint64(id[:], c.event.RequestID)
	addHeader(out, "X-PowerContext-Request-ID", hex.AppendEncode(text[:0], id[:]))
	addHeader(out, "X-PowerContext-Mode", mode)
	addHeader(out, "X-PowerContext-Coverage", coverage)
	if timing := appendTiming(text[:0], &c.event.Times); len(timing) > 0 {
		addHeader(out, "Server-Timing", timing)
	}
	out.list = append(out.list, passed...)
	return out.list
}

// appendTiming lists, in milliseconds, the slots that took a microsecond or more.
func appendTiming(dst []byte, times *pipeline.Times) []byte {
	for slot, spent := range times {
		micros := spent.Microseconds()
		if micros == 0 {
			continue
		}
		if len(dst) > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(append(dst, pipeline.Slot(slot).String()...), ";dur="...)
		dst = strconv.AppendInt(dst, micros/1000, 10)
		dst = append(dst, '.', '0'+byte(micros/100%10), '0'+byte(micros/10%10), '0'+byte(micros%10))
	}
	return dst
}
