package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/store"
	"github.com/hookline/hookline/shared/platform/tasks"
)

const (
	// fewestEvents is the least that one turn of a catch-up leases, however many endpoints each may have.
	fewestEvents = 8
	// mostCatchUps is how many of an instance's tasks work through one tenant's waiting events, if one cannot fill its slots.
	mostCatchUps = 4
)

// fanOutStore is what fan-out needs of the database.
type fanOutStore interface {
	UseTicket(ctx context.Context, id string, now time.Time) (bool, error)
	Unfanned(ctx context.Context, refs []webhook.EventRef) ([]store.Unfanned, error)
	GiveUpEvents(ctx context.Context, refs []webhook.EventRef) error
	LeaseEvents(ctx context.Context, tenant webhook.Tenant, now time.Time, limit int) (store.LeasedEvents, error)
	AddDeliveries(ctx context.Context, rows ...*webhook.Delivery) ([]bool, error)
	AddLeased(ctx context.Context, row *webhook.Delivery) (bool, error)
	MarkFanned(ctx context.Context, done []store.Fanned, ordered bool) error
}

// fanOuts turns events into deliveries, a bounded number for each organization at a time. What an organization
// publishes beyond that stays an event, which is cheap, and is fanned out as fast as its deliveries leave.
type fanOuts struct {
	*instance
	db        fanOutStore
	attempts  *attempts
	room      room
	lastTurns lastTurns
	// catchingUp are the tenants whose waiting events a task of this instance is fanning out.
	catchingUp loops[webhook.Tenant]
	parked     *parkedHints
}

func newFanOuts(in *instance, attempts *attempts) *fanOuts {
	return &fanOuts{instance: in, db: in.Store.FanOuts, attempts: attempts, room: room{slots: in.Limits.PerOrganization}, parked: newParkedHints(in)}
}

// wake fans out the events that a task names, as far as their organizations have room. It leaves the rest to catchUp.
func (f *fanOuts) wake(ctx context.Context, w *worker, task tasks.Task) error {
	events, err := f.db.Unfanned(ctx, task.Events)
	if err != nil {
		return err
	}
	var most int
	for _, u := range events {
		most += len(u.Endpoints)
	}
	events = slices.DeleteFunc(events, func(u store.Unfanned) bool { return !u.Awaited() || u.Event.Lease != "" })
	slices.SortStableFunc(events, func(a, b store.Unfanned) int { return cmp.Compare(a.Event.Position, b.Event.Position) })

	// A few deliveries are stored before they are sent, which keeps a second run from sending them. More take the ticket.
	storeFirst, firstRun, hasRoom := most < fewDeliveries, true, f.room.take
	if !storeFirst {
		hasRoom = func(organization webhook.OrganizationID, deliveries int) bool {
			return f.room.takeIfFits(organization, deliveries, f.now())
		}
		if firstRun, err = f.db.UseTicket(ctx, string(task.Ticket), f.now()); err != nil {
			return err
		}
	}
	var surplus []webhook.EventRef
	later := map[webhook.Tenant]time.Time{} // from when a catch-up will find something
	turns := map[webhook.Tenant]*turn{}     // by the tenant whose earlier turns they wait for, if any
	turnFor := func(u store.Unfanned) *turn {
		waitsFor := f.waitsFor(u)
		if turns[waitsFor] == nil {
			turns[waitsFor] = f.newTurn(w, f.now())
			turns[waitsFor].storeFirst = storeFirst
		}
		return turns[waitsFor]
	}
	for _, u := range events {
		event := u.Event
		switch _, behind := later[event.Tenant]; {
		case !firstRun || !f.now().Before(event.FanOutAt):
			later[event.Tenant] = event.FanOutAt
		case behind || f.joinsCatchUp(u) || !turnFor(u).add(ctx, u, hasRoom):
			surplus, later[event.Tenant] = append(surplus, event.Ref), time.Time{}
		}
	}
	if first := turns[webhook.Tenant{}]; first != nil {
		first.begin(ctx, false)
		delete(turns, webhook.Tenant{})
	}
	for _, t := range turns {
		t.begin(ctx, true)
	}
	return f.leaveToCatchUps(ctx, surplus, later)
}

// leaveToCatchUps gives up the events that a wake has no room for, and asks for each tenant's catch-up at its time.
func (f *fanOuts) leaveToCatchUps(ctx context.Context, surplus []webhook.EventRef, due map[webhook.Tenant]time.Time) error {
	if err := f.db.GiveUpEvents(ctx, surplus); err != nil {
		return err
	}
	var hints []tasks.Task
	for tenant, at := range due {
		if at.After(f.now()) || !f.catchingUp.repeat(tenant) {
			hints = append(hints, tasks.CatchUp(tenant).NotBefore(at))
		}
	}
	f.Hint(ctx, hints...)
	return nil
}

// waitsFor returns the event's tenant if an unfinished turn has one of the event's order keys, while its organization is busy.
// Its deliveries could then only be stored as behind, which costs far more than waiting for that turn.
func (f *fanOuts) waitsFor(u store.Unfanned) webhook.Tenant {
	for _, e := range u.Endpoints {
		if key := e.OrderKeyOf(u.Event); key != "" && f.lastTurns.has(key) && f.room.holds(u.Event.Organization) >= orderedRoom {
			return u.Event.Tenant
		}
	}
	return webhook.Tenant{}
}

// joinsCatchUp reports whether the event is for an ordered endpoint while a catch-up has earlier ones to fan out.
func (f *fanOuts) joinsCatchUp(u store.Unfanned) bool {
	ordered := slices.ContainsFunc(u.Endpoints, func(e *webhook.Endpoint) bool { return e.OrderKeyOf(u.Event) != "" })
	return ordered && f.catchingUp.isRunning(u.Event.Tenant)
}

// catchUp fans out a tenant's waiting events, turn after turn, for as long as the handler's time allows.
func (f *fanOuts) catchUp(ctx context.Context, w *worker, tenant webhook.Tenant) error {
	if !f.catchingUp.begin(tenant, f.catchUps()) {
		return nil
	}
	askForHelp := sync.OnceFunc(func() { f.Hint(ctx, tasks.CatchUp(tenant)) })
	var previous *turn
	for limit := fewestEvents; f.mayStart(ctx); {
		t, next, err := f.leaseTurn(ctx, w, tenant, limit)
		if err != nil {
			f.catchingUp.abandon(tenant)
			return err
		}
		t.begin(ctx, true)
		if next > 0 && previous != nil && len(t.orderKeys) == 0 && f.catchUps() > 1 {
			askForHelp()
		}
		// The next turn is read while this one is sent.
		if previous != nil {
			<-previous.emptied
		}
		if previous, limit = t, cmp.Or(next, limit); next == 0 && f.catchingUp.finish(tenant) {
			return nil
		}
	}
	f.catchingUp.abandon(tenant)
	f.Hint(ctx, tasks.CatchUp(tenant))
	return nil
}

func (f *fanOuts) catchUps() int { return min(mostCatchUps, f.tasksToFill(f.Limits.PerOrganization)) }

// leaseTurn makes a turn of up to limit of the tenant's waiting events. It returns the limit for the next, or 0 if that was all.
func (f *fanOuts) leaseTurn(ctx context.Context, w *worker, tenant webhook.Tenant, limit int) (t *turn, next int, err error) {
	t = f.newTurn(w, f.now())
	leased, err := f.db.LeaseEvents(ctx, tenant, f.now(), limit)
	t.storeFirst = leased.Begun // Only storing a delivery tells whether another worker has made it.
	for _, u := range leased.Events {
		t.add(ctx, u, f.room.take)
		if u.DecodeErr != nil {
			return t, 0, err
		}
		limit = min(max(f.room.share()/2/f.catchUps()/max(1, len(u.Endpoints)), fewestEvents), tasks.MaxWakeEvents)
	}
	if !leased.More {
		limit = 0
	}
	return t, limit, err
}
