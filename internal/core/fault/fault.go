// Package fault holds the refusals that the core shows to its callers. None of
// them quotes what the caller sent.
package fault

import (
	"encoding/json"
	"net/http"
)

// Error is a refusal, in the form that it has on the wire.
type Error struct {
	Status  int      `json:"-"`
	Code    string   `json:"code"`
	Message string   `json:"message"`
	Details *Details `json:"details"`
}

// Details are the facts that some codes carry.
type Details struct {
	Field           string          `json:"field,omitempty"`
	Rule            string          `json:"rule,omitempty"`
	Capability      string          `json:"capability,omitempty"`
	Family          string          `json:"family,omitempty"`
	Status          string          `json:"status,omitempty"`
	ExpectedVersion int64           `json:"expected_version,omitempty"`
	CurrentVersion  int64           `json:"current_version,omitempty"`
	Current         json.RawMessage `json:"current,omitempty"`
}

// New returns a refusal without details.
func New(status int, code, message string) *Error {
	return &Error{Status: status, Code: code, Message: message}
}

// Invalid refuses a request for the sake of one field. The problem continues a
// sentence that starts with the field's name.
func Invalid(field, problem string) *Error {
	return New(http.StatusUnprocessableEntity, "invalid_request", field+" "+problem).With(Details{Field: field})
}

// Blocked refuses to store a field that a privacy rule matches.
func Blocked(rule, field string) *Error {
	return New(http.StatusForbidden, "content_blocked",
		"privacy rule "+rule+" matches "+field+", so nothing was stored; take the value out and send it again",
	).With(Details{Field: field, Rule: rule})
}

// Forbidden refuses a caller who lacks a right.
func Forbidden(message string) *Error { return New(http.StatusForbidden, "forbidden", message) }

// With returns a copy of e that carries details.
func (e *Error) With(details Details) *Error {
	detailed := *e
	detailed.Details = &details
	return &detailed
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }
