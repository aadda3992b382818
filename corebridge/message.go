package corebridge

import (
	"errors"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/replay"
)

// operation opens a request. These are all that the socket offers.
type operation uint8

const (
	opAccess operation = iota + 1
	opKeys
	opPrepare
	opReview
	opCheck
	opLoad
	opCommit
	opBegin
	opSend
	opRelease
	opWatch
	opScan
	opUnwatch
	opUsed
	opCapture
	opRecord
	opShare
)

// refusals keep their identity across the socket. Any other error keeps its text.
var refusals = []error{
	ErrUnauthorized, ErrForbidden, ErrScopeRequired, ErrScopeNotFound, ErrKeyNotFound,
	replay.ErrConflict, replay.ErrTooMany, replay.ErrFull,
	ErrDisk, ErrLocked, ErrAuthenticator, errUnshelved,
}

// remoteError is an error that the core answered with.
type remoteError struct {
	text    string
	refusal error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.refusal }

// heading opens a request.
func (l *link) heading(op *operation) {
	number(l, op)
	l.Flag(&l.whole)
	l.missed = false
}

// outcome opens a reply. The result follows only if there is no error.
func (l *link) outcome(err *error) {
	failed := *err != nil
	l.Flag(&failed)
	if !failed {
		return
	}
	var remote remoteError
	var code uint8
	if !l.Reading() {
		remote.text = (*err).Error()
		for int(code) < len(refusals) && !errors.Is(*err, refusals[code]) {
			code++
		}
	}
	number(l, &code)
	l.Text(&remote.text)
	if l.Reading() {
		if int(code) < len(refusals) {
			remote.refusal = refusals[code]
		}
		*err = &remote
	}
}

type loadRequest struct {
	Caller
	Conversation string
}

type commitRequest struct {
	loadRequest
	Change replay.Change
}

func (l *link) nothing(*struct{}) {}

func (l *link) indices(indices *[]int) { list(l, indices, number[int]) }

func (l *link) caller(c *Caller) {
	l.borrowed(&c.Token)
	l.Text(&c.Scope)
}

func (l *link) accessRequest(r *AccessRequest) {
	l.caller(&r.Caller)
	l.Flag(&r.NeedsScope)
	l.borrowed(&r.Session.Conversation)
	l.Text(&r.Session.Agent)
	l.borrowed(&r.Session.ID)
	l.borrowed(&r.Session.Subagent)
}

func (l *link) access(a *Access) {
	l.Text(&a.Principal)
	l.Text(&a.Scope)
	list(l, &a.Profiles, (*link).Text)
	number(l, &a.MaxInflight)
	l.Flag(&a.Transient)
	l.Flag(&a.Metered)
	l.Flag(&a.Embeds)
	l.Flag(&a.HostInjects)
	l.Flag(&a.MayHaveBlocks)
	l.Text(&a.ProviderURL)
	l.Text(&a.HomeScope)
	numbers(l, &a.Quota.RequestsPerMinute, &a.Quota.TokensPerDay)
}

func (l *link) keys(k *Keys) {
	number(l, &k.Version)
	l.Fixed(k.Anchor[:])
	l.Fixed(k.Routing[:])
}

func (l *link) prepareRequest(r *PrepareRequest) {
	l.caller(&r.Caller)
	l.Text(&r.Query)
	l.Text(&r.Previous)
	l.Flag(&r.Clean)
	number(l, &r.Message)
	number(l, &r.MaxBytes)
	number(l, &r.RoomTokens)
	list(l, &r.Replayed, (*link).block)
	l.owned(&r.Rebuild)
}

func (l *link) prepared(p *Prepared) {
	l.shelved(&p.Content, &p.Binding)
	l.Flag(&p.Repeats)
	l.Text((*string)(&p.CapReached))
	l.indices(&p.Corrected)
	l.indices(&p.Uncorrected)
}

func (l *link) reviewRequest(r *ReviewRequest) {
	l.caller(&r.Caller)
	list(l, &r.Blocks, (*link).block)
	l.Flag(&r.Renew)
}

func (l *link) checkRequest(r *CheckRequest) {
	l.caller(&r.Caller)
	number(l, &r.Phase)
	number(l, &r.RequestID)
	l.Text(&r.Profile)
	list(l, &r.Blocks, (*link).block)
	l.Flag(&r.Renew)
	l.approval(&r.Sent)
	list(l, &r.Masked, (*link).Text)
	list(l, &r.Payload.Opaque, (*link).span)
	list(l, &r.Payload.Signed, (*link).span)
	list(l, &r.Payload.Pieces, (*link).bodyPiece)
	l.borrowed(&r.Payload.Texts)
	l.borrowed(&r.Payload.Body)
}

func (l *link) decision(d *Decision) {
	number(l, &d.Verdict)
	list(l, &d.Findings, (*link).finding)
	l.Flag(&d.Observing)
	l.approval(&d.Approval)
}

func (l *link) approval(a *Approval) {
	number(l, &a.Phase)
	number(l, &a.RequestID)
	l.Text(&a.Principal)
	l.Text(&a.Scope)
	l.Text(&a.Profile)
	number(l, &a.Size)
	number(l, &a.PolicyRevision)
	l.Time(&a.ValidUntil)
	l.Time(&a.CorrelateUntil)
}

func (l *link) finding(f *Finding) {
	l.Text(&f.Rule)
	number(l, &f.Action)
	l.span(&f.Span)
	l.Flag(&f.InTexts)
	l.Text(&f.Fingerprint)
	l.Text(&f.Placeholder)
}

func (l *link) span(s *canonical.Span) {
	number(l, &s.Start)
	number(l, &s.End)
}

func (l *link) bodyPiece(p *BodyPiece) {
	number(l, &p.End)
	l.Fixed(p.Digest[:])
}

func (l *link) loadRequest(r *loadRequest) {
	l.caller(&r.Caller)
	l.Text(&r.Conversation)
}

func (l *link) snapshot(s *replay.Snapshot) {
	l.Conversation(&s.Conversation)
	list(l, &s.Blocks, (*link).block)
}

func (l *link) commitRequest(r *commitRequest) {
	l.loadRequest(&r.loadRequest)
	l.change(&r.Change)
}

func (l *link) change(c *replay.Change) {
	l.Stamp(&c.From)
	l.Conversation(&c.To)
	list(l, &c.Drop, (*link).anchor)
	optional(l, &c.Put, (*link).block)
	list(l, &c.Restore, (*link).block)
}

func (l *link) beginRequest(r *BeginRequest) {
	l.caller(&r.Caller)
	l.Text(&r.Conversation)
	list(l, (*[]canonical.Anchor)(&r.Arrival.History), (*link).anchor)
	l.Pin(&r.Arrival.Pin)
	l.Flag(&r.Arrival.Session)
	l.Flag(&r.Arrival.Compacted)
	number(l, &r.Rules.IdleTTL)
	number(l, &r.Rules.MaxAge)
	l.Flag(&r.Rules.ResendUnknown)
	l.Text(&r.Node)
	l.Flag(&r.Beside)
	l.Flag(&r.KeyLost)
	number(l, &r.Question)
	l.Text(&r.Query)
	l.Text(&r.Previous)
	l.Flag(&r.Clean)
	number(l, &r.MaxBlockBytes)
	number(l, &r.MaxBlocks)
	number(l, &r.RoomTokens)
}

func (l *link) begun(b *Begun) {
	l.snapshot(&b.Stored)
	l.Time(&b.At)
	l.Flag(&b.OtherKey)
	list(l, &b.Withdrawn, (*link).anchor)
	list(l, &b.Rebuilt, (*link).block)
	list(l, &b.Corrected, (*link).anchor)
	l.Flag(&b.Recalled)
	number(l, &b.RecallTime)
	l.prepared(&b.Prepared)
}

func (l *link) step(s *Step) {
	l.Text(&s.Conversation)
	optional(l, &s.Change, (*link).change)
	l.checkRequest(&s.CheckRequest)
}

func (l *link) anchor(a *canonical.Anchor) { l.Fixed(a[:]) }

func (l *link) block(b *replay.Block) {
	l.anchor(&b.Anchor)
	l.shelved(&b.Content, &b.Binding)
}
