package engine

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/batch"
	"github.com/hookline/hookline/shared/platform/store"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// parkedHints asks for the attempts of deliveries that a turn has parked alone. Several share a task,
// since a burst for many slow endpoints would otherwise cost as many tasks.
type parkedHints struct {
	*instance
	waiting *batch.Batcher[tasks.Task, struct{}]
	perTask int
	// slow spreads out those to slow and untried endpoints, so that filling their half of the slots takes a second.
	// All at once, they would take the CPU from the endpoints that answer.
	slow *rate.Limiter
}

func newParkedHints(in *instance) *parkedHints {
	const burst = 32
	p := &parkedHints{instance: in, perTask: min(in.Parallel, tasks.MaxParked)}
	p.slow = rate.NewLimiter(rate.Limit(in.Limits.Total)/2, max(burst, p.perTask))
	p.waiting = batch.New(tasks.MaxParked, hintTimeout, p.hintAll).WithOwners(func(one tasks.Task) string { return store.OwnerOf(one.Endpoint) })
	return p
}

// add returns once a task has been asked for.
func (p *parkedHints) add(ctx context.Context, row *webhook.Delivery) {
	_, _ = p.waiting.Do(context.WithoutCancel(ctx), tasks.Attempt(row, time.Time{})) // A hint cannot fail.
}

func (p *parkedHints) hintAll(ctx context.Context, parked []tasks.Task) ([]struct{}, error) {
	var responsive, slow, hints []tasks.Task
	for _, one := range parked {
		if p.admission.Responsive(one.Endpoint) {
			responsive = append(responsive, one)
		} else {
			slow = append(slow, one)
		}
	}
	for some := range slices.Chunk(responsive, p.perTask) {
		hints = append(hints, tasks.Parked(some...))
	}
	now := p.now()
	for some := range slices.Chunk(slow, p.perTask) {
		hint := tasks.Parked(some...)
		if delay := p.slow.ReserveN(now, len(some)).DelayFrom(now); delay > 0 {
			hint = hint.NotBefore(now.Add(delay))
		}
		hints = append(hints, hint)
	}
	p.Hint(ctx, hints...)
	return nil, nil
}

// startParked starts those of the parked deliveries that get a slot now, and leaves the others to their backlogs.
func (a *attempts) startParked(ctx context.Context, w *worker, parked []tasks.Task) error {
	var wanted []admitted
	for _, one := range parked {
		var slot *admission.Slot
		if a.mayStart(ctx) {
			slot = w.slots.TryReserve(one.Endpoint, assumedSize(one.EventSize))
		}
		if slot != nil {
			wanted = append(wanted, admitted{one.Delivery, slot})
		} else {
			w.running.Go(func() { a.wakeBacklog(ctx, one.Endpoint, one.EventSize) })
		}
	}
	jobs, err := a.claim(ctx, wanted...)
	for _, j := range jobs {
		j.worker = w
		a.start(ctx, w, j)
	}
	return err
}
