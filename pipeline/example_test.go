package pipeline_test

import (
	"bytes"
	"context"
	"fmt"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

func ExampleStageFunc() {
	noDrafts := pipeline.StageFunc(func(_ context.Context, x *pipeline.Exchange) error {
		if bytes.Contains(x.Request, []byte("DRAFT")) {
			return pipeline.Refuse("draft", "Drafts stay in the building. Remove the draft and try again.")
		}
		return nil
	})
	fmt.Println(noDrafts.Run(context.Background(), &pipeline.Exchange{Request: []byte(`{"input":"DRAFT 3"}`)}))
	// Output: draft: Drafts stay in the building. Remove the draft and try again.
}

// An adapter joins the deltas of a stream, so that the check reads them as a
// client will.
func ExampleReply_Each() {
	var reply pipeline.Reply
	reply.Reset([]byte("data: {\"text\":\"Project Ni\"}\n\n: comment\n\ndata: {\"text\":\"ghtjar\"}\n\n"))
	reply.Stream = true
	reply.Each(func(_ []byte, event canonical.Value) {
		reply.Join(pipeline.JoinKey{Field: "text"}, event.Get("text"))
	})
	reply.EachJoined(func(text pipeline.JoinedText) { fmt.Printf("at byte %d: %s\n", text.At, text.Escaped) })
	// Output: at byte 14: Project Nightjar
}
