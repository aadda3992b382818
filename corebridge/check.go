package corebridge

import (
	"time"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/replay"
)

// Phase is the moment of a check.
type Phase uint8

// The phases.
const (
	BeforeSend Phase = iota + 1
	BeforeRelease
)

// Payload is what a check inspects. The core knows no wire protocol: it reads
// both parts as text in which JSON escapes, at any depth, stand for their
// characters.
type Payload struct {
	// Body is the exact bytes to send or release: JSON, an event stream, or
	// whatever a provider gave as an error.
	Body []byte
	// Opaque lists, in ascending order, the spans of Body not to inspect.
	Opaque []canonical.Span
	// Signed lists, in any order, the spans of a request's Body that its provider
	// signed. They are inspected, but not for passwords that were learned later.
	Signed []canonical.Span
	// Texts holds, as JSON strings on a line each, what Body does not show:
	// texts joined from parts or deltas, headers, and what rendering replaced.
	Texts []byte
	// Pieces, if there are any, add up to a request's Body. The core reads only those
	// that are new to it. They change no decision, and help most if they stay as they
	// are while a history grows.
	Pieces []BodyPiece
}

// A BodyPiece is the bytes of a Body since the piece before.
type BodyPiece struct {
	// End lies between two values.
	End int
	// Digest is keyed with a secret of the gateway, so that no client can have two texts share one.
	Digest [32]byte
}

// PieceBytes is a good length for a BodyPiece.
const PieceBytes = 16 << 10

// CheckRequest asks whether a payload may pass now. The core verifies the
// caller's role, Scope and profile again in both phases.
type CheckRequest struct {
	Caller
	Phase     Phase
	RequestID uint64
	Profile   string
	Payload   Payload
	// Blocks are all the blocks with content in the request, in both phases.
	Blocks []replay.Block
	// Renew is as in ReviewRequest.
	Renew bool
	// Sent is, before a release, the approval under which the request was sent.
	Sent Approval
	// Masked are, before a release, the values that masks kept out of the request.
	Masked []string
}

// Verdict is the outcome of a check. The zero value lets nothing pass.
type Verdict uint8

// The verdicts.
const (
	// Withhold means that a block is no longer eligible, or that Sent is
	// missing, expired or another call's.
	Withhold Verdict = iota
	// Block means that a finding is to be blocked or masked. It outranks Withhold.
	Block
	// Allow comes with an Approval, and perhaps with observed findings.
	Allow
)

// Decision is the core's answer to a check.
type Decision struct {
	Verdict Verdict
	// Findings ascend within each part and do not overlap.
	Findings []Finding
	// Observing is set while the policy as a whole only reports.
	Observing bool
	Approval  Approval
}

// Approval binds an Allow to one call, phase, target and payload.
type Approval struct {
	Phase     Phase
	RequestID uint64
	Principal string
	Scope     string
	Profile   string
	// Size is the length of the payload's Body.
	Size           int
	PolicyRevision uint64
	// ValidUntil ends the right to send or release. CorrelateUntil ends the use
	// of a send approval as CheckRequest.Sent.
	ValidUntil, CorrelateUntil time.Time
}

// Action is what the policy says to do about a match.
type Action uint8

// The actions. Before a release, a rule that masks blocks instead.
const (
	ActionBlock Action = iota
	ActionMask
	ActionObserve
)

// Finding is one match. It never holds the matched text.
type Finding struct {
	Rule   string
	Action Action
	// Span is in the payload's Texts if InTexts is set, else in its Body. It
	// starts and ends between escapes, at every depth.
	Span    canonical.Span
	InTexts bool
	// Fingerprint is a keyed digest of the value, as privacy.allow accepts it.
	Fingerprint string
	// Placeholder replaces the span under ActionMask. The same spelling always has
	// the same one, and it needs no escaping. A span that is not within the text
	// of one string cannot be masked, and must be refused.
	Placeholder string
}
