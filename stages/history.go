package stages

import (
	"context"
	"sync"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/base/memo"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// history is the identity of the client's own messages, in a conversation.
type history struct {
	keyring *keyring
	runs    *memo.Table[[]anchored]
	call    *call
	caller  *caller
	request *request

	// anchors and messages run in step, over the messages that count: their anchors
	// and their indices in the request.
	anchors  replay.History
	messages []int
	purpose

	keys    corebridge.Keys
	chain   *canonical.Chain
	form    canonical.Form
	keyText []byte
}

// purpose is what classify makes of a request.
type purpose struct {
	// asks is set if there is a new user message, and question is then its place.
	asks     bool
	question int
	// auxiliary is set for a request beside the conversation, such as for a title.
	auxiliary bool
	// prefilled and compacted are as isPrefilled and pipeline.Request have it.
	prefilled, compacted bool
}

func (h *history) digest(message canonical.Value) (digest canonical.Digest, counts bool) {
	h.call.in.Protocol.Form(&h.form, message)
	return h.form.Sum()
}

// isPrefilled reports whether the request ends with the start of an answer, which the
// model is to continue.
func (h *history) isPrefilled(request *pipeline.Request) bool {
	if len(h.messages) == 0 {
		return false
	}
	last, links := h.messages[len(h.messages)-1], request.Links
	return request.Messages[last].Role == pipeline.Assistant && (len(links) == 0 || links[len(links)-1].Message != last)
}

// endsAfter returns where the history would end after each of a reply's choices.
func (h *history) endsAfter(choices [][]byte) ([]replay.Point, error) {
	var doc canonical.Document
	ends := make([]replay.Point, len(choices))
	for i, messages := range choices {
		if doc.Parse(messages) != nil {
			return nil, errInternal
		}
		end := h.anchors.End()
		for message := range doc.Root().Elements() {
			if digest, counts := h.digest(message); counts {
				end = replay.Point{Count: end.Count + 1, Anchor: h.chain.Next(end.Anchor, digest)}
			}
		}
		ends[i] = end
	}
	return ends, nil
}

func (h *history) reset() {
	if h.purpose = (purpose{}); h.chain == nil {
		return
	}
	h.form.Reset()
	h.keys, h.chain = corebridge.Keys{}, nil
	h.anchors, h.messages, h.keyText = emptied(h.anchors), emptied(h.messages), emptied(h.keyText)
}

// keyring asks the core once for each version of the keys.
type keyring struct {
	core     corebridge.Core
	versions sync.Map
}

func (k *keyring) get(ctx context.Context, version uint32) (corebridge.Keys, error) {
	remembered, _ := k.versions.Load(version)
	if keys, known := remembered.(corebridge.Keys); known {
		return keys, nil
	}
	keys, err := k.core.Keys(ctx, version)
	if err == nil {
		k.versions.Store(version, keys)
	}
	return keys, err
}
