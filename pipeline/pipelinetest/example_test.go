package pipelinetest_test

import (
	"bytes"
	"context"
	"fmt"

	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/pipeline/pipelinetest"
	"github.com/pcgateway/pcgateway/protocols/chat"
)

func ExampleCheckStage() {
	hideHost := pipeline.StageFunc(func(_ context.Context, x *pipeline.Exchange) error {
		x.Request = bytes.ReplaceAll(x.Request, []byte(".corp.internal"), []byte(".example"))
		return nil
	})
	fmt.Println(pipelinetest.CheckStage(context.Background(), pipeline.BeforeSend, hideHost, "Ping db.corp.internal."))
	// Output: <nil>
}

func ExampleCheckProtocol() {
	fmt.Println(pipelinetest.CheckProtocol(context.Background(), pipelinetest.Dialect{
		Protocol: chat.Protocol{},
		Request:  pipelinetest.Builtin()[0].Request,
		Reply: func(text string) []byte {
			return fmt.Appendf(nil, `{"choices":[{"message":{"content":%q}}]}`, text)
		},
	}))
	// Output: <nil>
}
