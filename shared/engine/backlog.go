package engine

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/model/health"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// backlogStore is what the sending of backlogs needs of the database.
type backlogStore interface {
	FirstParked(ctx context.Context, endpoint webhook.EndpointRef, limit int) ([]*webhook.Delivery, error)
	EndPending(ctx context.Context, endpoint webhook.EndpointRef, createdBy time.Time, end webhook.End) error
	Pace(ctx context.Context, endpoint webhook.EndpointRef, now, until time.Time) (bool, error)
}

// backlogs sends parked deliveries, as far as their endpoint's circuit, rate limit and receiver allow.
type backlogs struct {
	*instance
	db       backlogStore
	attempts *attempts
	health   *healthKeeper
	// suspect is full while a delivery that may be stopping its workers has just begun.
	suspect chan struct{}
	reads   *semaphore.Weighted
}

// frontReads is how many backlogs an instance reads at once. Those reads are not batched, so a flood of tasks
// could otherwise take every connection to the database from new events.
const frontReads = 2

// drain sends the endpoint's backlog for as long as the handler's time allows, and leaves the rest to another task.
// A receiver that takes more requests at once than one task may make gets several tasks.
func (b *backlogs) drain(ctx context.Context, w *worker, ref webhook.EndpointRef, size int) (err error) {
	if !b.draining.begin(ref, b.tasksToFill(b.Limits.PerEndpoint)) {
		return nil
	}
	askForHelp := sync.OnceFunc(func() { b.Hint(ctx, tasks.Backlog(ref)) })
	next := rest{size: size}
	for err == nil && b.mayStart(ctx) {
		if slot := b.reserve(ctx, w, ref, next.size); slot != nil {
			if next, err = b.sendSome(ctx, w, ref, slot); err == nil && !next.more && b.draining.finish(ref) {
				return nil
			}
			continue
		}
		if w.slots.Full() && b.admission.HasRoom(ref) {
			askForHelp()
		}
		if !w.slots.AwaitRelease(ctx) {
			break
		}
	}
	b.draining.abandon(ref)
	if err == nil {
		b.wakeBacklog(ctx, ref, next.size)
	}
	return err
}

func (b *backlogs) reserve(ctx context.Context, w *worker, ref webhook.EndpointRef, size int) *admission.Slot {
	const longestWait = time.Second
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	return w.slots.Reserve(ctx, ref, size)
}

// rest is what is left of a backlog.
type rest struct {
	// more is set if more of it could go at once.
	more bool
	// size is that of the next event, if it is known.
	size int
}

// sendSome starts deliveries from the front of the backlog: one in the caller's slot, and others in the slots that are free.
func (b *backlogs) sendSome(ctx context.Context, w *worker, ref webhook.EndpointRef, slot *admission.Slot) (rest, error) {
	rows, in, err := b.front(ctx, ref)
	if len(rows) == 0 {
		slot.Release()
		return rest{}, err
	}
	hold := in.Endpoint.Hold(in.Paused)
	b.admission.SetLimit(ref, in.Endpoint.Health.Busy.Limit)
	if size := assumedSize(rows[0].EventSize); !slot.Fit(size) {
		slot.Release()
		return rest{true, size}, nil
	}

	most := len(rows)
	if hold.Reason == webhook.WaitCircuit || isSuspect(rows[0]) {
		most = 1
	} else if hold.Reason == webhook.WaitRateLimited {
		most, _ = rateWindow(in.Endpoint.RateLimit, most)
	}
	wanted := []admitted{{rows[0].Ref, slot}}
	for _, row := range rows[1:most] {
		if isSuspect(row) {
			break
		}
		if slot = w.slots.TryReserve(ref, assumedSize(row.EventSize)); slot == nil {
			break
		}
		wanted = append(wanted, admitted{row.Ref, slot})
	}
	next := rest{more: (hold.Reason == "" || hold.Reason == webhook.WaitBusy) && (len(wanted) < len(rows) || len(rows) == b.frontLength())}
	if len(wanted) < len(rows) {
		next.size = assumedSize(rows[len(wanted)].EventSize)
	}
	return next, b.start(ctx, w, in.Endpoint, hold.Reason, wanted, isSuspect(rows[0]))
}

func isSuspect(row *webhook.Delivery) bool { return row.Lapses >= suspectAfter }

// frontLength is one more than can be admitted at once, which tells whether the backlog goes on.
func (b *backlogs) frontLength() int { return min(b.Limits.PerEndpoint, b.Parallel) + 1 }

// front returns the first deliveries of the backlog, unless something holds them all. It ends those of an endpoint that is gone.
func (b *backlogs) front(ctx context.Context, ref webhook.EndpointRef) (rows []*webhook.Delivery, in input, err error) {
	var reads errgroup.Group
	reads.Go(func() (err error) { in, err = b.attempts.inputs.ofEndpoint(ctx, ref); return })
	reads.Go(func() (err error) {
		if err = b.reads.Acquire(ctx, 1); err == nil {
			defer b.reads.Release(1)
			rows, err = b.db.FirstParked(ctx, ref, b.frontLength())
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, in, err
	}
	if reason := b.permanentFailure(in.Endpoint); reason != "" {
		return nil, in, b.db.EndPending(ctx, ref, b.now(), b.end(webhook.Failed, reason, ""))
	}
	if !in.Endpoint.Hold(in.Paused).AllowsSending(b.now()) {
		return nil, in, nil
	}
	return rows, in, nil
}

// start takes the endpoint's probe or a window of its rate limit, if it is held by either, and then claims and attempts the deliveries.
func (b *backlogs) start(ctx context.Context, w *worker, endpoint *webhook.Endpoint, hold webhook.WaitReason, wanted []admitted, suspect bool) (err error) {
	won, afterwards := true, func() {}
	switch hold {
	case webhook.WaitCircuit:
		won, afterwards, err = b.takeProbe(ctx, endpoint.Ref)
	case webhook.WaitRateLimited:
		won, err = b.takeWindow(ctx, endpoint, len(wanted))
	default:
	}
	if won && suspect {
		won, afterwards = b.isolate(ctx, afterwards)
	}
	if !won {
		for _, want := range wanted {
			want.slot.Release()
		}
		return err
	}
	jobs, err := b.attempts.claim(ctx, wanted...)
	if len(jobs) == 0 {
		afterwards()
		return err
	}
	jobs[0].done = afterwards // A probe or a suspect goes alone.
	for _, j := range jobs {
		j.worker, j.allowedBy = w, hold
		b.attempts.start(ctx, w, j)
	}
	return nil
}

// isolate waits until no other suspect has just begun. That ends with its attempt, or after a second, so that a slow
// receiver cannot hold up the others. The returned function, which ends this one's, also calls afterwards.
func (b *backlogs) isolate(ctx context.Context, afterwards func()) (bool, func()) {
	select {
	case b.suspect <- struct{}{}:
	case <-ctx.Done():
		afterwards()
		return false, nil
	}
	leave := sync.OnceFunc(func() { <-b.suspect })
	timer := time.AfterFunc(time.Second, leave)
	return true, func() {
		timer.Stop()
		leave()
		afterwards()
	}
}

// takeProbe takes the right to send one delivery through the open circuit, unless another worker has it.
// A probe that fails goes to the back of the backlog, so a single bad event cannot keep the circuit open.
// handOn gives the right back if the attempt brought no outcome.
func (b *backlogs) takeProbe(ctx context.Context, ref webhook.EndpointRef) (won bool, handOn func(), err error) {
	until := b.now().Add(b.leaseTime())
	_, err = b.health.change(ctx, ref, func(state health.State) health.State {
		if won = state.MayProbe(b.now()); won {
			return state.Probing(until)
		}
		return state
	})
	return won && err == nil, func() {
		var unused bool
		_, err := b.health.change(context.WithoutCancel(ctx), ref, func(state health.State) health.State {
			if unused = state.ProbeUntil.Equal(until); unused {
				return state.Probing(time.Time{})
			}
			return state
		})
		if err == nil && unused { // After an error the probe's lease simply lapses.
			b.Hint(ctx, tasks.Backlog(ref))
		}
	}, err
}

// takeWindow takes the time that n requests use up under the rate limit, and schedules the next window.
// The endpoint's document holds the end of the window, so the limit holds across instances.
func (b *backlogs) takeWindow(ctx context.Context, endpoint *webhook.Endpoint, n int) (bool, error) {
	_, length := rateWindow(endpoint.RateLimit, n)
	now := b.now()
	won, err := b.db.Pace(ctx, endpoint.Ref, now, now.Add(length))
	if won {
		b.Hint(ctx, tasks.Backlog(endpoint.Ref).NotBefore(now.Add(length)))
	}
	return won, err
}

// rateWindow returns how many of the ready requests may leave together, and how long the next must then wait,
// so that no second holds more than the limit.
func rateWindow(limit, ready int) (n int, length time.Duration) {
	const windowsPerSecond = 20
	burst := max(1, limit/windowsPerSecond)
	n = min(ready, burst)
	// A second may end just after a burst, so the steady rate leaves room for one.
	rate := limit - burst + 1
	return n, time.Duration((n*1000+rate-1)/rate) * time.Millisecond
}
