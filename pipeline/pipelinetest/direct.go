package pipelinetest

import (
	"bytes"
	"context"
	"fmt"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/sse"
)

// The checks of this file call the adapter themselves.

func (d Dialect) checkRender(context.Context, *rig) error {
	for _, adapter := range []pipeline.CacheAdapter{
		pipeline.CacheNone, pipeline.CacheImplicit, pipeline.CacheOpenAI, pipeline.CacheAnthropic, pipeline.CacheDashScope,
	} {
		body := d.Request(model, false, question, "An answer.", followUp)
		rendering := pipeline.Rendering{Cache: pipeline.CacheHints{Adapter: adapter, RoutingKey: "key", TTL: "1h"}}
		for pass := range 2 {
			request, err := readRequest(d.Protocol, body)
			if err != nil {
				return err
			}
			headers := len(rendering.Headers)
			d.Protocol.Render(request, &rendering)
			if pass > 0 && (!rendering.Empty() || len(rendering.Headers) > headers) {
				return fmt.Errorf("with the cache adapter %s, Render adds to %s", adapter, body)
			}
			body = rendering.Append(nil, body)
			rendering.Reset()
		}
	}
	return nil
}

func sampleRefusal() *pipeline.Refusal {
	return pipeline.Refuse(pipeline.ResponseBlocked, "A \"quoted\" reason,\non two lines.")
}

func (d Dialect) checkError(context.Context, *rig) error {
	refusal := sampleRefusal()
	body := d.Protocol.AppendError(nil, refusal)
	if new(canonical.Document).Parse(body) != nil || !tells(body, refusal) {
		return fmt.Errorf("AppendError gives %s", body)
	}
	return nil
}

func tells(body []byte, refusal *pipeline.Refusal) bool {
	text := canonical.AppendUnescaped(nil, body)
	return bytes.Contains(text, []byte(refusal.Code)) && bytes.Contains(text, []byte(refusal.Message))
}

func (d Dialect) checkHeartbeats(context.Context, *rig) error {
	var beats []byte
	for beat := range 3 {
		ended := d.Protocol.AppendStreamError(bytes.Clone(beats), sampleRefusal(), beat)
		if _, err := history(d.Protocol, ended); err == nil || !tells(ended, sampleRefusal()) || !endsAnEvent(ended) {
			return fmt.Errorf("%q must be whole events that fail with the refusal's code and message", ended)
		}
		before := len(beats)
		if beats = d.Protocol.AppendHeartbeat(beats, beat); len(beats) <= before || !endsAnEvent(beats) {
			return fmt.Errorf("each heartbeat must append whole events or comments: %q", beats)
		}
		stream := d.Stream(answer...)
		if err := sameAnswer(d.Protocol, append(bytes.Clone(beats), stream...), stream); err != nil {
			return err
		}
	}
	return nil
}

// endsAnEvent reports whether an event that follows stream stands on its own.
func endsAnEvent(stream []byte) bool {
	var event, last sse.Event
	for events := sse.NewReader(sse.AppendEvent(bytes.Clone(stream), "", []byte("next"))); events.Read(&event); {
		last = event
	}
	return len(last.Name) == 0 && string(last.Data) == "next"
}

func (d Dialect) checkWrongTypes(context.Context, *rig) error {
	for _, m := range d.modes() {
		for _, body := range wrongTypes(m.Request(model, m.stream, question, "An answer.", followUp)) {
			if request, err := readRequest(d.Protocol, body); err == nil {
				for _, message := range request.Messages {
					d.Protocol.Form(new(canonical.Form), message.Value)
				}
				d.Protocol.Render(request, new(pipeline.Rendering))
			}
		}
		for _, body := range wrongTypes(m.reply("An answer.")) {
			_, _ = history(d.Protocol, body)
		}
	}
	return nil
}

// wrongTypes returns copies of a body or stream, each with one value replaced.
func wrongTypes(body []byte) (copies [][]byte) {
	var replaceWithin func(v canonical.Value, offset int)
	replace := func(v canonical.Value, offset int) {
		for _, other := range []string{`null`, `-1`, `""`, `[[]]`, `{}`} {
			span := v.Span()
			copies = append(copies, bytes.Join([][]byte{body[:offset+span.Start], body[offset+span.End:]}, []byte(other)))
		}
		replaceWithin(v, offset)
	}
	replaceWithin = func(v canonical.Value, offset int) {
		for _, member := range v.Members() {
			replace(member, offset)
		}
		for element := range v.Elements() {
			replace(element, offset)
		}
	}
	var doc canonical.Document
	if doc.Parse(body) == nil {
		replaceWithin(doc.Root(), 0)
	}
	var event sse.Event
	for events := sse.NewReader(body); events.Read(&event); {
		if doc.Parse(event.Aligned()) == nil {
			replaceWithin(doc.Root(), event.Offset)
		}
	}
	return copies
}
