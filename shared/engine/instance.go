package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/engine/request"
	"github.com/hookline/hookline/shared/model/envelope"
	"github.com/hookline/hookline/shared/model/health"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/tasks"
)

const (
	// storeAllowance is the part of a lease that is for reading, and as much again for recording.
	storeAllowance = 5 * time.Second
	hintTimeout    = 3 * time.Second
)

// instance is what all parts of one process's engine share.
type instance struct {
	Config
	admission *admission.Control
	// draining are the endpoints whose backlogs a task of this instance is sending.
	draining loops[webhook.EndpointRef]
	meters   meters
	stopping atomic.Bool
}

func newInstance(config Config) *instance {
	return &instance{Config: config, admission: admission.New(config.Limits), meters: newMeters()}
}

// worker is one task or sweep under way. Nothing that it starts outlives it, since Cloud Run stops the CPU after the answer.
type worker struct {
	slots   *admission.Group
	running sync.WaitGroup
}

// newWorker returns a worker that makes at most so many attempts at once.
func (in *instance) newWorker(ctx context.Context, parallel int) *worker {
	w := &worker{}
	w.slots = in.admission.NewGroup(parallel, func(ref webhook.EndpointRef, size int) {
		w.running.Go(func() { in.Hint(ctx, tasks.Backlog(ref).WithEventSize(size)) })
	})
	return w
}

// tasksToFill returns how many tasks it takes to use so many slots.
func (in *instance) tasksToFill(slots int) int { return (slots + in.Parallel - 1) / in.Parallel }

// Hint enqueues tasks. It cannot fail, because the sweep finds the work that a lost task stood for.
func (in *instance) Hint(ctx context.Context, hints ...tasks.Task) {
	if err := in.enqueue(ctx, hints...); err != nil {
		in.Log.WarnContext(ctx, "task not enqueued; the sweep will make up for it", "error", err)
	}
}

func (in *instance) enqueue(ctx context.Context, hints ...tasks.Task) error {
	if len(hints) == 0 {
		return nil
	}
	// Work that is handed back at shutdown still needs its task.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hintTimeout)
	defer cancel()
	return in.Queue.Enqueue(ctx, hints...)
}

// wakeBacklog makes sure that someone looks at the endpoint's backlog, to which the caller has added an event of that size.
func (in *instance) wakeBacklog(ctx context.Context, ref webhook.EndpointRef, size int) {
	if in.needsTask(ref, size) {
		in.Hint(ctx, tasks.Backlog(ref).WithEventSize(size))
	}
}

// needsTask reports whether a backlog needs a task now. It does not if this instance is sending it,
// or has no room for it: then the attempt that makes room asks for the task.
func (in *instance) needsTask(ref webhook.EndpointRef, size int) bool {
	return in.stopping.Load() || (!in.draining.repeat(ref) && !in.admission.RemindWhenFree(ref, size))
}

// Stop has the engine start no more attempts. Those under way finish, or are handed back if their context ends.
func (in *instance) Stop() { in.stopping.Store(true) }

// mayStart reports whether an attempt started now could finish before its handler has to.
func (in *instance) mayStart(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return !in.stopping.Load() && ctx.Err() == nil && (!bounded || time.Until(deadline) >= in.leaseTime())
}

// leaseTime covers a whole attempt.
func (in *instance) leaseTime() time.Duration {
	return storeAllowance + request.PayloadTime + in.Requests.SendTime() + storeAllowance
}

func (in *instance) now() time.Time { return in.Clock.Now() }

// end returns the ending of a delivery as of now.
func (in *instance) end(status webhook.Status, reason webhook.Reason, detail string) webhook.End {
	now := in.now()
	return webhook.End{Status: status, Reason: reason, Detail: detail, FinishedAt: now, PurgeAt: now.Add(in.Profile.Retention.Deliveries)}
}

// permanentFailure returns the reason for which the endpoint's deliveries fail without an attempt, if there is one.
func (in *instance) permanentFailure(endpoint *webhook.Endpoint) webhook.Reason {
	switch {
	case !endpoint.Exists():
		return webhook.EndpointDeleted
	case endpoint.Health.Disabled() && in.Profile.Health.WhenDisabled == health.Fail:
		return webhook.EndpointDisabled
	}
	return ""
}

// assumedSize is what to reserve for an event of the stored size, which is zero if it is not known.
func assumedSize(stored int) int { return cmp.Or(stored, envelope.MaxBytes) }
