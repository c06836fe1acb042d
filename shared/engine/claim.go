package engine

import (
	"context"
	"time"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// leaseStore is what a claim needs of the database.
type leaseStore interface {
	Lease(ctx context.Context, refs []webhook.DeliveryRef, now time.Time, length time.Duration) ([]*webhook.Delivery, error)
	Park(ctx context.Context, ref webhook.DeliveryRef, now time.Time) (bool, error)
}

// admitted is a stored delivery for which a slot has been reserved.
type admitted struct {
	ref  webhook.DeliveryRef
	slot *admission.Slot
}

// claim leases the deliveries, and returns a job for each that nobody else has taken. It gives back the slots of the others.
// So nothing ever waits in memory on a lease.
func (a *attempts) claim(ctx context.Context, wanted ...admitted) ([]*job, error) {
	refs := make([]webhook.DeliveryRef, len(wanted))
	for i, want := range wanted {
		refs[i] = want.ref
	}
	// A lease that was taken must be used or handed back, or it would count as a crash.
	rows, err := a.leases.Lease(context.WithoutCancel(ctx), refs, a.now(), a.leaseTime())
	var jobs []*job
	for i, want := range wanted {
		if err != nil || rows[i] == nil {
			want.slot.Release()
		} else {
			jobs = append(jobs, &job{Delivery: rows[i], slot: want.slot})
		}
	}
	return jobs, err
}

// dispatch makes the one attempt that a task asks for, or parks the delivery if there is no room for it.
func (a *attempts) dispatch(ctx context.Context, w *worker, task tasks.Task) error {
	j, err := a.claimOrPark(ctx, w, &webhook.Delivery{Ref: task.Delivery, Endpoint: task.Endpoint, EventSize: task.EventSize}, false)
	if j != nil {
		a.start(ctx, w, j)
	}
	return err
}

// claimOrPark admits and claims one delivery. Without a worker or a slot it leaves that to the endpoint's backlog.
// It returns nil if the caller is not to attempt it. An ordered delivery's reads begin beside its claim.
func (a *attempts) claimOrPark(ctx context.Context, w *worker, row *webhook.Delivery, inOrder bool) (*job, error) {
	const longestWait = time.Second
	var slot *admission.Slot
	if w != nil && a.mayStart(ctx) {
		waiting, cancel := context.WithTimeout(ctx, longestWait)
		slot = w.slots.Reserve(waiting, row.Endpoint, assumedSize(row.EventSize))
		cancel()
	}
	if slot == nil {
		parked, err := a.leases.Park(context.WithoutCancel(ctx), row.Ref, a.now())
		if parked {
			a.wakeBacklog(ctx, row.Endpoint, row.EventSize)
		}
		return nil, err
	}
	var early *reading
	if row.OrderKey != "" { // A key sends one at a time, so what its attempts wait for bounds its rate.
		early = a.beginReading(ctx, row, inOrder)
		defer early.done.Wait()
	}
	jobs, err := a.claim(ctx, admitted{row.Ref, slot})
	if len(jobs) == 0 {
		return nil, err
	}
	if jobs[0].OrderKey == row.OrderKey {
		jobs[0].reading = early
	}
	return jobs[0], nil
}
