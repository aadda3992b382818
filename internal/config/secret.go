package config

import (
	"fmt"
	"io"
)

const redacted = "[redacted]"

// Secret is a value that no formatting, logging or encoding shows. The zero
// Secret is unset.
type Secret struct {
	// A pointer, because fmt prints unexported fields without asking their
	// methods, and prints a pointer to a string as an address.
	value *string
	file  string
}

// NewSecret wraps a value.
func NewSecret(value string) Secret { return Secret{value: &value} }

// Reveal returns the value, or "" if it is unset.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// File returns the file that the value was read from, if any.
func (s Secret) File() string { return s.file }

// Format hides the value from every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText hides the value from encoders and loggers.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
