package messages

import (
	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// Form implements [pipeline.Protocol].
func (Protocol) Form(form *canonical.Form, message canonical.Value) {
	role, content := message.Get("role"), message.Get("content")
	if role.Is("assistant") {
		formAnswer(form, content)
		return
	}
	form.Label("message")
	form.Text(role.Escaped())
	formContent(form, content)
}

// formContent writes what a client wrote, block by block. A string is one text block.
func formContent(form *canonical.Form, content canonical.Value) {
	if content.Kind() == canonical.String {
		form.Text(content.Escaped())
	}
	for block := range content.Elements() {
		switch string(block.Get("type").Text()) {
		case "text":
			form.Text(block.Get("text").Escaped())
		case "tool_result":
			form.Label("result")
			form.Text(block.Get("tool_use_id").Escaped())
			if block.Get("is_error").Kind() == canonical.True {
				form.Label("error")
			}
			formContent(form, block.Get("content"))
			form.Label("end")
		default:
			form.Value(block, "cache_control")
		}
	}
}

// formAnswer writes what a model said, as one text, and what it called.
// Thinking and the records of hosted tools are left out: many clients do not
// send them back.
func formAnswer(form *canonical.Form, content canonical.Value) {
	pieces := append(make([][]byte, 0, 8), content.Escaped())
	for block := range content.Elements() {
		if block.Get("type").Is("text") {
			pieces = append(pieces, block.Get("text").Escaped())
		}
	}
	if pieces = pipeline.TrimPieces(pieces); len(pieces) > 0 {
		form.Label("answer")
		form.Text(pieces...)
	}
	for block := range content.Elements() {
		switch string(block.Get("type").Text()) {
		case "tool_use":
			form.Label("call")
			form.Text(block.Get("id").Escaped())
			form.Text(block.Get("name").Escaped())
			form.Embedded(block.Get("input"))
		case "compaction":
			if summary := block.Get("content"); !summary.IsEmpty() {
				form.Label("compaction")
				form.Text(summary.Escaped())
			}
		}
	}
}
