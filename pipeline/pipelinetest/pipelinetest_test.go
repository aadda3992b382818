package pipelinetest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/pipeline/pipelinetest"
	"github.com/pcgateway/pcgateway/protocols/chat"
)

func TestBuiltinAdaptersConform(t *testing.T) {
	for _, dialect := range pipelinetest.Builtin() {
		t.Run(dialect.Protocol.Describe().Name, func(t *testing.T) {
			t.Parallel()
			if err := pipelinetest.CheckProtocol(t.Context(), dialect); err != nil {
				t.Error(err)
			}
		})
	}
}

// flawed is the Chat adapter with one flaw, named by the check that must find it.
type flawed struct {
	chat.Protocol
	flaw string
}

func (f flawed) ReadRequest(request *pipeline.Request) error {
	err := f.Protocol.ReadRequest(request)
	switch f.flaw {
	case "replay their block":
		request.Texts = nil
	case "another case":
		return nil
	case "no panic":
		_ = request.Model.Escaped()[0]
	}
	return err
}

func (f flawed) Form(form *canonical.Form, message canonical.Value) {
	if f.flaw == "a changed history" {
		form.Value(message.Get("role"))
	} else {
		f.Protocol.Form(form, message)
	}
}

func (f flawed) Render(_ *pipeline.Request, rendering *pipeline.Rendering) {
	if f.flaw == "rendering again" {
		rendering.Insert(0, " ")
	}
}

func (f flawed) ReadReply(reply *pipeline.Reply) error {
	err := f.Protocol.ReadReply(reply)
	switch f.flaw {
	case "do not release a forbidden value":
		reply.Inspection = pipeline.Inspection{}
	case "when cut":
		return nil
	}
	return err
}

func (f flawed) AppendHeartbeat(dst []byte, beat int) []byte {
	if f.flaw == "heartbeats say nothing" {
		return append(dst, "data: {\"choices\":[{\"delta\":{\"content\":\".\"}}]}\n\n"...)
	}
	return f.Protocol.AppendHeartbeat(dst, beat)
}

func (f flawed) AppendError(dst []byte, refusal *pipeline.Refusal) []byte {
	if f.flaw == "an error is JSON" {
		return fmt.Appendf(dst, `{"code":"%s","message":"%s"}`, refusal.Code, refusal.Message)
	}
	return f.Protocol.AppendError(dst, refusal)
}

func TestFlawsOfAdaptersAreFound(t *testing.T) {
	for _, flaw := range []string{
		"replay their block", "another case", "no panic", "a changed history", "rendering again",
		"do not release a forbidden value", "when cut", "heartbeats say nothing", "an error is JSON",
	} {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			dialect := pipelinetest.Builtin()[0]
			dialect.Protocol = flawed{flaw: flaw}
			if err := pipelinetest.CheckProtocol(t.Context(), dialect); err == nil || !strings.Contains(err.Error(), flaw) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestStages(t *testing.T) {
	var calls atomic.Int64
	edit := func(body func(*pipeline.Exchange) *[]byte, old string, replacement func() string) pipeline.StageFunc {
		return func(_ context.Context, x *pipeline.Exchange) error {
			*body(x) = bytes.ReplaceAll(*body(x), []byte(old), []byte(replacement()))
			return nil
		}
	}
	request := func(x *pipeline.Exchange) *[]byte { return &x.Request }
	reply := func(x *pipeline.Exchange) *[]byte { return &x.Reply }
	always := func(text string) func() string { return func() string { return text } }
	for name, c := range map[string]struct {
		before pipeline.Slot
		stage  pipeline.StageFunc
		want   string
	}{
		"an edit of the reply":    {pipeline.BeforeRelease, edit(reply, "colour", always("color")), "<nil>"},
		"an edit that varies":     {pipeline.BeforeSend, edit(request, "colour", func() string { return fmt.Sprint(calls.Add(1)) }), "and then"},
		"a request that breaks":   {pipeline.BeforeSend, edit(request, "colour", always(`"`)), "status"},
		"a reply that breaks":     {pipeline.BeforeRelease, edit(reply, "colour", always(`"`)), "upstream_error"},
		"a block that is changed": {pipeline.BeforeSend, edit(request, "rel-7", always("rel-8")), "block is missing"},
		"an error":                {pipeline.BeforeSend, func(context.Context, *pipeline.Exchange) error { return errors.ErrUnsupported }, "internal_error"},
		"another slot":            {pipeline.Render, nil, "a stage goes before"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := pipelinetest.CheckStage(t.Context(), c.before, c.stage, "colour"); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}
