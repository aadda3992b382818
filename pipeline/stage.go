package pipeline

import "context"

// Stage is a user's step before BeforeSend or BeforeRelease. Whatever it
// changes is checked. It is called concurrently, and must keep nothing of the
// Exchange after it returns.
//
// An error ends the call with nothing sent or released. A *Refusal is shown to
// the client. The text of any other error, or of a panic, may quote content, so
// it is neither shown nor logged.
type Stage interface {
	Run(ctx context.Context, x *Exchange) error
}

// StageFunc lets a function be a Stage.
type StageFunc func(ctx context.Context, x *Exchange) error

// Run calls f.
func (f StageFunc) Run(ctx context.Context, x *Exchange) error { return f(ctx, x) }

// Exchange is one call as a Stage sees it. Only a change to Request, before
// BeforeSend, or to Reply, before BeforeRelease, has any effect.
type Exchange struct {
	RequestID string
	Principal string
	// Scope and Conversation are empty for a call that has none.
	Scope, Conversation string
	Profile, Protocol   string
	Stream              bool

	// Request is the JSON body to send, blocks included. A stage may edit it in
	// place or replace it, but not change its model or whether it streams. For
	// the prefix to stay cached it must edit a message the same way every time.
	Request []byte

	// Status and Reply are the provider's, from BeforeRelease on. Reply is the
	// whole event stream if the provider sent one. Under output_mode observe a
	// stream has been relayed already, and a change to it has no effect.
	Status int
	Reply  []byte
}
