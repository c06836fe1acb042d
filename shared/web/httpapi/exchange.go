package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/hookline/hookline/shared/model/problem"
)

const (
	// answerTimeout is how long a caller has to read an answer.
	answerTimeout = 30 * time.Second
	// smallAnswer is not charged for, since the system's buffers take it at once.
	smallAnswer = 32 << 10
	// discardTime is how long a refused caller may go on sending. Many clients read no answer until they have sent all.
	discardTime = time.Second
)

// exchange is one request and its answer, with what they have borrowed.
//
// It is the handler's [http.ResponseWriter], and keeps the answer until the handler has returned. A caller that does
// not read then holds only those bytes, which can be counted, and not all that the handler made them from.
type exchange struct {
	resources
	client http.ResponseWriter
	// caller is whose share it draws on. It is empty until a credential has been checked.
	caller string
	// unreadBody is the request's body until all of it has arrived.
	unreadBody io.Reader
	bodyCharge int64
	counted    bool
	// endRead is set while the request runs as a read.
	endRead func()

	status int
	answer bytes.Buffer
}

type exchangeKey struct{}

func exchangeOf(r *http.Request) *exchange {
	x, _ := r.Context().Value(exchangeKey{}).(*exchange)
	return x
}

type callerKey struct{}

// WithCaller is for a [Guard] to say whose share of the [Limits] a request draws on. By default it is the credential's.
func WithCaller(ctx context.Context, caller string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Admit brings a request for a mounted page under the caller's share of the [Limits], and receives its body.
// Call it once, after checking the credential and before any other work. Those without one share the empty name.
func Admit(r *http.Request, caller string) error {
	x := exchangeOf(r)
	if x == nil { // The page is served without an API around it.
		return nil
	}
	body, err := x.admit(r, caller, DefaultMaxBody, isSafe(r.Method))
	if p, refused := problem.From(err); refused {
		setErrorHeaders(p, x.Header().Set)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

func isSafe(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// admit returns the whole body once the request may be served. A request is counted only when its body has arrived,
// so stalled uploads keep no other request out, not even one with the same credential.
func (x *exchange) admit(r *http.Request, caller string, maxBody int64, isRead bool) ([]byte, error) {
	x.caller = caller
	body, err := x.receive(r.ContentLength, maxBody)
	if err != nil || caller == "" { // Without a credential there is nothing to read or change, and so nothing to share out.
		return body, err
	}
	if x.counted = x.requests.take(caller, 1, 0); !x.counted {
		return nil, overloaded("requests")
	}
	if !isRead {
		return body, nil
	}
	if x.endRead, err = x.reads.wait(r.Context(), caller); err == nil && x.answerBytes.overShare(caller) {
		err = overloaded("unread answers")
	}
	return body, err
}

func (x *exchange) Header() http.Header { return x.client.Header() }

func (x *exchange) WriteHeader(status int) { x.status = cmp.Or(x.status, status) }

func (x *exchange) Write(p []byte) (int, error) {
	x.WriteHeader(http.StatusOK)
	return x.answer.Write(p)
}

// discardAnswer makes room for an error in place of what the handler wrote.
func (x *exchange) discardAnswer() {
	x.status, x.answer = 0, bytes.Buffer{}
	x.Header().Del("Content-Length")
	x.Header().Del("Content-Disposition")
}

// finish sends the answer and gives back all that was borrowed. If there is no room to hold a read's answer,
// it calls refuse for another. The answer to a change is always sent.
func (x *exchange) finish(refuse func(error)) {
	x.bodyBytes.give(x.caller, x.bodyCharge)
	if x.counted {
		defer x.requests.give(x.caller, 1)
	}
	if size := int64(x.answer.Len()); size > smallAnswer {
		defer x.answerBytes.give(x.caller, size)
		if fits := x.answerBytes.charge(x.caller, size); !fits && x.endRead != nil {
			x.discardAnswer()
			refuse(overloaded("unread answers"))
		}
	}
	if x.endRead != nil {
		x.endRead() // only now, so that the caller's next read finds this answer charged
	}
	x.send()
}

// send ignores errors: a write fails only if the caller has gone, and a writer that has no deadlines has no slow callers.
func (x *exchange) send() {
	connection := http.NewResponseController(x.client)
	_ = connection.SetWriteDeadline(time.Now().Add(answerTimeout))
	if x.answer.Len() > 0 {
		x.Header().Set("Content-Length", strconv.Itoa(x.answer.Len()))
	}
	// Unless the connection is to be closed, net/http waits for the rest of the body before it answers.
	closing := x.unreadBody != nil && connection.SetReadDeadline(time.Now().Add(discardTime)) == nil
	if closing {
		x.Header().Set("Connection", "close")
	}
	x.client.WriteHeader(cmp.Or(x.status, http.StatusOK))
	_, _ = x.answer.WriteTo(x.client)
	if closing && connection.Flush() == nil {
		_, _ = io.Copy(io.Discard, x.unreadBody)
	}
}
