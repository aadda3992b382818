package messages_test

import (
	"fmt"
	"log"

	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/messages"
)

func ExampleProtocol_ReadReply() {
	var reply pipeline.Reply
	reply.Reset([]byte(`{"content":[{"type":"text","text":"Hi"}],"usage":{"input_tokens":9,"cache_read_input_tokens":100}}`))
	if err := (messages.Protocol{}).ReadReply(&reply); err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Usage.Input.Count, reply.Usage.CacheRead.Count, reply.Usage.Output.Known)
	// Output: 109 100 false
}
