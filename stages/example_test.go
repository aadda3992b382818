package stages_test

import (
	"bytes"
	"context"
	"fmt"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/chat"
	"github.com/pcgateway/pcgateway/stages"
)

// absentCore is a core that cannot be reached.
type absentCore struct{ corebridge.Core }

func (absentCore) Access(context.Context, corebridge.AccessRequest) (corebridge.Access, error) {
	return corebridge.Access{}, context.DeadlineExceeded
}

// printer is a client of calls that do not stream.
type printer struct{ stages.Client }

func (printer) Respond(status int, _ []pipeline.Header, _ []byte) error {
	fmt.Println(status)
	return nil
}

// Without a core, nothing is sent.
func ExampleGateway_Serve() {
	gateway := stages.New(stages.Options{
		Core:    absentCore{},
		Observe: func(e *pipeline.Event) { fmt.Println(e.Outcome, e.Code) },
	}, stages.Settings{})

	body := []byte(`{"model":"m","messages":[{"role":"user","content":"Hello"}]}`)
	in := &stages.Inbound{Protocol: chat.Protocol{}, Path: "/chat/completions", Body: bytes.NewReader(body), Length: len(body)}
	gateway.Serve(context.Background(), in, printer{})
	// Output:
	// 503
	// refused core_unavailable
}
