package chat_test

import (
	"fmt"

	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/chat"
)

func ExampleProtocol_ReadReply() {
	var reply pipeline.Reply
	reply.Reset([]byte(`data: {"choices":[{"delta":{"content":"The answer is"}}]}` + "\n\n"))
	reply.Stream = true
	fmt.Println(chat.Protocol{}.ReadReply(&reply))
	// Output: upstream_error: The provider's reply ended before it was complete, so none of it was released.
}
