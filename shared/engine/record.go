package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/hookline/hookline/shared/engine/request"
	"github.com/hookline/hookline/shared/model/health"
	"github.com/hookline/hookline/shared/model/retry"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/store"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// stepStore is where the steps of stored deliveries are recorded.
type stepStore interface {
	Record(ctx context.Context, step webhook.Step) (store.Recorded, error)
}

// recordWithHealth stores an outcome and updates the health of the endpoint, which is given as the attempt read it.
func (a *attempts) recordWithHealth(ctx context.Context, j *job, endpoint *webhook.Endpoint, result request.Result, failuresBefore int64) error {
	until, busy := a.Profile.Retry.BusyUntil(a.lastAttempt(j, result))
	if busy && !j.Test && endpoint.Health.Busy.Excused(a.now()) {
		return a.concludeBusy(ctx, j, result.Attempt, until)
	}
	if recorded, err := a.recordAttempt(ctx, j, a.stepAfter(j, result), result.Attempt); !recorded {
		return err
	}
	return a.health.update(ctx, j.Delivery, endpoint.Health, result.Attempt, failuresBefore)
}

// concludeBusy has the whole endpoint wait, and puts the delivery back in its place.
func (a *attempts) concludeBusy(ctx context.Context, j *job, attempt webhook.Attempt, until time.Time) error {
	step := j.Parking()
	step.Busy, step.Faults, step.Lapses = true, 0, 0
	if recorded, err := a.recordAttempt(ctx, j, step, attempt); !recorded {
		return err
	}
	endpoint, err := a.health.change(ctx, j.Endpoint, func(state health.State) health.State {
		state.Busy = state.Busy.Asked(until, a.now())
		return state
	})
	if endpoint != nil {
		j.slot.Learn(attempt, endpoint.Health.Busy.Limit)
	}
	return err
}

func (a *attempts) lastAttempt(j *job, result request.Result) retry.Attempt {
	return retry.Attempt{
		Number: result.Attempt.Number - j.BusyAttempts, StartedAt: result.Attempt.StartedAt, EndedAt: a.now(),
		StatusCode: result.Attempt.StatusCode, RetryAfter: result.RetryAfter,
	}
}

// stepAfter decides where an attempt leaves the delivery: at its end, or waiting for a retry.
func (a *attempts) stepAfter(j *job, result request.Result) webhook.Step {
	if result.Attempt.Succeeded() {
		return j.Ending(a.end(webhook.Succeeded, "", ""))
	}
	if next, again := a.Profile.Retry.NextAttempt(a.lastAttempt(j, result), rand.Float64()); again && !j.Test {
		return j.Retrying(next)
	}
	end := a.end(webhook.Failed, webhook.AttemptsExhausted, "")
	end.Unannounced = !j.Test && announced(j.Ref.Tenant())
	return j.Ending(end)
}

// recordAttempt records the step together with its attempt, and reports whether the lease still held.
func (a *attempts) recordAttempt(ctx context.Context, j *job, step webhook.Step, attempt webhook.Attempt) (bool, error) {
	step.Attempt = &attempt
	recorded, err := a.record(ctx, j, step)
	a.logAttempt(ctx, j.Delivery, step, recorded)
	if recorded && !step.DueAt.IsZero() && cmp.Or(j.movedTo, j.OrderKey) != "" {
		a.hastenIfSuppressed(ctx, j)
	}
	if recorded && step.Unannounced {
		exhausted := *j.Delivery
		exhausted.AttemptCount, exhausted.FinishedAt = attempt.Number, step.FinishedAt
		if err := a.health.announceExhausted(ctx, &exhausted); err != nil {
			a.logRow(j.Delivery).WarnContext(ctx, "exhaustion not announced; the sweep will do it", "error", err)
		}
	}
	return recorded, err
}

// record stores a step, and asks for the task of a retry. It reports false if the delivery is another worker's.
//
// It does so even if the handler's time is up, since that is when a lease most needs handing back,
// and it persists while the lease lasts: an attempt that goes unrecorded is made again.
func (a *attempts) record(ctx context.Context, j *job, step webhook.Step) (recorded bool, err error) {
	const tries = 4
	for range tries {
		if recorded, err = a.write(context.WithoutCancel(ctx), j, step); err == nil || !a.now().Before(j.DueAt) {
			break
		}
	}
	if recorded && !step.DueAt.IsZero() {
		a.Hint(ctx, tasks.Attempt(j.Delivery, step.DueAt))
	}
	return recorded, err
}

func (a *attempts) write(ctx context.Context, j *job, step webhook.Step) (bool, error) {
	if j.unsaved != nil {
		// Its turn looks at the order key afterwards.
		if added, err := j.unsaved.saveAfter(ctx, j.Delivery, step); added || err != nil {
			return added, err
		}
	}
	recorded, err := a.steps.Record(ctx, step)
	if j.movedTo = recorded.MovedTo; err == nil && j.OrderKey != "" {
		// One that was not stored may have been erased.
		j.ended, j.lookAgain = recorded.Stored && step.Status != webhook.Pending, !recorded.Stored || step.Behind
	}
	return recorded.Stored, err
}

// The rest are the ways in which a lease ends without a request. None of them spends an attempt.

// finish ends the delivery.
func (a *attempts) finish(ctx context.Context, j *job, end webhook.End) error {
	recorded, err := a.record(ctx, j, j.Ending(end))
	if recorded {
		a.logRow(j.Delivery).InfoContext(ctx, "delivery ended without a request", "status", end.Status, "reason", end.Reason)
	}
	return err
}

// withhold ends a delivery that has no body. A filter or template that fails shows in the endpoint's health, since nothing else would.
func (a *attempts) withhold(ctx context.Context, j *job, payload request.Payload) error {
	err := a.finish(ctx, j, a.end(webhook.Withheld, payload.Withheld, payload.Detail))
	record := a.Profile.HealthRules().RecordFilterError
	switch {
	case err != nil, j.Test:
		return err
	case payload.Withheld == webhook.TemplateError:
		record = a.Profile.HealthRules().RecordTemplateError
	case payload.Withheld != webhook.FilterError:
		return nil
	}
	_, err = a.health.change(context.WithoutCancel(ctx), j.Endpoint, func(state health.State) health.State {
		return record(state, string(j.Ref.ID()), payload.Detail, a.now())
	})
	return err
}

// park puts the delivery in its endpoint's backlog. While the hold lets nothing through, whoever ends it asks for a task.
func (a *attempts) park(ctx context.Context, j *job, hold webhook.Wait) error {
	recorded, err := a.record(ctx, j, j.Parking())
	if recorded && hold.AllowsSending(a.now()) {
		a.wakeBacklog(ctx, j.Endpoint, j.EventSize)
	}
	return err
}

// postpone backs off after a fault of ours, such as the database, a key or the projector.
func (a *attempts) postpone(ctx context.Context, j *job, fault error) error {
	if ctx.Err() != nil {
		return a.park(ctx, j, webhook.Wait{}) // The process is shutting down, and nothing is wrong.
	}
	step := j.Postponing(a.now(), rand.Float64())
	a.logRow(j.Delivery).ErrorContext(ctx, "delivery postponed by a fault of ours", "error", fault, "nextAttemptAt", step.DueAt)
	a.meters.count(ctx, outcomePostponed)
	_, err := a.record(ctx, j, step)
	return err
}
