package stages

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/base/memo"
	"github.com/pcgateway/pcgateway/internal/test/mock"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// forgetful notes the anchors of each turn and, while it is on, has the core read each request whole.
type forgetful struct {
	corebridge.Turns
	on      bool
	anchors replay.History
	pieces  int
}

func (f *forgetful) Begin(ctx context.Context, request corebridge.BeginRequest) (corebridge.Begun, error) {
	f.anchors = slices.Clone(request.Arrival.History)
	return f.Turns.Begin(ctx, request)
}

func (f *forgetful) Send(ctx context.Context, step *corebridge.Step) (corebridge.Decision, error) {
	if f.pieces += len(step.Payload.Pieces); f.on {
		step.Payload.Pieces = nil
	}
	return f.Turns.Send(ctx, step)
}

func TestWhatIsRememberedOfAHistoryChangesNoByteAndNoAnchor(t *testing.T) {
	t.Parallel()
	r, random := newLiveRig(t, Options{}), rand.New(rand.NewPCG(19, 2))
	core := &forgetful{Turns: r.conversations.turns}
	r.conversations.turns = core
	text := func() string {
		prose := func() string {
			return strings.Repeat(fmt.Sprintln("line", random.Int()), random.IntN(3)*random.IntN(200))
		}
		return prose() + append(secretLines[:len(secretLines):len(secretLines)], make([]string, 20)...)[random.IntN(len(secretLines)+20)] + "\n" + prose()
	}
	var histories [3][][]mock.Turn
	masked := 0
	for round := range 150 {
		which := random.IntN(len(histories))
		h, id := &histories[which], fmt.Sprint("call_", round)
		exchange := []mock.Turn{mock.User(text()), mock.Assistant(mock.Use(id, "read", "{}")), mock.Result(id, text())}
		*h = append(*h, exchange)
		switch i, j := random.IntN(len(*h)), random.IntN(len(*h)); random.IntN(8) {
		case 0:
			(*h)[i], *h = exchange, (*h)[:max(len(*h)-1, 1)]
		case 1:
			*h = (*h)[:i+1]
		case 2:
			(*h)[i], (*h)[j] = (*h)[j], (*h)[i]
		case 3:
			*h = append(slices.Clone(histories[random.IntN(len(histories))]), exchange)
		}
		*h = (*h)[max(len(*h)-8, 0):]
		protocol := streamers[(which+round/50)%len(streamers)]
		serve := func(headers ...pipeline.Header) (status int, sent []byte) {
			r.sent = nil
			r.call(protocol, mock.Request{Turns: slices.Concat(*h...)}, [][]byte{wireOf(protocol).Plain(mock.Say("ok"))}, headers...)
			return r.status, r.sent
		}
		conversation := pipeline.Header{Name: []byte(conversationHeader), Value: fmt.Append(nil, which)}

		core.on = false
		status, sent := serve()
		serve(conversation)
		anchors := core.anchors

		remembered := r.runs
		core.on, r.runs = true, memo.NewTable[[]anchored](0)
		wantStatus, want := serve()
		p := newParts(r.Gateway)
		r.body.Reset(wireOf(protocol).Request(mock.Request{Model: "m", Turns: slices.Concat(*h...)}))
		r.in.Headers = append(r.in.Headers, conversation)
		r.Gateway.serve(t.Context(), p, &r.in, r)
		p.reset()
		r.runs = remembered

		if status != wantStatus || !bytes.Equal(sent, want) {
			t.Fatalf("round %d: %d %s\nwant %d %s", round, status, sent, wantStatus, want)
		}
		if len(anchors) == 0 || !slices.Equal(anchors, core.anchors) {
			t.Fatalf("round %d: the anchors differ", round)
		}
		masked += len(placeholders.FindAll(sent, -1))
	}
	if masked < 100 || core.pieces < 1000 {
		t.Errorf("only %d masks and %d pieces were compared", masked, core.pieces)
	}
}
