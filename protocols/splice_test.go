package protocols_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/internal/test/mock"
	"github.com/pcgateway/pcgateway/pipeline"
)

// unusual are messages that leave more in an outline than their role, texts and links.
var unusual = map[mock.Wire][]string{
	mock.Chat: {
		`{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}`,
		`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}`,
		`{"role":"assistant","reasoning_details":[{"text":"r","signature":"S"}]}`,
	},
	mock.Responses: {
		`{"type":"compaction","encrypted_content":"C"}`,
		`{"type":"additional_tools","tools":[{"type":"function","name":"f"}]}`,
		`{"type":"additional_tools","tools":[{"type":"local_shell"}]}`,
		`{"type":"function_call_output","call_id":"1","output":[{"type":"input_text","text":"a"},{"type":"input_text","text":"b"}]}`,
	},
	mock.Messages: {
		`{"role":"assistant","content":[{"type":"compaction","content":"c","signature":"S"}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}]}`,
		`{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]}`,
	},
	mock.Gemini: {
		`{"role":"user","parts":[{"text":"a"},{"text":"b"}]}`,
		`{"role":"user","parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]}`,
	},
}

// everything spells out an outline, with its places.
func everything(r *pipeline.Request, err error) string {
	var b strings.Builder
	fmt.Fprintln(&b, err, r.Model.Span(), r.HasTools, r.Compacted, r.Opaque, r.Signed)
	for _, message := range r.Messages {
		fmt.Fprint(&b, message.Role, message.Value.Span())
	}
	for _, text := range r.Texts {
		fmt.Fprint(&b, text.Message, text.Value.Span())
	}
	for _, link := range r.Links {
		fmt.Fprint(&b, link.Message, link.Result, link.Value.Span())
	}
	for _, tool := range r.Tools {
		fmt.Fprint(&b, tool.Span())
	}
	r.EachJoined(func(text pipeline.JoinedText) { fmt.Fprint(&b, text) })
	return b.String()
}

// editMessages drops, adds and rewrites a few, in any of their strings and keys.
func editMessages(r *pipeline.Request, random *rand.Rand, pool []string) (edits canonical.Splice) {
	for i, message := range r.Messages {
		span, raw := message.Value.Span(), message.Value.Raw()
		switch random.IntN(16) {
		case 0:
			edits.Insert(span.Start, pool[random.IntN(len(pool))], ",")
		case 1:
			edits.Replace(span, pool[random.IntN(len(pool))])
		case 2:
			if i+1 < len(r.Messages) && r.Messages[i+1].Value.Span().Start == span.End+len(",") {
				edits.Replace(canonical.Span{Start: span.Start, End: span.End + len(",")})
			}
		case 3, 4:
			if at := 1 + random.IntN(len(raw)-1); 'a' <= raw[at] && raw[at] <= 'z' && raw[at-1] != '\\' {
				edits.Insert(span.Start+at, "x")
			}
		}
	}
	return edits
}

func TestAnOutlineAfterASpliceIsAFreshOne(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(19, 4)), 0
	for round := range 4000 {
		wire := []mock.Wire{mock.Chat, mock.Responses, mock.Messages, mock.Gemini}[round%4]
		body := wire.Ask("m", mock.User("q"), mock.Assistant(richAnswer), mock.Result("c1", "r"), mock.User("more"), mock.Assistant(mock.Say("yes")))
		var doc canonical.Document
		var request pipeline.Request
		_ = doc.Parse(body)
		request.Reset(doc.Root())
		for err, splices := adapters[wire].ReadRequest(&request), 0; err == nil && splices < 12; splices++ {
			edits := editMessages(&request, random, unusual[wire])
			if body = edits.Append(nil, body); doc.ParseEdited(body, &edits) != nil {
				break
			}
			request.Renew(doc.Root())
			err = adapters[wire].ReadRequest(&request)
			if got, want := everything(&request, err), everything(readRequest(t, wire, string(body))); got != want {
				t.Fatalf("%s is outlined as\n%s, want\n%s", body, got, want)
			}
			compared++
		}
	}
	if compared < 10_000 {
		t.Errorf("only %d outlines were compared", compared)
	}
}

func TestAfterASpliceOnlyTheMessagesThatItTouchedAreRead(t *testing.T) {
	body := []byte(`["one","two","three"]`)
	var (
		doc     canonical.Document
		request pipeline.Request
		edits   canonical.Splice
		read    []string
	)
	outline := func() {
		request.ReadMessages(doc.Root(), func(r *pipeline.Request, message canonical.Value) {
			r.AddMessage(message, pipeline.User)
			r.AddText(message)
			read = append(read, string(message.Text()))
		})
	}
	_ = doc.Parse(body)
	outline()
	edits.Insert(len(`["one","two`), " and a half")
	_ = doc.ParseEdited(edits.Append(nil, body), &edits)
	request.Renew(doc.Root())
	outline()
	if got := strings.Join(read, ", "); got != "one, two, three, two and a half" || !request.Texts[2].Value.Is("three") {
		t.Errorf("it read %s, and the last text is %s", got, request.Texts[2].Value.Raw())
	}
}
