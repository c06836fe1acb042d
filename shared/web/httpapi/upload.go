package httpapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/shared/model/problem"
)

// DefaultMaxBody is the size of the largest body that a route takes, unless it says otherwise.
const DefaultMaxBody = 256 << 10

const (
	// smallBody is the part of a body that is not charged for. A connection's own buffers are as large.
	smallBody = 8 << 10
	// maxPiece is the most that is allocated at once while a body arrives.
	maxPiece = 256 << 10
	// An upload is slow once less than slowBytes arrive in a checkInterval.
	checkInterval = time.Second
	slowBytes     = 8 << 10
	// A body must arrive within bodyTimeout, and never pause for stallTimeout.
	bodyTimeout  = 30 * time.Second
	stallTimeout = 10 * time.Second
)

// receive returns the request's body, without any byte order mark.
func (x *exchange) receive(declared, limit int64) ([]byte, error) {
	if x.unreadBody == nil {
		return nil, nil
	}
	if declared > limit {
		return nil, tooLarge(limit)
	}
	if declared > 0 {
		limit = declared
	}
	watch := x.watchUpload()
	body, err := x.readAll(limit, &watch.arrived)
	if cause := watch.stop(); cause != nil {
		err = cause
	}
	if err != nil {
		// At once, so that of several large uploads that do not all fit, the others go on.
		x.bodyBytes.give(x.caller, x.bodyCharge)
		x.bodyCharge = 0
		return nil, err
	}
	x.unreadBody = nil
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

// readAll charges for what has arrived and never for what was declared. It joins its pieces only at the end,
// so that an upload which stalls has caused no large copy.
func (x *exchange) readAll(limit int64, arrived *atomic.Int64) ([]byte, error) {
	var full [][]byte
	var total int64
	// The spare byte is room to meet the end, or to find that the body goes past the limit.
	piece := make([]byte, 0, min(smallBody, limit+1))
	for {
		if len(piece) == cap(piece) {
			size := min(total, maxPiece, limit+1-total)
			// A body must leave as much of its caller's share as it takes. So large ones never crowd out smaller
			// ones, which matters because one key publishes for all organizations.
			if !x.bodyBytes.take(x.caller, size, x.bodyCharge+size) {
				return nil, overloaded("large uploads")
			}
			x.bodyCharge += size
			full, piece = append(full, piece), make([]byte, 0, size)
		}
		n, err := x.unreadBody.Read(piece[len(piece):cap(piece)])
		piece, total = piece[:len(piece)+n], total+int64(n)
		arrived.Add(int64(n))
		switch {
		case total > limit:
			return nil, tooLarge(limit)
		case errors.Is(err, io.EOF) && full == nil:
			return piece, nil
		case errors.Is(err, io.EOF):
			return bytes.Join(append(full, piece), nil), nil
		case err != nil:
			return nil, Malformed("it was cut short")
		}
	}
}

// uploadWatch interrupts an upload that takes too long, or that is slow while its caller has too many slow ones.
type uploadWatch struct {
	exchange *exchange
	// arrived counts the bytes since the last check.
	arrived atomic.Int64

	mu              sync.Mutex
	timer           *time.Timer
	elapsed, paused time.Duration
	slow, stopped   bool
	cause           error
}

func (x *exchange) watchUpload() *uploadWatch {
	// The watch replaces the server's own deadline, which could not say what was wrong.
	_ = http.NewResponseController(x.client).SetReadDeadline(time.Time{})
	w := &uploadWatch{exchange: x}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(checkInterval, w.check)
	return w
}

func (w *uploadWatch) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	if w.cause = w.record(w.arrived.Swap(0)); w.cause != nil {
		_ = http.NewResponseController(w.exchange.client).SetReadDeadline(time.Now())
		return
	}
	w.timer.Reset(checkInterval)
}

// record notes how much arrived in one interval, and returns why the upload must end, if it must.
func (w *uploadWatch) record(arrived int64) error {
	w.elapsed, w.paused = w.elapsed+checkInterval, w.paused+checkInterval
	if arrived > 0 {
		w.paused = 0
	}
	switch {
	case w.paused >= stallTimeout:
		return problem.New(http.StatusRequestTimeout, RequestTimeout, "nothing more of the body arrived for %s", stallTimeout)
	case w.elapsed >= bodyTimeout:
		return problem.New(http.StatusRequestTimeout, RequestTimeout, "the body did not arrive within %s", bodyTimeout)
	case arrived < slowBytes && !w.slow:
		if w.slow = w.exchange.slowUploads.take(w.exchange.caller, 1, 0); !w.slow {
			return overloaded("slow uploads")
		}
	}
	return nil
}

// stop ends the watch, and returns why it interrupted the upload, if it did.
func (w *uploadWatch) stop() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
	if w.slow {
		w.exchange.slowUploads.give(w.exchange.caller, 1)
	}
	return w.cause
}

func tooLarge(limit int64) *problem.Problem {
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return problem.New(http.StatusRequestEntityTooLarge, problem.PayloadTooLarge, "the body is over this route's limit of %s", size)
}
