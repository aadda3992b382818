package openai

import (
	"net/http"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// AppendError appends the body of an HTTP error.
func AppendError(dst []byte, refusal *pipeline.Refusal) []byte {
	return append(AppendErrorMember(append(dst, '{'), refusal, errorType(refusal.Status)), '}')
}

// StreamErrorType returns the type of an error that has no status to go with
// it, so that the type alone tells a client whether to retry.
func StreamErrorType(refusal *pipeline.Refusal) string {
	if !refusal.Retry {
		return errorType(http.StatusBadRequest)
	}
	return errorType(refusal.Status)
}

func errorType(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusForbidden:
		return "permission_error"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status >= http.StatusInternalServerError:
		return "server_error"
	}
	return "invalid_request_error"
}

// AppendErrorMember appends the member error of an object.
func AppendErrorMember(dst []byte, refusal *pipeline.Refusal, errorType string) []byte {
	dst = append(append(append(dst, `"error":{"type":"`...), errorType...), `",`...)
	return append(AppendErrorFields(dst, refusal.Code, refusal), '}')
}

// AppendErrorFields appends the members code, message and param.
func AppendErrorFields(dst []byte, code pipeline.Code, refusal *pipeline.Refusal) []byte {
	dst = canonical.AppendEscaped(append(dst, `"code":"`...), string(code))
	dst = canonical.AppendEscaped(append(dst, `","message":"`...), refusal.Message)
	if refusal.Param == "" {
		return append(dst, `","param":null`...)
	}
	return append(canonical.AppendEscaped(append(dst, `","param":"`...), refusal.Param), '"')
}
