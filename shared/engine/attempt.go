package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/engine/request"
	"github.com/hookline/hookline/shared/model/webhook"
)

const (
	// maxRecording bounds the successes that have given up their slots and wait to be recorded. A crash repeats them.
	maxRecording = 1024
	// A delivery whose lease has lapsed suspectAfter times in a row is sent apart from the other suspects,
	// so that only the one which stops its workers reaches maxLapses, and fails.
	suspectAfter, maxLapses = 2, 5
)

var errLeaseTooShort = errors.New("too little of the lease is left to send the request")

// attempts runs the one attempt routine, for first attempts, retries, backlogs, tests and pulls alike.
type attempts struct {
	*instance
	health    *healthKeeper
	inputs    inputs
	leases    leaseStore
	steps     stepStore
	order     orderStore
	recording *semaphore.Weighted
	// timeouts paces the release of the slow endpoints' slots by attempts that got no answer.
	// Those tend to end all at once, and each slot leads to a task and a new attempt.
	timeouts *rate.Limiter
	// ordered counts the jobs under way that have an order key.
	ordered atomic.Int32
}

func newAttempts(in *instance, health *healthKeeper) *attempts {
	const slotsPerTimeout, burst = 32, 4 // One a second for so many slots keeps the slow endpoints' half in use.
	return &attempts{
		timeouts: rate.NewLimiter(rate.Limit(in.Limits.Total)/slotsPerTimeout, burst),
		instance: in, health: health, recording: semaphore.NewWeighted(maxRecording),
		inputs: newInputs(in.Store.Attempts, &health.failures), leases: in.Store.Backlogs, steps: in.Store.Attempts, order: in.Store.Ordering,
	}
}

// job is a delivery whose lease this instance holds.
type job struct {
	*webhook.Delivery
	// slot is nil for a test or a pull, which the APIs limit themselves.
	slot *admission.Slot
	// unsaved is nil if the delivery was stored before the job began.
	unsaved *unsaved
	// worker may attempt the next delivery in order. It is nil in a dispatch task, which makes exactly one attempt.
	worker *worker
	// allowedBy is the hold of its endpoint that has let it through: it is a circuit's probe, is within a rate limit, or is pulled.
	allowedBy webhook.WaitReason
	// inOrder is set if it is known that no delivery comes before it.
	inOrder bool
	// reading is set if its reads began before it did.
	reading *reading
	// line is set if the same worker has just ended the delivery before it.
	line *line
	// done, if set, is called when the job is over.
	done func()

	// recording is set while it counts towards maxRecording.
	recording bool
	// ended is set once an ordered delivery has ended, and lookAgain if another may have become its key's first in some other way.
	ended, lookAgain bool
	// movedTo is the order key that it has got since it was claimed, if any.
	movedTo webhook.OrderKey
}

// start runs the job in a goroutine of the worker's.
func (a *attempts) start(ctx context.Context, w *worker, j *job) {
	w.running.Go(func() {
		growStack()
		if err := a.run(ctx, j); err != nil {
			a.logRow(j.Delivery).ErrorContext(ctx, "delivery not recorded; the sweep will take it up", "error", err)
		}
	})
}

// growStack gives a new goroutine the stack that an attempt needs, while it has next to nothing to copy.
// Growing it step by step, deep in the attempt, takes a twentieth of a busy instance's CPU.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	runtime.KeepAlive(&frame)
}

// run makes the job's attempt and records what came of it. An error is the database's.
// If it kept the outcome from being recorded, the lease lapses and the delivery is tried again.
func (a *attempts) run(ctx context.Context, j *job) (err error) {
	if j.OrderKey != "" {
		a.ordered.Add(1)
		defer a.ordered.Add(-1)
	}
	defer a.close(ctx, j)
	defer func() {
		if cause := recover(); cause != nil {
			err = a.postpone(ctx, j, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	out, err := a.prepare(ctx, j)
	if out == nil {
		return err
	}
	if j.unsaved != nil {
		if may, err := j.unsaved.maySend(context.WithoutCancel(ctx), j.Delivery); !may {
			return err
		}
	}
	// A worker that was held up must not send beside the one that has taken over.
	if a.now().Add(a.Requests.SendTime()).After(j.DueAt) {
		return a.postpone(ctx, j, errLeaseTooShort)
	}

	endpoint, event := out.endpoint, out.event
	sending, span := startSpan(ctx, "attempt", event)
	defer span.End()
	result, err := a.Requests.Send(sending, out.Request)
	if err != nil {
		return a.postpone(sending, j, err)
	}
	j.slot.Learn(result.Attempt, endpoint.Health.Busy.Limit)
	// A failure keeps its slot until the endpoint's health knows, so that an opening circuit stops the next attempt.
	if result.Attempt.Succeeded() && a.recording.TryAcquire(1) {
		j.recording = true
		j.slot.Release()
		a.readAhead(ctx, j)
	}
	a.observe(sending, span, j.Delivery, event, result.Attempt)

	// The receiver has been told, so from here on not even a shutdown stops the record.
	err = a.recordWithHealth(context.WithoutCancel(sending), j, endpoint, result, out.failuresBefore)
	if result.Attempt.Failure == webhook.FailureTimeout && j.slot.Slow() {
		_ = a.timeouts.Wait(ctx) // It does not wait if the handler has no time for that.
	}
	return err
}

// close gives back what the job held, and lets the next delivery in order go.
func (a *attempts) close(ctx context.Context, j *job) {
	j.slot.Release()
	if j.recording {
		a.recording.Release(1)
	}
	if j.done != nil {
		j.done()
	}
	a.passOn(ctx, j)
}

// outgoing is a request and what it was made from. The event has no payload.
type outgoing struct {
	*request.Request
	endpoint *webhook.Endpoint
	event    *webhook.Event
	// failuresBefore is [healthKeeper.failures] from before the endpoint was read.
	failuresBefore int64
}

// prepare reads everything anew and builds the request. If none is to leave, it records why and returns nil.
func (a *attempts) prepare(ctx context.Context, j *job) (*outgoing, error) {
	// A pulled delivery's lease lapses whenever the customer does not acknowledge it.
	if j.Lapses >= maxLapses && j.allowedBy != webhook.WaitPull {
		return nil, a.finish(ctx, j, a.end(webhook.Failed, webhook.WorkerCrashed, "the service stopped each time that it tried to send this delivery"))
	}
	in, mayGo, err := a.read(ctx, j)
	if err != nil {
		return nil, a.postpone(ctx, j, err)
	}
	if !mayGo {
		_, err := a.record(ctx, j, j.FallingBehind())
		return nil, err
	}
	if reason := a.permanentFailure(in.Endpoint); reason != "" && (!j.Test || reason == webhook.EndpointDeleted) {
		return nil, a.finish(ctx, j, a.end(webhook.Failed, reason, ""))
	}
	if j.Unmatched && in.Event != nil && in.Endpoint.Declines(in.Event) != "" {
		return nil, a.finish(ctx, j, a.end(webhook.Withheld, webhook.Filtered, "the endpoint does not subscribe to this event"))
	}
	if in.Event != nil && !j.Test {
		if key := in.Endpoint.OrderKeyOf(in.Event); key != "" && key != j.OrderKey && j.OrderKey < in.Endpoint.FirstOrderKey() {
			return nil, a.moveTo(ctx, j, in.Endpoint, key)
		}
	}
	if hold := a.holdOn(j, in); hold.Reason != "" {
		return nil, a.park(ctx, j, hold)
	}

	payload, err := a.Requests.Payload(ctx, j.Delivery, in.Endpoint, in.shared)
	if err != nil {
		return nil, a.postpone(ctx, j, err)
	}
	if payload.Withheld != "" {
		return nil, a.withhold(ctx, j, payload)
	}
	event := cmp.Or(in.Event, &webhook.Event{})
	j.slot.Resize(max(event.PayloadSize(), payload.Body.Len()))
	signed, err := a.Requests.Sign(j.Delivery, in.Endpoint, payload)
	if err != nil {
		return nil, a.postpone(ctx, j, err)
	}
	return &outgoing{signed, in.Endpoint, event.Bare(), in.failures}, nil
}

// holdOn returns what holds the job back, if anything does. A test goes whatever its endpoint's health and rate limit.
func (a *attempts) holdOn(j *job, in input) webhook.Wait {
	endpoint := in.Endpoint
	if j.Test {
		endpoint = &webhook.Endpoint{Pull: endpoint.Pull}
	}
	if hold := endpoint.Hold(in.Paused); hold.Reason != j.allowedBy || a.now().Before(endpoint.Health.Busy.Until) {
		return hold
	}
	return webhook.Wait{}
}
