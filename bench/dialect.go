package bench

import (
	"fmt"
	"strings"
)

// dialect is how the load generator and the mock write one protocol. It shares
// no code with the gateway's adapters, whose work it is there to measure.
type dialect struct {
	name, path string
	// opening begins a request, and list then opens its messages.
	opening, list string
	headers       map[string]string
	// answerPath finds in a reply what the next request carries, inside answerFormat.
	answerPath, answerFormat string
	// Texts and pieces are escaped.
	plain  func(id, text string) string
	stream func(id string, pieces []string) []string
}

const modelName = "bench"

var dialects = []*dialect{
	{
		name: "chat", path: "/chat/completions",
		opening: `{"model":"` + modelName + `",`, list: `"messages":[`,
		answerPath: "choices.0.message", answerFormat: "%s,",
		plain: chatReply, stream: chatStream,
	},
	{
		name: "responses", path: "/responses",
		opening: `{"model":"` + modelName + `",`, list: `"input":[`,
		answerPath: "output.0", answerFormat: "%s,",
		plain: responsesReply, stream: responsesStream,
	},
	{
		name: "messages", path: "/messages",
		opening: `{"model":"` + modelName + `","max_tokens":4096,`, list: `"messages":[`,
		headers:    map[string]string{"Anthropic-Version": "2023-06-01"},
		answerPath: "content", answerFormat: `{"role":"assistant","content":%s},`,
		plain: messagesReply, stream: messagesStream,
	},
}

const chatUsage = `"usage":{"prompt_tokens":300,"completion_tokens":60,"total_tokens":360}`

func chatObject(id, kind, rest string) string {
	return fmt.Sprintf(`{"id":"chatcmpl-%s","object":"%s","created":1767225600,"model":"%s",%s}`, id, kind, modelName, rest)
}

func chatReply(id, text string) string {
	return chatObject(id, "chat.completion",
		`"choices":[{"index":0,"message":{"role":"assistant","content":"`+text+`"},"finish_reason":"stop"}],`+chatUsage)
}

func chatStream(id string, pieces []string) []string {
	var events []string
	add := func(delta, finish, rest string) {
		choices := `"choices":[{"index":0,"delta":{` + delta + `},"finish_reason":` + finish + `}]`
		events = append(events, "data: "+chatObject(id, "chat.completion.chunk", choices+rest)+"\n\n")
	}
	add(`"role":"assistant","content":""`, "null", "")
	for _, piece := range pieces {
		add(`"content":"`+piece+`"`, "null", "")
	}
	add("", `"stop"`, ","+chatUsage)
	return append(events, "data: [DONE]\n\n")
}

func namedEvent(name, fields string) string {
	return "event: " + name + "\ndata: " + `{"type":"` + name + `"` + fields + "}\n\n"
}

func responseObject(id, status, output, usage string) string {
	return fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":1767225600,"status":"%s","model":"%s","output":[%s],"usage":%s}`,
		id, status, modelName, output, usage)
}

func outputMessage(id, status, parts string) string {
	return `{"id":"msg_` + id + `","type":"message","status":"` + status + `","role":"assistant","content":[` + parts + `]}`
}

func outputText(text string) string {
	return `{"type":"output_text","text":"` + text + `","annotations":[]}`
}

func responsesReply(id, text string) string {
	return responseObject(id, "completed", outputMessage(id, "completed", outputText(text)),
		`{"input_tokens":300,"output_tokens":60,"total_tokens":360}`)
}

func responsesStream(id string, pieces []string) []string {
	var events []string
	add := func(name, fields string) {
		events = append(events, namedEvent("response."+name, fmt.Sprintf(`,"sequence_number":%d,%s`, len(events), fields)))
	}
	text, place := strings.Join(pieces, ""), `"item_id":"msg_`+id+`","output_index":0,"content_index":0,`
	add("created", `"response":`+responseObject(id, "in_progress", "", "null"))
	add("output_item.added", `"output_index":0,"item":`+outputMessage(id, "in_progress", ""))
	add("content_part.added", place+`"part":`+outputText(""))
	for _, piece := range pieces {
		add("output_text.delta", place+`"delta":"`+piece+`"`)
	}
	add("output_text.done", place+`"text":"`+text+`"`)
	add("content_part.done", place+`"part":`+outputText(text))
	add("output_item.done", `"output_index":0,"item":`+outputMessage(id, "completed", outputText(text)))
	add("completed", `"response":`+responsesReply(id, text))
	return events
}

func messageObject(id, content, stopReason string) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":"%s","content":[%s],"stop_reason":%s,`+
		`"stop_sequence":null,"usage":{"input_tokens":300,"output_tokens":60}}`, id, modelName, content, stopReason)
}

func messagesReply(id, text string) string {
	return messageObject(id, `{"type":"text","text":"`+text+`"}`, `"end_turn"`)
}

func messagesStream(id string, pieces []string) []string {
	events := []string{
		namedEvent("message_start", `,"message":`+messageObject(id, "", "null")),
		namedEvent("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`),
	}
	for _, piece := range pieces {
		events = append(events, namedEvent("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`+piece+`"}`))
	}
	return append(events,
		namedEvent("content_block_stop", `,"index":0`),
		namedEvent("message_delta", `,"delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":60}`),
		namedEvent("message_stop", ""))
}
