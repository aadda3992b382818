package messages

import (
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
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
		case "system":
			inspectContent(&r.Inspection, v)
		case "stream":
			r.SetStream(v)
		case "max_tokens":
			// 0 only warms the provider's cache.
			r.SetOutputLimit(v, 0)
		case "tools":
			for tool := range v.Elements() {
				if readTool(&r.Inspection, tool) {
					r.HasTools = true
				}
				if tool.Get("input_schema").Exists() {
					r.AddTool(tool)
				}
			}
		case "thinking", "tool_choice", "output_config":
			r.CheckKeys(v, fields)
		default:
			readServerSide(r, key, v)
		}
	}
	if messages.Kind() != canonical.Array || messages.IsEmpty() {
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "The request needs messages, an array of at least one message.").In(messages))
	}
	r.ReadMessages(messages, readMessage)
	return r.Err()
}

func readServerSide(r *pipeline.Request, key, v canonical.Value) {
	if v.IsEmpty() {
		return
	}
	switch string(key.Text()) {
	case "models":
		r.OtherModels = slices.AppendSeq(r.OtherModels, v.Elements())
	case "mcp_servers", "container", "plugins":
		r.AddIndirect(pipeline.HostedTools, v)
	case "thread", "resumption":
		r.RejectState(v, "leave this field out and send the whole history in messages")
	case "fallbacks":
		const message = "The provider could switch to a model that no profile approves. Leave fallbacks out."
		r.Reject(pipeline.Refuse(pipeline.UnsupportedContent, message).In(v).Because("content_unsupported"))
	}
}

func readMessage(r *pipeline.Request, message canonical.Value) {
	r.CheckKeys(message, fields)
	role := pipeline.User
	switch string(message.Get("role").Text()) {
	case "user":
	case "assistant":
		role = pipeline.Assistant
	case "system":
		role = pipeline.Instruction
	default:
		const fix = "A message must be an object whose role is user, assistant or system."
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, fix).In(message))
		return
	}
	r.AddMessage(message, role)
	switch content := message.Get("content"); content.Kind() {
	case canonical.String:
		r.AddText(content)
	case canonical.Array, canonical.Null, canonical.Absent:
		if onlyResults := readBlocks(r, content, role); onlyResults && role == pipeline.User {
			r.Messages[len(r.Messages)-1].Role = pipeline.Tool
		}
	default:
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "A message's content must be a string or an array of blocks.").In(content))
	}
}

func readBlocks(r *pipeline.Request, content canonical.Value, role pipeline.Role) (onlyResults bool) {
	onlyResults = !content.IsEmpty()
	for block := range content.Elements() {
		r.CheckKeys(block, fields)
		kind := block.Get("type").Text()
		switch string(kind) {
		case "text":
			r.AddText(block.Get("text"))
		case "compaction":
			r.Compacted = true
		case "tool_use":
			r.AddCall(block.Get("id"))
		case "tool_result":
			r.AddResult(block.Get("tool_use_id"))
		}
		onlyResults = onlyResults && string(kind) == "tool_result"
		if role == pipeline.Assistant {
			inspectModelBlock(&r.Inspection, block)
		} else {
			inspectBlock(&r.Inspection, block)
		}
	}
	return onlyResults
}
