package stages

import (
	"bytes"
	"context"
	"slices"

	"github.com/pcgateway/pcgateway/pipeline"
)

// Classify tells an auxiliary request, a tool turn and a new user message apart.
func (c *call) Classify(context.Context) error {
	c.auxiliary = c.isCount() || c.agent.isAuxiliary(c.in.Headers, &c.request)
	if c.id == "" || c.auxiliary {
		return nil
	}
	// An agent may follow the user's message with some of its own.
	for place, index := range slices.Backward(c.messages) {
		if c.request.Messages[index].Role != pipeline.User {
			break
		}
		if slices.ContainsFunc(c.textsOf(index), func(t pipeline.MessagePart) bool { return c.isQuestion(t.Value.Text()) }) {
			c.question = place
			break
		}
		if links := c.request.Links; len(links) > 0 && links[len(links)-1].Message == index {
			break
		}
	}
	return nil
}

func (c *call) isQuestion(text []byte) bool {
	return len(bytes.TrimSpace(text)) > 0 && !c.agent.wrote(text)
}

// textsOf returns the texts of one user message.
func (c *call) textsOf(message int) []pipeline.MessagePart {
	byMessage := func(t pipeline.MessagePart, message int) int { return t.Message - message }
	start, _ := slices.BinarySearchFunc(c.request.Texts, message, byMessage)
	end, _ := slices.BinarySearchFunc(c.request.Texts, message+1, byMessage)
	return c.request.Texts[start:end]
}
