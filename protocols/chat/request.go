package chat

import (
	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/internal/openai"
)

// ReadRequest implements [pipeline.Protocol].
func (Protocol) ReadRequest(r *pipeline.Request) error {
	r.CheckKeys(r.Root, fields)
	var messages canonical.Value
	for key, v := range r.Root.Members() {
		switch string(key.Text()) {
		case "model":
			r.Model = v
		case "messages":
			messages = v
		case "stream":
			r.SetStream(v)
		case "max_tokens", "max_completion_tokens":
			r.SetOutputLimit(v, 1)
		case "store":
			openai.RejectStore(r, v)
		case "tools", "functions":
			readTools(r, v)
		case "web_search_options":
			r.AddIndirect(pipeline.HostedTools, v)
		case "prediction":
			r.CheckKeys(v, fields)
			openai.ReadContent(&r.Inspection, v.Get("content"), fields, r.Adjoin)
		case "stream_options", "response_format", "tool_choice":
			r.CheckKeys(v, fields)
		default:
			openai.ReadExtension(r, key, v)
		}
	}
	if messages.Kind() != canonical.Array || messages.IsEmpty() {
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "The request needs messages, an array of at least one message.").In(messages))
	}
	r.ReadMessages(messages, readMessage)
	return r.Err()
}

func readTools(r *pipeline.Request, tools canonical.Value) {
	for tool := range tools.Elements() {
		r.CheckKeys(tool, fields)
		switch string(tool.Get("type").Text()) {
		case "function", "":
			r.HasTools = true
			r.CheckKeys(tool.Get("function"), fields)
			r.AddTool(tool.Get("function"))
		case "custom":
			r.HasTools = true
			r.CheckKeys(tool.Get("custom"), fields)
			r.AddTool(tool.Get("custom"))
		default:
			r.AddIndirect(pipeline.HostedTools, tool)
		}
	}
}

func readMessage(r *pipeline.Request, message canonical.Value) {
	var role, content, calls, callID canonical.Value
	plain := true
	for key, v := range message.Members() {
		switch string(key.Text()) {
		case "role":
			role = v
		case "content":
			content = v
		case "tool_calls":
			calls = v
		case "tool_call_id":
			callID = v
		default:
			plain = false
		}
	}
	if !plain {
		r.CheckKeys(message, fields)
	}
	switch string(role.Text()) {
	case "user":
		r.AddMessage(message, pipeline.User)
	case "assistant":
		r.AddMessage(message, pipeline.Assistant)
		if !plain {
			readExtras(&r.Inspection, message)
		}
	case "tool", "function":
		r.AddMessage(message, pipeline.Tool)
		r.AddResult(callID)
	case "system", "developer":
		r.AddMessage(message, pipeline.Instruction)
	default:
		const fix = "A message must be an object whose role is system, developer, user, assistant, tool or function."
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, fix).In(message))
		return
	}
	switch content.Kind() {
	case canonical.String:
		r.AddText(content)
	case canonical.Array, canonical.Null, canonical.Absent:
		openai.ReadContent(&r.Inspection, content, fields, r.AddText)
	default:
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "A message's content must be a string or an array of parts.").In(content))
	}
	for call := range calls.Elements() {
		r.CheckKeys(call, fields)
		r.CheckKeys(callTarget(call), fields)
		r.AddCall(call.Get("id"))
		if role.Is("assistant") {
			readThoughtSignature(&r.Inspection, call.Get("extra_content"))
		}
	}
}

// readExtras notes the opaque content of an assistant's message or delta.
func readExtras(in *pipeline.Inspection, message canonical.Value) {
	for key, v := range message.Members() {
		readExtra(in, key, v)
	}
}

// readExtra reports whether the member is one that may hold opaque content.
func readExtra(in *pipeline.Inspection, key, v canonical.Value) bool {
	switch string(key.Text()) {
	case "audio":
		if !v.Get("id").IsEmpty() {
			in.AddIndirect(pipeline.Media, v)
		}
		in.AddOpaque(pipeline.Media, v.Get("data"))
	case "images":
		openai.ReadContent(in, v, fields, in.Adjoin)
	case "extra_content":
		readThoughtSignature(in, v)
	case "reasoning_details", "thinking_blocks":
		for detail := range v.Elements() {
			if kind := detail.Get("type"); kind.Is("reasoning.encrypted") || kind.Is("redacted_thinking") {
				in.AddOpaque(pipeline.Reasoning, detail.Get("data"))
			} else if signature := detail.Get("signature"); !signature.IsEmpty() {
				in.AddOpaque(pipeline.Reasoning, signature)
				in.AddSigned(detail)
			}
		}
	default:
		return false
	}
	return true
}

func readThoughtSignature(in *pipeline.Inspection, extra canonical.Value) {
	in.AddOpaque(pipeline.Reasoning, extra.Get("google").Get("thought_signature"))
}
