package stages

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// at gives a new refusal its place.
func at(refusal *pipeline.Refusal, path string) *pipeline.Refusal {
	refusal.Param = path
	refusal.Message += " Place: " + path + "."
	return refusal
}

func (c *call) isField(key string) bool { return slices.Contains(c.wire.Fields, key) }

func (c *call) requestPath(offset int) string { return c.doc.Path(offset, c.isField) }

// replyPaths returns the function that names places in the reply.
func (c *call) replyPaths() func(offset int) string {
	if c.streamed {
		return c.streamPath
	}
	var doc canonical.Document
	_ = doc.Parse(c.body.Bytes) // what is no JSON has the path $
	return func(offset int) string { return doc.Path(offset, c.isField) }
}

// streamPath names the line that offset is on, and the path in its data.
func (c *call) streamPath(offset int) string {
	body := c.body.Bytes
	start := bytes.LastIndexAny(body[:offset], "\r\n") + 1
	line := body[start:]
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	place := fmt.Sprintf("line %d of the stream", bytes.Count(body[:start], []byte("\n"))+1)
	var doc canonical.Document
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && doc.Parse(data) == nil {
		return doc.Path(offset-start-len("data:"), c.isField) + " in " + place
	}
	return place
}
