package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/shared/model/health"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/store"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// healthKeeper stores changes of the endpoints' health and sees to their consequences.
type healthKeeper struct {
	*instance
	states interface {
		ChangeHealth(ctx context.Context, ref webhook.EndpointRef, apply func(*webhook.Endpoint) health.State) (*webhook.Endpoint, error)
	}
	endpoints interface {
		Endpoint(ctx context.Context, ref webhook.EndpointRef) (*webhook.Endpoint, error)
	}
	pending interface {
		EndPending(ctx context.Context, endpoint webhook.EndpointRef, createdBy time.Time, end webhook.End) error
		EndIfPending(ctx context.Context, ref webhook.DeliveryRef, end webhook.End) error
	}
	notices interface {
		AddNotice(ctx context.Context, notice *webhook.Notice) error
	}
	exhausted interface {
		MarkAnnounced(ctx context.Context, ref webhook.DeliveryRef) error
	}
	// failures counts this instance's failed attempts, to any endpoint.
	failures atomic.Int64
}

// update lets a recorded attempt bear on its endpoint's health. before and failuresBefore are from the attempt's start.
func (h *healthKeeper) update(ctx context.Context, row *webhook.Delivery, before health.State, attempt webhook.Attempt, failuresBefore int64) error {
	if attempt.Succeeded() && h.failures.Load() == failuresBefore && h.Profile.HealthRules().IgnoresSuccess(before) {
		return nil // A healthy endpoint's success costs not even a read.
	}
	outcome := health.Outcome{
		Epoch: before.Epoch, Succeeded: attempt.Succeeded(), StatusCode: attempt.StatusCode,
		Class: string(attempt.Failure), Detail: attempt.Detail, DeliveryID: string(row.Ref.ID()),
	}
	apply := func(state health.State) health.State {
		if row.Test {
			return state.ReadyToProbe(h.now())
		}
		return h.Profile.HealthRules().Record(state, outcome, h.now())
	}
	if !outcome.Succeeded {
		if row.Test {
			return nil
		}
		h.failures.Add(1)
	}
	endpoint, err := h.change(ctx, row.Endpoint, apply)
	reason := h.permanentFailure(endpoint)
	if err != nil || outcome.Succeeded || reason == "" {
		return err
	}
	// Disabling passed over this delivery if it was leased at the time.
	return h.pending.EndIfPending(ctx, row.Ref, h.end(webhook.Failed, reason, ""))
}

// change stores a change of health and asks for the tasks that follow from it. It returns the endpoint, or nil if that is gone.
func (h *healthKeeper) change(ctx context.Context, ref webhook.EndpointRef, apply func(health.State) health.State) (*webhook.Endpoint, error) {
	var before health.State
	endpoint, err := h.states.ChangeHealth(ctx, ref, func(e *webhook.Endpoint) health.State {
		if before = e.Health; e.Deleted {
			return before
		}
		return apply(before)
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	after := endpoint.Health
	var hints []tasks.Task
	if after.LastFollowUpID > before.LastFollowUpID {
		hints = append(hints, tasks.FollowUp(ref))
	}
	// The circuit opened, closed or had its pause cut short, or a busy receiver has asked for a longer wait.
	if (!after.OpenUntil.Equal(before.OpenUntil) || after.Busy.Until.After(before.Busy.Until)) && !after.Disabled() {
		hints = append(hints, tasks.Backlog(ref).NotBefore(endpoint.Hold(false).Until))
	}
	h.logHealth(ctx, endpoint, before)
	h.Hint(ctx, hints...)
	return endpoint, nil
}
