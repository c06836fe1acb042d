package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/engine/request"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/store"
)

// A turn is the fan-out of some events that one worker has to itself until their lease ends.
//
// Most deliveries are sent before they are stored, and then stored with their outcome: one insert, which costs MongoDB
// a third of an insert and an update. Until then the event stands in for them. Nobody else fans it out while its lease
// lasts, and after a crash somebody does. A delivery's ID is the fence, since only one insert can take it.
type turn struct {
	*fanOuts
	worker *worker
	// leaseEnd is when another worker may take the events. At storeBy, all that is not stored yet is.
	leaseEnd, storeBy time.Time
	// storeFirst has each delivery stored before it is sent.
	storeFirst bool
	// lease is that of the deliveries which it attempts.
	lease webhook.Lease

	events  []store.Fanned
	queues  []*queue
	queueOf map[webhook.EndpointRef]*queue
	// whole are the events that were read with their payloads. Only the attempts that start at once use them.
	whole map[webhook.EventRef]*request.Event
	// orderKeys are those that the events may be holding up, and whether a delivery with that key has been made.
	orderKeys map[webhook.OrderKey]bool
	damaged   map[webhook.Tenant]bool

	// inOrder are the ordered deliveries that had nothing before them when the turn began.
	inOrder map[*webhook.Delivery]bool

	// emptied is closed once every delivery is under way or stored, and finished once the events are marked, or cannot be.
	emptied, finished chan struct{}
	underWay          sync.WaitGroup
}

// queue is a turn's deliveries to one endpoint.
type queue struct {
	endpoint   *webhook.Endpoint
	responsive bool
	// waiting may be attempted now. held may not, and are only stored.
	waiting, held []*webhook.Delivery
	started       []*job
	size          int
	err           error
}

// fewDeliveries is the number below which a turn stores its deliveries first. There is time for that then,
// and they are in the log at once.
const fewDeliveries = 8

func (f *fanOuts) newTurn(w *worker, leasedAt time.Time) *turn {
	t := &turn{
		fanOuts: f, worker: w, lease: webhook.NewLease(), emptied: make(chan struct{}), finished: make(chan struct{}),
		queueOf: map[webhook.EndpointRef]*queue{}, orderKeys: map[webhook.OrderKey]bool{}, damaged: map[webhook.Tenant]bool{},
		whole: map[webhook.EventRef]*request.Event{},
	}
	t.leaseEnd = leasedAt.Add(webhook.FanOutLease)
	t.storeBy = t.leaseEnd.Add(-store.CallTimeout)
	return t
}

// add makes the event's deliveries, unless hasRoom refuses so many. An event whose recipients are not known is left as it is.
func (t *turn) add(ctx context.Context, u store.Unfanned, hasRoom func(webhook.OrganizationID, int) bool) bool {
	event := u.Event
	if u.DecodeErr != nil {
		if !t.damaged[event.Tenant] {
			t.damaged[event.Tenant] = true
			t.Log.ErrorContext(ctx, damageMessage, "error", u.DecodeErr)
		}
		return true
	}
	audience := webhook.Audience{WhenDisabled: t.Profile.Health.WhenDisabled}
	if u.Organization.Exists() {
		audience.Endpoints, audience.Cap = u.Endpoints, t.Profile.Capacity(u.Organization).In(event.Mode)
	}
	recipients, skips := audience.Select(event)
	if !hasRoom(event.Organization, len(recipients)) {
		return false
	}
	_, span := startSpan(ctx, "fan-out", event)
	defer span.End()

	if event.FanOutAt.Before(t.leaseEnd) {
		t.storeBy, t.leaseEnd = t.storeBy.Add(event.FanOutAt.Sub(t.leaseEnd)), event.FanOutAt
	}
	t.events = append(t.events, store.Fanned{Event: event.Ref, Skips: skips})
	if u.Whole {
		t.whole[event.Ref] = request.NewEvent(event)
	}
	for _, endpoint := range audience.Endpoints {
		if key := endpoint.OrderKeyOf(event); key != "" && !t.orderKeys[key] {
			t.orderKeys[key] = false
		}
	}
	now := t.now()
	for _, endpoint := range recipients {
		row := webhook.NewDelivery(event, endpoint.Ref, now)
		row.PutInOrder(endpoint.OrderKeyOf(event), event.Position)
		row.Unmatched = u.Damaged[endpoint.Ref] != nil
		t.addToQueue(endpoint, row)
	}
	return true
}

func (t *turn) addToQueue(endpoint *webhook.Endpoint, row *webhook.Delivery) {
	q := t.queueOf[endpoint.Ref]
	if q == nil {
		q = &queue{endpoint: endpoint, responsive: t.admission.Responsive(endpoint.Ref)}
		t.queueOf[endpoint.Ref], t.queues = q, append(t.queues, q)
	}
	// Whether the organization is paused is left to the attempt, which has to read that anyway.
	if q.size++; endpoint.Hold(false).Reason != "" || row.Unmatched || t.orderKeys[row.OrderKey] {
		q.held = append(q.held, row)
	} else {
		q.waiting = append(q.waiting, row)
	}
	if row.OrderKey != "" {
		t.orderKeys[row.OrderKey] = true
	}
}

// begin runs the turn in a goroutine of its worker's. With wait, it first lets the turns that have any of its order keys finish.
func (t *turn) begin(ctx context.Context, wait bool) {
	earlier := t.lastTurns.join(t)
	if !wait {
		earlier = nil
	}
	t.worker.running.Go(func() { t.run(ctx, earlier) })
}

// run attempts the deliveries that get a slot in time and parks the others. Once all are stored, it marks the events as done.
func (t *turn) run(ctx context.Context, earlier map[*turn]bool) {
	inTime, timeIsUp := context.WithCancel(ctx)
	defer timeIsUp()
	if t.now().Before(t.storeBy) {
		defer t.Clock.AfterFunc(t.storeBy.Sub(t.now()), timeIsUp)()
	} else {
		timeIsUp()
	}
	for other := range earlier {
		t.whole = nil // Its attempts will not start at once.
		select {
		case <-other.finished:
		case <-inTime.Done():
		}
	}

	var deliveries int
	for _, q := range t.queues {
		deliveries += q.size
	}
	t.storeFirst = t.storeFirst || deliveries < fewDeliveries
	if !t.storeFirst {
		t.checkOrder(ctx)
	}
	t.admitFirst(ctx)
	var first []*job
	for _, q := range t.queues {
		first = append(first, q.started...)
	}
	t.attempts.readFor(ctx, first, t.whole)
	t.whole = nil

	var queues sync.WaitGroup
	for _, q := range t.queues {
		for _, j := range q.started {
			t.start(ctx, j)
		}
		if len(q.waiting)+len(q.held) > 0 {
			queues.Go(func() { t.empty(ctx, inTime, q) })
		} else {
			t.room.giveBack(q.endpoint.Organization, q.size)
		}
	}
	queues.Wait()
	close(t.emptied)
	if !t.storeFirst {
		t.worker.running.Go(func() {
			t.underWay.Wait()
			timeIsUp()
		})
		<-inTime.Done()
	}

	err := t.finish(context.WithoutCancel(ctx))
	t.lastTurns.leave(t)
	close(t.finished)
	if err != nil {
		t.Log.ErrorContext(ctx, "fan-out not finished; the sweep will take it up", "events", len(t.events), "error", err)
		return
	}
	for key := range t.orderKeys {
		t.worker.running.Go(func() { t.attempts.advance(ctx, t.worker, key) })
	}
}

// checkOrder asks for all ordered deliveries at once whether they may go. Those that may not are asked for again by their attempts.
func (t *turn) checkOrder(ctx context.Context) {
	var ordered []*webhook.Delivery
	for _, q := range t.queues {
		for _, row := range q.waiting {
			if row.OrderKey != "" {
				ordered = append(ordered, row)
			}
		}
	}
	mayGo, _ := t.attempts.order.WhichMayGo(ctx, ordered) // After an error, too, each attempt asks for itself.
	t.inOrder = make(map[*webhook.Delivery]bool, len(mayGo))
	for i, may := range mayGo {
		t.inOrder[ordered[i]] = may
	}
}

// admitFirst reserves the slots that are free now, one for each endpoint in turn.
// Endpoints that answer quickly go first, in case the others fill the worker.
func (t *turn) admitFirst(ctx context.Context) {
	slices.SortStableFunc(t.queues, func(a, b *queue) int { return cmp.Compare(rank(a), rank(b)) })
	for open := slices.Clone(t.queues); len(open) > 0 && t.mayStart(ctx); {
		open = slices.DeleteFunc(open, func(q *queue) bool {
			return len(q.waiting) == 0 || t.admit(q, t.worker.slots.TryReserve(q.endpoint.Ref, assumedSize(q.waiting[0].EventSize))) == nil
		})
	}
}

func rank(q *queue) int {
	if q.responsive {
		return 0
	}
	return 1
}

// admit gives the slot, if there is one, to the queue's first delivery.
func (t *turn) admit(q *queue, slot *admission.Slot) *job {
	if slot == nil {
		return nil
	}
	row := q.waiting[0]
	j := &job{Delivery: row, slot: slot, worker: t.worker, unsaved: &unsaved{turn: t}, inOrder: t.inOrder[row], done: t.underWay.Done}
	j.TakeLease(t.lease, t.now().Add(t.leaseTime()))
	q.waiting, q.started = q.waiting[1:], append(q.started, j)
	return j
}

func (t *turn) start(ctx context.Context, j *job) {
	t.underWay.Add(1)
	t.attempts.start(ctx, t.worker, j)
}

// empty starts the queue's deliveries as slots come free, and stores those that get none in time.
func (t *turn) empty(ctx, inTime context.Context, q *queue) {
	defer t.room.giveBack(q.endpoint.Organization, q.size)
	for len(q.waiting) > 0 && t.mayStart(ctx) {
		j := t.admit(q, t.worker.slots.Reserve(inTime, q.endpoint.Ref, assumedSize(q.waiting[0].EventSize)))
		if j == nil {
			break
		}
		t.start(ctx, j)
	}
	rows := slices.Concat(q.waiting, q.held)
	if len(rows) == 0 {
		return
	}
	if q.err = t.checkLease(); q.err == nil {
		_, q.err = t.db.AddDeliveries(context.WithoutCancel(ctx), rows...)
	}
	parked := slices.IndexFunc(rows, func(row *webhook.Delivery) bool { return row.Parked && !row.Unmatched })
	if hold := q.endpoint.Hold(false); q.err == nil && parked >= 0 && hold.AllowsSending(t.now()) {
		t.worker.running.Go(func() {
			if row := rows[parked]; len(rows) > 1 || hold.Reason != "" {
				t.wakeBacklog(ctx, row.Endpoint, row.EventSize)
			} else if t.needsTask(row.Endpoint, row.EventSize) {
				t.parked.add(ctx, row)
			}
		})
	}
}

// finish stores the deliveries whose attempts are still under way, and marks the events.
func (t *turn) finish(ctx context.Context) error {
	var saves errgroup.Group
	var err error
	for _, q := range t.queues {
		err = cmp.Or(err, q.err)
		for _, j := range q.started {
			if !j.unsaved.stored.Load() {
				saves.Go(func() error { return j.unsaved.saveLeased(ctx, j.Delivery) })
			}
		}
	}
	if err = cmp.Or(saves.Wait(), err); err != nil {
		return err
	}
	return t.db.MarkFanned(ctx, t.events, len(t.orderKeys) > 0)
}

var errEventLeaseOver = errors.New("the event's lease ended before its deliveries were stored")

// checkLease refuses an insert past the events' lease, which could outlive the purge of a deleted organization.
func (t *turn) checkLease() error {
	if !t.now().Before(t.leaseEnd) {
		return errEventLeaseOver
	}
	return nil
}
