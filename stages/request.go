package stages

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/gateway/budget"
	"github.com/pcgateway/pcgateway/internal/gateway/inspect"
	"github.com/pcgateway/pcgateway/pipeline"
)

// request is the body as it stands, with its outline: first the client's, in the
// end the one that is sent.
type request struct {
	call    *call
	permits *permits

	body budget.Buffer
	// original keeps the client's bytes while a new block is not stored yet, and
	// spare takes those of an edit.
	original, spare budget.Buffer
	indexCharge     int
	doc             canonical.Document
	pipeline.Request
	// askedFor is the client's model, and routedTo the one that a stage chose, if one did.
	askedFor, routedTo []byte

	// masked has the value of each placeholder, and explained is set once the model is told what those are.
	masked    map[string]string
	explained bool

	rendering pipeline.Rendering
	texts     inspect.Texts
	skipped   []canonical.Span
	pieces    inspect.Pieces
}

func (r *request) bytes() []byte { return slices.Clip(r.doc.Source()) }

// parse outlines body in one strict pass.
func (r *request) parse(body []byte) error {
	defer r.permits.returnProcessor(r.permits.takeProcessor(body))
	r.pieces.Reset()
	return r.outline(r.doc.Parse(body), (*pipeline.Request).Reset)
}

// outline has the adapter read the document, unless parsing it failed.
func (r *request) outline(parsed error, start func(*pipeline.Request, canonical.Value)) error {
	if fault, ok := errors.AsType[*canonical.SyntaxError](parsed); ok {
		if fault.Duplicate {
			return at(pipeline.Refuse(pipeline.DuplicateKey, "An object repeats a key, which parsers read differently. Send each key once."),
				r.path(fault.Offset))
		}
		return pipeline.Refuse(pipeline.InvalidJSON, "The body must be one JSON value in UTF-8, but has this fault: "+fault.Error()+".")
	}
	if err := r.chargeIndex(); err != nil {
		return err
	}
	if r.doc.Root().Kind() != canonical.Object {
		return pipeline.Refuse(pipeline.InvalidRequest, "The body must be a JSON object.")
	}
	start(&r.Request, r.doc.Root())
	r.Route, r.Stream = r.call.url, r.call.url.Stream
	if err := r.call.in.Protocol.ReadRequest(&r.Request); err != nil {
		return foreign(err)
	}
	if r.Route.Model == "" && r.Model.Kind() != canonical.String {
		return pipeline.Refuse(pipeline.InvalidRequest, "The request must name its model as a string.")
	}
	return nil
}

// chargeIndex adds to the budget an index that outweighs its request, as that of
// a body of nothing but short values does.
func (r *request) chargeIndex() error {
	extra := r.doc.IndexBytes() - max(len(r.doc.Source()), heavyBytes) - r.indexCharge
	if extra <= 0 {
		return nil
	}
	if !r.permits.Take(extra, r.permits.admissionLimit(extra)) {
		return r.permits.overBudget(r.doc.IndexBytes())
	}
	r.indexCharge += extra
	return nil
}

// splice applies edits, and reads what they change as strictly as the client's own bytes.
func (r *request) splice(edits *canonical.Splice) error {
	if edits.Empty() {
		return nil
	}
	if room := r.body.Room(); len(room) >= len(r.bytes())+edits.Added() {
		start := len(room) - cap(r.body.Bytes)
		edited := edits.Apply(room, canonical.Span{Start: start, End: start + len(r.body.Bytes)})
		r.body.Bytes = room[edited.Start:edited.End]
		return r.reparse(edits)
	}
	edited, err := r.draft(edits)
	if err != nil {
		return err
	}
	return r.adopt(edited, edits)
}

// draft returns the edited bytes, for adopt.
func (r *request) draft(edits *canonical.Splice) ([]byte, error) {
	if !r.spare.Grow(r.permits.Account, len(r.bytes())+edits.Added(), r.call.Limits.BufferedBytes) {
		return nil, r.permits.overBudget(0)
	}
	return edits.Append(r.spare.Bytes, r.bytes()), nil
}

func (r *request) adopt(draft []byte, edits *canonical.Splice) error {
	r.body.Free(r.permits.Account)
	r.body, r.spare = r.spare, budget.Buffer{}
	r.body.Bytes = draft
	return r.reparse(edits)
}

func (r *request) reparse(edits *canonical.Splice) error {
	defer edits.Reset()
	defer r.permits.returnProcessor(r.permits.takeProcessor(r.body.Bytes))
	r.pieces.Follow(edits)
	return r.outline(r.doc.ParseEdited(r.body.Bytes, edits), (*pipeline.Request).Renew)
}

// keepOriginal lets rewind come back to the bytes as they stand.
func (r *request) keepOriginal() { r.original, r.body = r.body, budget.Buffer{} }

// rewind undoes all that followed keepOriginal.
func (r *request) rewind() error {
	r.body.Free(r.permits.Account)
	r.texts.Reset()
	r.rendering.Headers, r.masked, r.explained = r.rendering.Headers[:0], nil, false
	return r.parse(r.original.Bytes)
}

// forgetOriginal frees the kept bytes, unless they are the ones to send.
func (r *request) forgetOriginal() {
	if r.body.Bytes != nil {
		r.original.Free(r.permits.Account)
	}
}

// noteModel keeps the client's name for the model, which rendering may replace.
func (r *request) noteModel() {
	if r.Route.Model != "" {
		r.askedFor = append(r.askedFor, r.Route.Model...)
	} else {
		r.askedFor = append(r.askedFor, r.Model.Text()...)
	}
}

// model returns the name that chooses the profile.
func (r *request) model() []byte {
	if len(r.routedTo) > 0 {
		return r.routedTo
	}
	return r.askedFor
}

// renamedTo returns the provider's name for the model, if the client gave none or another.
func (r *request) renamedTo() string {
	if r.call.target.Model != "" {
		return r.call.target.Model
	}
	return string(r.routedTo)
}

// textsOf returns the texts of one user message.
func (r *request) textsOf(message int) []pipeline.MessagePart {
	byMessage := func(t pipeline.MessagePart, message int) int { return t.Message - message }
	start, _ := slices.BinarySearchFunc(r.Texts, message, byMessage)
	end, _ := slices.BinarySearchFunc(r.Texts, message+1, byMessage)
	return r.Texts[start:end]
}

// skip returns the spans that pass unread, valid until the next call.
func (r *request) skip() []canonical.Span {
	r.skipped = inspect.Skipped(r.skipped, r.Opaque)
	return r.skipped
}

// url returns what follows the profile's base URL.
func (r *request) url() (path, query string) {
	if router, ok := r.call.in.Protocol.(pipeline.Router); ok {
		return router.Target(r.sentRoute())
	}
	return r.call.in.Path, r.call.in.Query
}

func (r *request) sentRoute() pipeline.Route {
	route := r.call.url
	if route.Model != "" && r.rendering.Model != "" {
		route.Model = r.rendering.Model
	}
	return route
}

// payload returns all that would go out, and what was taken out of the client's bytes.
func (r *request) payload() corebridge.Payload {
	r.texts.Renew()
	r.texts.AddJoined(&r.Inspection)
	if model := r.sentRoute().Model; model != "" {
		r.texts.AddPlain("the model in the URL", model)
	}
	r.texts.AddHeaders(r.rendering.Headers)
	return corebridge.Payload{Body: r.bytes(), Opaque: r.skip(), Signed: r.Signed, Texts: r.texts.Bytes(), Pieces: r.pieces.Of(&r.doc)}
}

func (r *request) path(offset int) string { return inspect.Path(&r.doc, r.call.wire.Fields, offset) }

func (r *request) place(finding corebridge.Finding) string { return placeIn(&r.texts, finding, r.path) }

// admitOpaque refuses content that cannot be inspected, unless the profile lists its kind.
func (r *request) admitOpaque() error {
	if opaque, found := inspect.Unlisted(r.Opaque, r.call.target.Unchecked); found {
		return uninspectable("request", opaque.Kind, r.path(opaque.At))
	}
	r.call.event.Partial = r.call.event.Partial || len(r.Opaque) > 0
	return nil
}

func uninspectable(side string, kind pipeline.Unchecked, place string) *pipeline.Refusal {
	return at(pipeline.Refuse(pipeline.UnsupportedContent, fmt.Sprintf(
		"The %s holds content that cannot be inspected (%s). To let it pass unread, add %[2]s to the profile's unchecked setting (--allow-unchecked).",
		side, kind)).Because("content_unsupported"), place)
}

func (r *request) reset() {
	account := r.permits.Account
	r.body.Free(account)
	r.original.Free(account)
	r.spare.Free(account)
	if r.indexCharge > 0 {
		account.Give(r.indexCharge)
	}
	r.doc.Reset()
	r.Reset(canonical.Value{})
	r.rendering.Reset()
	r.rendering = pipeline.Rendering{Splice: r.rendering.Splice, Headers: emptied(r.rendering.Headers)}
	r.texts.Reset()
	r.pieces.Reset()
	r.masked, r.explained = nil, false
	r.indexCharge, r.askedFor, r.routedTo, r.skipped = 0, emptied(r.askedFor), emptied(r.routedTo), emptied(r.skipped)
}
