package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/pipeline/pipelinetest"
	"github.com/pcgateway/pcgateway/sse"
)

func TestHideHosts(t *testing.T) {
	if err := pipelinetest.CheckStage(t.Context(), pipeline.BeforeSend, pipeline.StageFunc(hideHosts), "Ping db.corp.internal."); err != nil {
		t.Error(err)
	}
}

func TestDialog(t *testing.T) {
	err := pipelinetest.CheckProtocol(t.Context(), pipelinetest.Dialect{
		Protocol: dialog{},
		Request: func(model string, stream bool, texts ...string) []byte {
			turns := make([]string, len(texts))
			for n, text := range texts {
				turns[n] = fmt.Sprintf(`{"from":%q,"text":%q}`, [...]string{"user", "model"}[n%2], text)
			}
			return fmt.Appendf(nil, `{"model":%q,"stream":%t,"turns":[%s]}`, model, stream, strings.Join(turns, ","))
		},
		Reply: func(text string) []byte { return fmt.Appendf(nil, `{"text":%q,"done":true}`, text) },
		Stream: func(pieces ...string) (stream []byte) {
			for n, piece := range pieces {
				stream = sse.AppendEvent(stream, "", fmt.Appendf(nil, `{"text":%q,"done":%t}`, piece, n == len(pieces)-1))
			}
			return stream
		},
	})
	if err != nil {
		t.Error(err)
	}
}
