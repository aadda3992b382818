package pipeline

import "github.com/pcgateway/pcgateway/canonical"

// Reply is a provider's whole 2xx reply and an adapter's outline of it.
type Reply struct {
	Body []byte
	// Stream is set if Body is server-sent events.
	Stream bool
	// WantHistory asks for History, which only a conversation needs.
	WantHistory bool

	// History holds, for each choice, a JSON array of the messages that a client
	// adds to its history on receiving it.
	History [][]byte
	Usage   Usage
	// Failure is set if the reply ends in the provider's own error. Then only
	// that error reaches the client, once Body has passed the check.
	Failure *Refusal
	Inspection

	doc canonical.Document
}

// Parse reads the JSON text that starts at offset in Body: the body itself or
// the data of one event. The value is valid until the next call.
func (r *Reply) Parse(text []byte, offset int) (canonical.Value, error) {
	r.base = offset
	err := r.doc.Parse(text)
	return r.doc.Root(), err
}

// Reset readies r to outline body, keeping its memory.
func (r *Reply) Reset(body []byte) {
	r.Inspection.reset()
	r.doc.Reset()
	*r = Reply{Body: body, Inspection: r.Inspection, doc: r.doc}
}

// Usage is what a call cost, in the same terms for every provider.
type Usage struct {
	// Input includes CacheRead and CacheWrite, and Output includes Reasoning.
	Input, CacheRead, CacheWrite Tokens
	Output, Reasoning            Tokens
}

// Tokens is a count that a provider may not have reported. Unknown is not zero.
type Tokens struct {
	Count int64
	Known bool
}
