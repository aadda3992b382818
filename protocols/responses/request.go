package responses

import (
	"bytes"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/internal/openai"
)

const sendWholeHistory = "send store: false and the whole history in input"

// ReadRequest implements [pipeline.Protocol].
func (Protocol) ReadRequest(r *pipeline.Request) error {
	r.CheckKeys(r.Root, fields)
	var input canonical.Value
	for key, v := range r.Root.Members() {
		if !v.IsSet() {
			continue
		}
		switch string(key.Text()) {
		case "model":
			r.Model = v
		case "input":
			input = v
		case "stream":
			r.SetStream(v)
		case "max_output_tokens":
			r.SetOutputLimit(v, 1)
		case "tools":
			readTools(r, v)
		case "reasoning", "text", "stream_options", "tool_choice":
			r.CheckKeys(v, fields)
		default:
			rejectState(r, key, v)
			openai.ReadExtension(r, key, v)
		}
	}
	switch input.Kind() {
	case canonical.String:
		r.AddMessage(input, pipeline.User)
		r.AddText(input)
	case canonical.Array:
		r.ReadMessages(input, readItem)
	default:
		if input.Exists() || !r.Route.Count {
			r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "The request needs input, a string or an array of items.").In(input))
		}
	}
	if r.Route.Rewrite {
		r.AddIndirect(pipeline.Reasoning, r.Root) // the reply will be encrypted, so refuse before it is paid for
	}
	return r.Err()
}

func rejectState(r *pipeline.Request, key, v canonical.Value) {
	if v.IsEmpty() && !key.Is("store") || v.Kind() == canonical.False {
		return
	}
	switch string(key.Text()) {
	case "store":
		openai.RejectStore(r, v)
	case "previous_response_id", "conversation":
		r.RejectState(v, sendWholeHistory)
	case "background":
		r.RejectState(v, "leave background out and send store: false")
	case "prompt":
		r.RejectState(v, "send the prompt's text as instructions")
	case "truncation":
		if !v.Is("disabled") {
			r.RejectState(v, "leave truncation out, and shorten the history in the client")
		}
	}
}

func readTools(r *pipeline.Request, tools canonical.Value) {
	for tool := range tools.Elements() {
		hosted := len(r.Opaque)
		r.CheckKeys(tool, fields)
		switch string(tool.Get("type").Text()) {
		case "function", "custom":
			r.AddTool(tool)
		case "local_shell", "apply_patch", "computer", "computer_use_preview", "tool_search", "":
		case "namespace":
			readTools(r, tool.Get("tools"))
		case "shell":
			environment := tool.Get("environment")
			r.CheckKeys(environment, fields)
			if bytes.HasPrefix(environment.Get("type").Text(), []byte("container")) {
				r.AddIndirect(pipeline.HostedTools, tool)
			}
		default:
			r.AddIndirect(pipeline.HostedTools, tool)
		}
		r.HasTools = r.HasTools || len(r.Opaque) == hosted
	}
}

func readItem(r *pipeline.Request, item canonical.Value) {
	r.CheckKeys(item, fields)
	class := classify(item)
	r.Compacted = r.Compacted || class == itemCompaction
	switch class {
	case itemMessage:
		readMessage(r, item)
		return
	case itemReference:
		r.RejectState(item, sendWholeHistory+", which in the Vercel AI SDK is providerOptions: {openai: {store: false}}")
	case itemSetting:
		r.AddMessage(item, pipeline.Instruction)
		readTools(r, item.Get("tools"))
	case itemResult:
		r.AddMessage(item, pipeline.Tool)
		r.AddResult(item.Get("call_id"))
		readTools(r, item.Get("tools"))
	case itemCall:
		r.AddMessage(item, pipeline.Assistant)
		r.AddCall(item.Get("call_id"))
	default:
		r.AddMessage(item, pipeline.Assistant)
	}
	inspect(&r.Inspection, item, class)
}

func readMessage(r *pipeline.Request, item canonical.Value) {
	switch string(item.Get("role").Text()) {
	case "user":
		r.AddMessage(item, pipeline.User)
	case "assistant":
		r.AddMessage(item, pipeline.Assistant)
	case "system", "developer":
		r.AddMessage(item, pipeline.Instruction)
	default:
		const fix = "An item must be an object with a type, or a message whose role is system, developer, user or assistant."
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, fix).In(item))
		return
	}
	content := item.Get("content")
	if kind := content.Kind(); content.IsSet() && kind != canonical.String && kind != canonical.Array {
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "A message's content must be a string or an array of parts.").In(content))
	}
	openai.ReadContent(&r.Inspection, content, fields, r.AddText)
}
