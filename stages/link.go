package stages

import (
	"context"
	"encoding/binary"
	"sort"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/internal/base/memo"
	"github.com/pcgateway/pcgateway/pipeline"
)

const (
	// runBytes is the least that a run of messages holds whose anchors are remembered.
	runBytes = 4 << 10
	// anchoredBytes is room for the anchors of about a quarter of a million messages.
	anchoredBytes = 32 << 20
)

// anchored is a message that counts, by its index in a run.
type anchored struct {
	message int
	anchor  canonical.Anchor
}

// link anchors the messages under a version of the key, 0 being the current one. What a
// piece of the request comes to is remembered under its digest, which the check needs anyway.
// A piece that is new or still grows is taken in runs, whose digests cost a tenth of their canonical forms.
func (h *history) link(ctx context.Context, version uint32) error {
	if err := h.startChain(ctx, version); err != nil {
		return err
	}
	all, first, start := h.request.Messages, 0, 0
	for _, piece := range h.request.pieces.Of(&h.request.doc) {
		end := first + sort.Search(len(all)-first, func(i int) bool { return all[first+i].Value.Span().End > piece.End })
		if first < end && end < len(all) && all[first].Value.Span().Start >= start {
			h.linkKnown(first, end, piece.Digest, start, h.linkRuns)
		} else {
			h.linkRuns(first, end)
		}
		first, start = end, piece.End
	}
	h.linkRuns(first, len(all))
	return nil
}

func (h *history) linkRuns(first, end int) {
	all := h.request.Messages
	for last := first; last < end; last++ {
		if start, stop := all[first].Value.Span().Start, all[last].Value.Span().End; stop-start >= runBytes {
			h.linkKnown(first, last+1, memo.KeyOf(h.request.bytes()[start:stop]), start, h.extend)
			first = last + 1
		}
	}
	h.extend(first, end)
}

// linkKnown anchors the messages from first up to end, which lie in the text that has
// this digest and starts at an offset. It has link do so, unless it remembers them.
func (h *history) linkKnown(first, end int, digest memo.Key, start int, link func(first, end int)) {
	key := h.keyOf(first, end, digest, start)
	run, held := h.runs.Get(key)
	if held {
		for _, a := range run {
			h.messages, h.anchors = append(h.messages, first+a.message), append(h.anchors, a.anchor)
		}
		return
	}
	before := len(h.anchors)
	link(first, end)
	run = make([]anchored, len(h.anchors)-before)
	for i := range run {
		run[i] = anchored{h.messages[before+i] - first, h.anchors[before+i]}
	}
	h.runs.Put(key, run, len(run)*(8+len(canonical.Anchor{})))
}

// keyOf covers all that the anchors follow from. The one before them stands for the conversation's key, too.
func (h *history) keyOf(first, end int, digest memo.Key, start int) memo.Key {
	before, messages := h.anchors.End().Anchor, h.request.Messages[first:end]
	if len(h.anchors) == 0 {
		before = h.chain.Next(before, canonical.Digest{})
	}
	h.keyText = append(h.keyText[:0], before[:]...)
	for _, n := range [...]int{messages[0].Value.Span().Start - start, len(messages), len(h.anchors)} {
		h.keyText = binary.AppendUvarint(h.keyText, uint64(n))
	}
	for _, message := range messages {
		h.keyText = append(h.keyText, byte(message.Role))
	}
	h.keyText = append(h.keyText, h.call.wire.Name...)
	return digest.Then(h.keyText)
}

// opening returns the anchor of the first message that counts.
func (h *history) opening(ctx context.Context) (_ canonical.Anchor, found bool, err error) {
	err = h.startChain(ctx, 0)
	for i := 0; err == nil && i < len(h.request.Messages) && len(h.anchors) == 0; i++ {
		h.extend(i, i+1)
	}
	return h.anchors.End().Anchor, len(h.anchors) > 0, err
}

func (h *history) startChain(ctx context.Context, version uint32) error {
	keys, err := h.keyring.get(ctx, version)
	if err != nil {
		return err
	}
	who, partition := h.caller, h.caller.conversation
	if who.auto {
		partition = autoPartition
	}
	h.keys, h.chain = keys, canonical.NewChain(keys.Anchor[:], h.call.Deployment, who.access.Principal, who.Scope, partition)
	h.anchors, h.messages = h.anchors[:0], h.messages[:0]
	return nil
}

// extend anchors the request's messages from first up to end.
func (h *history) extend(first, end int) {
	for i := first; i < end; i++ {
		message := h.request.Messages[i]
		if message.Role == pipeline.Instruction {
			continue
		}
		if digest, counts := h.digest(message.Value); counts {
			h.messages, h.anchors = append(h.messages, i), append(h.anchors, h.chain.Next(h.anchors.End().Anchor, digest))
		}
	}
}
