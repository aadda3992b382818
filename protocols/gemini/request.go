package gemini

import (
	"bytes"
	"iter"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// ReadRequest implements [pipeline.Protocol].
func (Protocol) ReadRequest(r *pipeline.Request) error {
	readBody(r, r.Root)
	// countTokens takes either the contents or a whole request.
	if whole := generateContentRequest.in(r.Root); whole.IsSet() {
		if len(r.Messages) > 0 {
			r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "Send contents or generateContentRequest, not both.").In(whole))
		}
		readBody(r, whole)
	}
	if len(r.Messages) == 0 {
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, "The request needs contents, an array of at least one message.").In(r.Root.Get("contents")))
	}
	return r.Err()
}

func readBody(r *pipeline.Request, body canonical.Value) {
	checkKeys(&r.Inspection, body)
	if cache := cachedContent.in(body); !cache.IsEmpty() {
		r.RejectState(cache, "leave cachedContent out and send the whole history in contents, which the provider caches by itself")
	}
	r.AddOpaque(pipeline.Reasoning, continuationToken.in(body))

	config := generationConfig.in(body)
	checkKeys(&r.Inspection, config)
	// Protobuf takes a number in quotes too, and 0 for none.
	if limit := maxOutputTokens.in(config); limit.Kind() != canonical.String {
		r.SetOutputLimit(limit, 0)
	}
	for tool := range objects(r, body.Get("tools")) {
		readTool(r, tool)
	}

	instruction := systemInstruction.in(body)
	checkKeys(&r.Inspection, instruction)
	r.Separate()
	for part := range objects(r, instruction.Get("parts")) {
		r.Adjoin(part.Get("text"))
		inspectPart(&r.Inspection, part, pipeline.Instruction)
	}
	if contents := body.Get("contents"); contents.Kind() == canonical.Array {
		r.ReadMessages(contents, readContent)
	} else if contents.IsSet() {
		readContent(r, contents)
	}
}

// objects yields the objects of a repeated field, with their keys checked.
func objects(r *pipeline.Request, list canonical.Value) iter.Seq[canonical.Value] {
	return func(yield func(canonical.Value) bool) {
		for item := range items(list) {
			if checkObject(r, item) && !yield(item) {
				return
			}
		}
	}
}

func checkObject(r *pipeline.Request, item canonical.Value) bool {
	if item.Kind() != canonical.Object {
		const message = `A message, a part or a tool must be an object, as in "contents":[{"parts":[{"text":"Hello"}]}].`
		r.Reject(pipeline.Refuse(pipeline.InvalidRequest, message).In(item))
		return false
	}
	checkKeys(&r.Inspection, item)
	return true
}

// readTool takes every kind of tool for hosted but the two that the client runs.
func readTool(r *pipeline.Request, tool canonical.Value) {
	for key, v := range tool.Members() {
		if kind := key.Text(); functionDeclarations.is(kind) || computerUse.is(kind) {
			r.HasTools = r.HasTools || v.Kind() == canonical.Object || !v.IsEmpty()
			for declaration := range items(v) {
				r.AddTool(declaration)
			}
		} else {
			r.AddIndirect(pipeline.HostedTools, v)
		}
	}
}

func readContent(r *pipeline.Request, content canonical.Value) {
	if !checkObject(r, content) {
		return
	}
	role := roleOf(content)
	r.AddMessage(content, role)
	var results, texts bool
	for part := range objects(r, content.Get("parts")) {
		if text := part.Get("text"); !text.IsEmpty() {
			r.AddText(text)
			texts = true
		}
		// Calls need no id, so a result is paired with its call by name.
		call, result := functionCall.in(part), functionResponse.in(part)
		checkKeys(&r.Inspection, call)
		r.AddCall(call.Get("name"))
		checkKeys(&r.Inspection, result)
		r.AddResult(result.Get("name"))
		for attached := range objects(r, result.Get("parts")) {
			inspectPart(&r.Inspection, attached, pipeline.Tool)
		}
		inspectPart(&r.Inspection, part, role)
		results = results || result.IsSet()
	}
	if role == pipeline.User && results && !texts {
		r.Messages[len(r.Messages)-1].Role = pipeline.Tool
	}
}

// roleOf goes by the provider: a message is the user's unless it says otherwise.
func roleOf(content canonical.Value) pipeline.Role {
	switch role := content.Get("role").Text(); {
	case bytes.EqualFold(role, []byte("model")), bytes.EqualFold(role, []byte("assistant")):
		return pipeline.Assistant
	case bytes.EqualFold(role, []byte("system")):
		return pipeline.Instruction
	default:
		return pipeline.User
	}
}
