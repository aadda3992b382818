package main

import (
	"fmt"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/sse"
)

// dialog adapts a made-up protocol. A request is
//
//	{"model": "m", "stream": false, "turns": [{"from": "user", "text": "Hello"}]}
//
// and its reply is {"text": "Hi", "done": true}. A stream has that object as
// the data of each event, with a piece of the text; only the last is done.
type dialog struct{}

var _ pipeline.Protocol = dialog{}

var description = pipeline.Description{
	Name:    "dialog",
	Version: 1,
	Path:    "/dialog",
	Fields:  []string{"model", "stream", "turns", "from", "text"},
}

func (dialog) Describe() *pipeline.Description { return &description }

func (dialog) ReadRequest(r *pipeline.Request) error {
	r.CheckKeys(r.Root, description.Fields)
	r.Model = r.Root.Get("model")
	r.SetStream(r.Root.Get("stream"))
	for turn := range r.Root.Get("turns").Elements() {
		r.CheckKeys(turn, description.Fields)
		role := pipeline.Assistant
		if turn.Get("from").Is("user") {
			role = pipeline.User
		}
		r.AddMessage(turn, role)
		r.AddText(turn.Get("text"))
	}
	return r.Err()
}

func (dialog) Form(form *canonical.Form, turn canonical.Value) { form.Value(turn) }

func (dialog) Render(*pipeline.Request, *pipeline.Rendering) {}

func (dialog) ReadReply(r *pipeline.Reply) error {
	text, done := pipeline.JoinKey{Field: "text"}, false
	r.Each(func(_ []byte, v canonical.Value) {
		if failure := v.Get("error"); failure.IsSet() {
			r.Fail(failure)
		}
		r.Join(text, v.Get("text"))
		done = v.Get("done").Kind() == canonical.True
	})
	if !done {
		r.RejectIncomplete()
	}
	if r.WantHistory {
		r.History = [][]byte{fmt.Appendf(nil, `[{"from":"model","text":"%s"}]`, r.Joined(text))}
	}
	return r.Err()
}

func (dialog) AppendHeartbeat(dst []byte, _ int) []byte { return sse.AppendComment(dst, "waiting") }

func (dialog) AppendError(dst []byte, refusal *pipeline.Refusal) []byte {
	return fmt.Appendf(dst, `{"error":{"code":"%s","message":"%s"}}`,
		canonical.AppendEscaped(nil, string(refusal.Code)), canonical.AppendEscaped(nil, refusal.Message))
}

func (d dialog) AppendStreamError(dst []byte, refusal *pipeline.Refusal, _ int) []byte {
	return sse.AppendEvent(dst, "", d.AppendError(nil, refusal))
}
