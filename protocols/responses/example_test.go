package responses_test

import (
	"fmt"
	"log"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/responses"
)

func ExampleProtocol_Render() {
	var doc canonical.Document
	if err := doc.Parse([]byte(`{"model":"m", "input":"Hello"}`)); err != nil {
		log.Fatal(err)
	}
	var request pipeline.Request
	request.Reset(doc.Root())
	if err := (responses.Protocol{}).ReadRequest(&request); err != nil {
		log.Fatal(err)
	}
	rendering := pipeline.Rendering{Cache: pipeline.CacheHints{Adapter: pipeline.CacheOpenAI, RoutingKey: "k1"}}
	responses.Protocol{}.Render(&request, &rendering)
	fmt.Println(string(rendering.Append(nil, doc.Source())))
	// Output: {"model":"m", "input":"Hello","store":false,"prompt_cache_key":"k1"}
}
