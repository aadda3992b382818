package pipeline

import (
	"fmt"
	"math"

	"github.com/pcgateway/pcgateway/canonical"
)

// Request is an adapter's outline of a request: places in the parsed bytes,
// valid as long as they are.
type Request struct {
	Root canonical.Value
	// Route is what the URL said. Stream starts out as its.
	Route Route
	// Model is the string that names the model, unless Route does.
	Model  canonical.Value
	Stream bool
	// OutputLimit is the most tokens that the client asks for, or 0.
	OutputLimit int
	// HasTools is set if it offers a tool that the client runs.
	HasTools bool
	// Compacted is set if the provider's summary stands in for earlier messages.
	Compacted bool
	// OtherModels are the strings that name models to fall back on.
	OtherModels []canonical.Value

	// Messages, Texts and Links are in document order.
	Messages []Message
	// Texts are the strings that users wrote.
	Texts []MessagePart
	Links []ToolLink
	// Tools are the definitions of the client's own tools.
	Tools []canonical.Value
	Inspection

	readings []reading
	former   formerOutline
}

// Role is the part that a message plays in a history.
type Role uint8

// The roles.
const (
	// Instruction is a system or developer message, or a list of tools. Agents
	// rebuild these, so they are no part of the history's identity.
	Instruction Role = iota
	User
	Assistant
	// Tool carries results and nothing that a user wrote.
	Tool
)

// Message is one item of the history.
type Message struct {
	Value canonical.Value
	Role  Role
}

// MessagePart is a string within Request.Messages[Message].
type MessagePart struct {
	Message int
	Value   canonical.Value
}

// ToolLink is the id of a tool call, or the id by which a result names its call.
type ToolLink struct {
	MessagePart
	Result bool
}

// AddMessage starts the next message.
func (r *Request) AddMessage(message canonical.Value, role Role) {
	r.Messages = append(r.Messages, Message{message, role})
	r.Separate()
}

// AddText notes a text part of the current message, and joins it to the others
// for the check. A block follows a user message's last one.
func (r *Request) AddText(text canonical.Value) {
	if text.Kind() != canonical.String {
		return
	}
	current := len(r.Messages) - 1
	if r.Messages[current].Role == User {
		r.Texts = append(r.Texts, MessagePart{current, text})
	}
	r.Adjoin(text)
}

// AddTool notes an object that has a tool's name, and has or may be given its description.
func (r *Request) AddTool(definition canonical.Value) {
	if definition.Kind() == canonical.Object {
		r.Tools = append(r.Tools, definition)
	}
}

// AddCall notes a tool call of the current message, if its id is a string.
func (r *Request) AddCall(id canonical.Value) { r.addLink(id, false) }

// AddResult notes a tool result of the current message, if its id is a string.
func (r *Request) AddResult(id canonical.Value) { r.addLink(id, true) }

func (r *Request) addLink(id canonical.Value, result bool) {
	if id.Kind() == canonical.String {
		r.Links = append(r.Links, ToolLink{MessagePart{len(r.Messages) - 1, id}, result})
	}
}

// SetStream sets Stream from a boolean, which may be absent or null.
func (r *Request) SetStream(stream canonical.Value) {
	r.Stream = stream.Kind() == canonical.True
	if stream.Kind() > canonical.True {
		r.Reject(Refuse(InvalidRequest, "The value of stream must be true or false.").In(stream))
	}
}

// SetOutputLimit raises OutputLimit to a number, which may be absent or null
// and must otherwise be an integer of at least the given value.
func (r *Request) SetOutputLimit(limit canonical.Value, least int) {
	if n, ok := limit.Int(); ok && int64(least) <= n && n <= math.MaxInt32 {
		r.OutputLimit = max(r.OutputLimit, int(n))
	} else if limit.IsSet() {
		message := fmt.Sprintf("The output limit must be a whole number from %d to %d, or be left out.", least, math.MaxInt32)
		r.Reject(Refuse(InvalidRequest, message).In(limit).Because("output_limit_invalid"))
	}
}

// RejectState rejects a value by which the provider would keep or supply
// history. The fix says what to send instead.
func (r *Request) RejectState(v canonical.Value, fix string) {
	message := "History that the provider holds cannot be checked or replayed: " + fix + "."
	r.Reject(Refuse(UnsupportedContent, message).In(v).Because("provider_state_unsupported"))
}

// Err returns the fault that CheckKeys noted, or else the first that was rejected.
func (r *Request) Err() error {
	switch {
	case r.miscased.Exists():
		const message = "A key differs only in letter case from another, or from a field of the protocol. Send it once, as the protocol spells it."
		return Refuse(DuplicateKey, message).In(r.miscased).Because("json_duplicate_key")
	case r.fault != nil:
		return r.fault
	}
	return nil
}

// Reset readies r to outline the request at root, keeping its memory.
func (r *Request) Reset(root canonical.Value) {
	r.former.reset()
	r.start(root)
}

func (r *Request) start(root canonical.Value) {
	r.reset()
	r.Root, r.Route, r.Model, r.OtherModels = root, Route{}, canonical.Value{}, nil
	r.Stream, r.OutputLimit, r.HasTools, r.Compacted = false, 0, false, false
	r.Messages, r.Texts, r.Links, r.Tools = reuse(r.Messages), reuse(r.Texts), reuse(r.Links), reuse(r.Tools)
	r.readings = reuse(r.readings)
}

// reuse empties a list, and lets go of one too long to be worth keeping.
func reuse[T any](list []T) []T {
	const kept = 1 << 13
	if cap(list) > kept {
		return nil
	}
	clear(list)
	return list[:0]
}
