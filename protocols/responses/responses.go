// Package responses adapts OpenAI's Responses API, for clients that send the
// whole history with each request.
package responses

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/internal/openai"
	"github.com/pcgateway/pcgateway/sse"
)

// Protocol is the adapter openai-responses.
type Protocol struct{}

var _ pipeline.Protocol = Protocol{}

var fields = []string{
	"action", "annotations", "arguments", "authorization", "background", "call_id", "client_metadata", "command",
	"content", "conversation", "data", "delta", "description", "encrypted_content", "environment", "error",
	"file_data", "file_id", "file_url", "filename", "format", "headers", "id", "image_url", "include", "input",
	"input_audio", "instructions", "item", "logprobs", "max_output_tokens", "message", "metadata", "model", "name",
	"namespace", "operation", "output", "parameters", "part", "previous_response_id", "prompt",
	"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "properties", "reasoning", "refusal",
	"response", "result", "role", "schema", "server_url", "status", "store", "stream", "stream_options", "summary",
	"text", "token", "tool_choice", "tools", "truncation", "type", "url", "usage", "user",
}

var description = pipeline.Description{
	Name:    "openai-responses",
	Version: 1,
	Path:    "/responses",
	Fields:  fields,
	Headers: []string{"OpenAI-Beta", "X-OpenAI-Internal-Codex-Responses-Lite"},
}

// Describe implements [pipeline.Protocol].
func (Protocol) Describe() *pipeline.Description { return &description }

var sessionCache = pipeline.Header{Name: []byte("x-dashscope-session-cache"), Value: []byte("enable")}

// Render implements [pipeline.Protocol]. It turns off store, which is on by default.
func (Protocol) Render(request *pipeline.Request, rendering *pipeline.Rendering) {
	if !request.Root.Get("store").IsSet() {
		rendering.Set(request.Root, "store", "false")
	}
	switch rendering.Cache.Adapter {
	case pipeline.CacheOpenAI:
		openai.RenderCache(request.Root, rendering)
	case pipeline.CacheDashScope:
		if !slices.ContainsFunc(rendering.Headers, func(h pipeline.Header) bool { return slices.Equal(h.Name, sessionCache.Name) }) {
			rendering.Headers = append(rendering.Headers, sessionCache)
		}
	default:
	}
}

// AppendHeartbeat implements [pipeline.Protocol] with real events, because
// Codex does not count comments as a sign of life.
func (Protocol) AppendHeartbeat(dst []byte, beat int) []byte {
	if beat == 0 {
		dst = appendResponse(dst, "response.created", 0, "in_progress", nil)
	}
	return appendResponse(dst, "response.in_progress", beat+1, "in_progress", nil)
}

// AppendError implements [pipeline.Protocol].
func (Protocol) AppendError(dst []byte, refusal *pipeline.Refusal) []byte {
	return openai.AppendError(dst, refusal)
}

// AppendStreamError implements [pipeline.Protocol]. Some clients read the error
// event's own fields, some its error member, and Codex only response.failed,
// which it retries unless it knows the code.
func (Protocol) AppendStreamError(dst []byte, refusal *pipeline.Refusal, beats int) []byte {
	if beats == 0 {
		dst = appendResponse(dst, "response.created", 0, "in_progress", nil)
	}
	data := fmt.Appendf(nil, `{"type":"error","sequence_number":%d,`, beats+1)
	data = append(openai.AppendErrorFields(data, refusal.Code, refusal), ',')
	data = openai.AppendErrorMember(data, refusal, openai.StreamErrorType(refusal))
	dst = sse.AppendEvent(dst, "error", append(data, '}'))

	code := pipeline.Code("invalid_prompt")
	switch {
	case refusal.Code == pipeline.ContextLengthExceeded:
		code = refusal.Code
	case refusal.Retry && refusal.Status == http.StatusTooManyRequests:
		code = "rate_limit_exceeded"
	case refusal.Retry:
		code = "server_error"
	}
	failure := append(openai.AppendErrorFields([]byte(`,"error":{`), code, refusal), '}')
	return appendResponse(dst, "response.failed", beats+2, "failed", failure)
}

// appendResponse appends an event about the response that stands in for the
// provider's while that is held.
func appendResponse(dst []byte, event string, sequence int, status string, members []byte) []byte {
	const format = `{"type":%q,"sequence_number":%d,"response":` +
		`{"id":"resp_pending","object":"response","created_at":0,"model":"","status":%q,"output":[]%s}}`
	return sse.AppendEvent(dst, event, fmt.Appendf(nil, format, event, sequence, status, members))
}

// Form implements [pipeline.Protocol]. Reasoning and the records of hosted
// tools are left out: many clients do not send them back.
func (Protocol) Form(form *canonical.Form, item canonical.Value) {
	switch classify(item) {
	case itemMessage:
		formMessage(form, item)
	case itemCall:
		openai.FormCall(form, item.Get("call_id"), item)
		for _, key := range [...]string{"type", "namespace", "action", "actions", "operation"} {
			if v := item.Get(key); !v.IsEmpty() {
				form.Label(key)
				form.Value(v)
			}
		}
	case itemResult:
		form.Label("result")
		form.Value(item, "output", "id", "status")
		openai.FormContent(form, item.Get("output"))
	case itemCompaction:
		form.Label("compaction")
		form.Value(item.Get("encrypted_content"))
	case itemReasoning, itemHosted:
	default:
		form.Label("item")
		form.Value(item, "id", "status")
	}
}

func formMessage(form *canonical.Form, item canonical.Value) {
	role, content := item.Get("role").Escaped(), item.Get("content")
	if item.Kind() == canonical.String {
		role, content = []byte("user"), item
	}
	if item.Get("role").Is("assistant") {
		openai.FormAnswer(form, content, canonical.Value{})
		return
	}
	form.Label("message")
	form.Text(role)
	openai.FormContent(form, content)
}
