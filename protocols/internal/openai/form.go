package openai

import (
	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// FormContent writes what a client wrote, part by part. A string is one text part.
func FormContent(form *canonical.Form, content canonical.Value) {
	if content.Kind() != canonical.Array {
		formPart(form, content)
	}
	for part := range content.Elements() {
		formPart(form, part)
	}
}

func formPart(form *canonical.Form, part canonical.Value) {
	if text := PartText(part); text.Kind() == canonical.String {
		form.Text(text.Escaped())
	} else {
		form.Value(part, "cache_control", "prompt_cache_breakpoint")
	}
}

// FormAnswer writes what a model said, as one text however it was divided, and
// nothing if that is blank. Clients send a refusal back as either kind of text.
func FormAnswer(form *canonical.Form, content, refusal canonical.Value) {
	pieces := append(make([][]byte, 0, 8), PartText(content).Escaped())
	for part := range content.Elements() {
		pieces = append(pieces, PartText(part).Escaped())
	}
	if pieces = pipeline.TrimPieces(append(pieces, refusal.Escaped())); len(pieces) > 0 {
		form.Label("answer")
		form.Text(pieces...)
	}
	for part := range content.Elements() {
		if namesMedia(part.Get("type").Text()) {
			form.Label("shown")
			formPart(form, part)
		}
	}
}

// FormCall writes a tool call from the object that holds its name, and its
// arguments or free input.
func FormCall(form *canonical.Form, id, call canonical.Value) {
	form.Label("call")
	form.Text(id.Escaped())
	form.Text(call.Get("name").Escaped())
	form.Text(call.Get("input").Escaped())
	if arguments := call.Get("arguments"); len(pipeline.TrimPieces([][]byte{arguments.Escaped()})) > 0 || arguments.Kind() > canonical.String {
		form.Embedded(arguments)
	} else {
		form.Embedded(noArguments)
	}
}

// noArguments is what clients send back for arguments that were blank or absent.
var noArguments = func() canonical.Value {
	var doc canonical.Document
	_ = doc.Parse([]byte("{}"))
	return doc.Root()
}()
