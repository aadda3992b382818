package pipeline

// Protocol is all that is particular to one wire protocol.
type Protocol interface {
	// Describe returns the protocol's constant facts.
	Describe() *Description
}

// Description is what a protocol is called and how it travels over HTTP.
type Description struct {
	// Name is what a profile lists under protocol, such as openai-chat.
	Name string
	// CredentialHeader carries the provider's key unless the profile names
	// another. Empty means Authorization, with the scheme Bearer.
	CredentialHeader string
}
