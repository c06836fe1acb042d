package httpapi

import (
	"context"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/shared/model/problem"
	"github.com/hookline/hookline/shared/platform/logging"
)

// The codes of refusals that come before any route's own work.
const (
	MethodNotAllowed problem.Code = "METHOD_NOT_ALLOWED"
	RequestTimeout   problem.Code = "REQUEST_TIMEOUT"
	Overloaded       problem.Code = "OVERLOADED"
)

// maxFieldLength bounds the name of a field in a message, since the caller may have made it up.
const maxFieldLength = 100

// Spelling returns the body of an error response. It always returns the same struct type, which OpenAPI describes.
type Spelling func(p *problem.Problem, requestID string) any

// ErrorResponse is the body that [CamelCase] writes.
type ErrorResponse struct {
	Error ErrorInfo `json:"error"`
}

// ErrorInfo says why a request was refused.
type ErrorInfo struct {
	Code      problem.Code `json:"code" doc:"Never changes, so a program can match on it."`
	Message   string       `json:"message" doc:"For a person. It starts with the field's name if one is at fault."`
	RequestID string       `json:"requestId"`
}

// CamelCase is the spelling of the operator's API and of the standard dialect.
func CamelCase(p *problem.Problem, requestID string) any {
	return ErrorResponse{ErrorInfo{Code: p.Code, Message: p.Error(), RequestID: requestID}}
}

// Malformed returns the problem of a body that is not JSON. The cause must not quote the body.
func Malformed(cause string) *problem.Problem {
	return problem.New(http.StatusBadRequest, problem.MalformedJSON, "the body is not valid JSON: %s", cause)
}

// WriteError answers with err if it is a problem. Any other error is logged and answered 503, with no detail.
func (a *API) WriteError(w http.ResponseWriter, r *http.Request, err error) {
	p := a.publicProblem(r.Context(), r.Pattern, err)
	setErrorHeaders(p, w.Header().Set)
	writeJSON(w, p.Status, a.spelling(p, logging.RequestID(r.Context())))
}

// publicProblem returns what the caller is told about err.
func (a *API) publicProblem(ctx context.Context, route string, err error) *problem.Problem {
	if p, ok := problem.From(err); ok {
		return p
	}
	if ctx.Err() == nil { // Otherwise the caller left, which is nobody's fault.
		a.log.ErrorContext(ctx, "request failed", "route", route, "error", err)
	}
	p := problem.New(http.StatusServiceUnavailable, problem.Unavailable, "the request could not be completed on our side; try again")
	p.RetryAfter = time.Second
	return p
}

func setErrorHeaders(p *problem.Problem, setHeader func(name, value string)) {
	if p.RetryAfter > 0 {
		setHeader("Retry-After", strconv.Itoa(int(math.Ceil(p.RetryAfter.Seconds()))))
	}
	if p.Status == http.StatusUnauthorized {
		setHeader("WWW-Authenticate", "Bearer")
	}
}

// refusal carries a handler's problem through huma.
type refusal struct{ *problem.Problem }

func (r refusal) GetStatus() int { return r.Status }

// respell gives handlers' errors and huma's own the API's spelling. A transformer does that for one API,
// where replacing huma.NewError would do it for the whole process.
func (a *API) respell(ctx huma.Context, _ string, body any) (any, error) {
	var p *problem.Problem
	switch failure := body.(type) {
	case refusal:
		p = failure.Problem
	case *huma.ErrorModel:
		p = fromHuma(failure)
	default:
		return body, nil
	}
	setErrorHeaders(p, ctx.SetHeader)
	ctx.SetHeader("Content-Type", jsonType)
	return a.spelling(p, logging.RequestID(ctx.Context())), nil
}

// fromHuma keeps the place and the rule of huma's first complaint, and drops the value, which may be a secret.
func fromHuma(failure *huma.ErrorModel) *problem.Problem {
	if len(failure.Errors) == 0 {
		return Malformed("it is empty")
	}
	first := failure.Errors[0]
	if failure.Status == http.StatusBadRequest {
		return Malformed(failure.Errors[len(failure.Errors)-1].Message)
	}
	_, field, _ := strings.Cut(first.Location, ".") // after body, query, path or header
	message := first.Message
	if rest, ok := strings.CutPrefix(message, "expected required property "); ok {
		field, message = strings.TrimPrefix(field+"."+strings.TrimSuffix(rest, " to be present"), "."), "is required"
	}
	switch {
	case message == "unexpected property":
		return UnknownField(field)
	case field == "":
		field = "body"
	}
	return Invalid(field, strings.TrimPrefix(message, "invalid value: "))
}

// UnknownField returns the problem of a field that the route does not have.
func UnknownField(name string) *problem.Problem {
	return Invalid(name, "is not a field of this request; check its spelling")
}

// Invalid is [problem.Invalid] for a field whose name came from the caller.
func Invalid(field, message string) *problem.Problem {
	if len(field) > maxFieldLength {
		field = strings.ToValidUTF8(field[:maxFieldLength], "") + "…"
	}
	return problem.Invalid(field, "%s", message)
}
