package stages

import (
	"bytes"
	"context"
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// Classify tells an auxiliary request, a tool turn and a new user message apart.
func (c *call) Classify(context.Context) error {
	// A host that names the conversation itself also keeps other calls out of it.
	c.auxiliary = c.isCount() || (c.session || c.id == "") && c.agent.isAuxiliary(c.in.Headers, &c.request)
	if c.id == "" || c.auxiliary {
		return nil
	}
	// An agent may follow the user's message with some of its own.
	for place, index := range slices.Backward(c.messages) {
		if c.request.Messages[index].Role != pipeline.User {
			break
		}
		if slices.ContainsFunc(c.textsOf(index), func(t pipeline.MessagePart) bool { return c.isQuestion(t.Value) }) {
			c.question = place
			break
		}
		if links := c.request.Links; len(links) > 0 && links[len(links)-1].Message == index {
			break
		}
	}
	return nil
}

// isQuestion reports whether a text is the user's own, and not blank.
func (c *call) isQuestion(text canonical.Value) bool {
	if escaped := text.Escaped(); c.agent == nil && len(escaped) > 0 && escaped[0] > ' ' && escaped[0] != '\\' {
		return true // without decoding it
	}
	decoded := text.Text()
	return len(bytes.TrimSpace(decoded)) > 0 && !c.agent.wrote(decoded)
}

// textsOf returns the texts of one user message.
func (c *call) textsOf(message int) []pipeline.MessagePart {
	byMessage := func(t pipeline.MessagePart, message int) int { return t.Message - message }
	start, _ := slices.BinarySearchFunc(c.request.Texts, message, byMessage)
	end, _ := slices.BinarySearchFunc(c.request.Texts, message+1, byMessage)
	return c.request.Texts[start:end]
}
