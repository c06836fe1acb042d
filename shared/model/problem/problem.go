// Package problem describes a refusal that the caller can act on. Any other error is a fault of ours.
package problem

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Code names a kind of refusal. Programs match on it, so one never changes.
type Code string

// The codes that any route may answer with. Others are declared beside the rule that they enforce.
const (
	ValidationFailed    Code = "VALIDATION_FAILED"
	MalformedJSON       Code = "MALFORMED_JSON"
	PayloadTooLarge     Code = "PAYLOAD_TOO_LARGE"
	Unauthorized        Code = "UNAUTHORIZED"
	Forbidden           Code = "FORBIDDEN"
	NotFound            Code = "NOT_FOUND"
	IdempotencyConflict Code = "IDEMPOTENCY_CONFLICT"
	Unavailable         Code = "SERVICE_UNAVAILABLE"
	Internal            Code = "INTERNAL_ERROR"
)

// Problem is a refusal. Its message is shown to the caller, so it holds no secret and no URL path.
type Problem struct { //nolint:errname // The word that HTTP APIs use for it.
	Status int
	Code   Code
	// Field is the camelCase name of the input at fault, if there is one.
	Field   string
	Message string
	// RetryAfter is how long to wait before the same request can succeed, if waiting helps.
	RetryAfter time.Duration
}

// New returns a problem with the HTTP status that it is answered with.
func New(status int, code Code, format string, args ...any) *Problem {
	return &Problem{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns the problem of a field whose value cannot be accepted.
func Invalid(field, format string, args ...any) *Problem {
	p := New(http.StatusUnprocessableEntity, ValidationFailed, format, args...)
	p.Field = field
	return p
}

// From returns the problem in err's chain, if there is one.
func From(err error) (*Problem, bool) { return errors.AsType[*Problem](err) }

func (p *Problem) Error() string {
	if p.Field == "" {
		return p.Message
	}
	return p.Field + ": " + p.Message
}
