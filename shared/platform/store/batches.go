package store

import (
	"time"

	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/batch"
)

// batchers holds one batcher for each frequent call on the delivery path. A round trip costs as much as
// several documents do, so under load these calls leave in bulk, shared out by organization.
type batchers struct {
	fewUnfanned  *batch.Batcher[webhook.EventRef, Unfanned]
	unfanned     *batch.Batcher[webhook.EventRef, Unfanned]
	giveUp       *batch.Batcher[webhook.EventRef, struct{}]
	tickets      *batch.Batcher[*ticket, bool]
	addLeased    *batch.Batcher[*webhook.Delivery, bool]
	addOthers    *batch.Batcher[*webhook.Delivery, bool]
	addOrdered   *batch.Batcher[*webhook.Delivery, bool]
	markFanned   *batch.Batcher[Fanned, struct{}]
	markOrdered  *batch.Batcher[Fanned, struct{}]
	lease        *batch.Batcher[leaseRequest, *webhook.Delivery]
	record       *batch.Batcher[webhook.Step, Recorded]
	changeHealth *batch.Batcher[healthChange, healthResult]
	first        *batch.Batcher[webhook.OrderKey, *webhook.Delivery]
	mayGo        *batch.Batcher[*webhook.Delivery, bool]
}

// bulkSize is the most documents in one bulk call.
const bulkSize = 1000

// eventsPerRead is smaller, because new events wait for the read that is under way. Wakes of under fewEvents have reads of their own.
const eventsPerRead, fewEvents = 512, 8

// How a busy batcher spaces its batches, so that the database spends its time on documents and not on round trips.
const (
	// For calls that an attempt waits for in its slot.
	shortSpacing, longestShortSpacing = 200 * time.Microsecond, 5 * time.Millisecond
	// For the others.
	longSpacing, longestLongSpacing = 2 * time.Millisecond, 100 * time.Millisecond
	// For calls of which a wake makes one for all its events, and the same if later events in order wait for it.
	wakeSpacing, orderedWakeSpacing = 50 * time.Millisecond, 15 * time.Millisecond
	// For writes that follow the request, and so delay none unless it is in order.
	longestLateSpacing = 250 * time.Millisecond
	// For each event of the wakes that name several.
	eventSpacing = 2 * time.Millisecond
)

// OwnerOf names the organization of a document, by which batches are shared out.
func OwnerOf[ID ~string](ref webhook.Ref[ID]) string { return string(ref.Tenant().Organization) }

func newBatchers(s *database) batchers {
	ofDelivery := func(row *webhook.Delivery) string { return OwnerOf(row.Ref) }
	ofFanned := func(f Fanned) string { return OwnerOf(f.Event) }
	return batchers{
		fewUnfanned: batch.New(eventsPerRead, CallTimeout, s.readForWakes).WithOwners(OwnerOf[webhook.EventID]).
			WithSpacing(longSpacing, longestLongSpacing),
		unfanned: batch.New(eventsPerRead, CallTimeout, s.readForWakes).WithOwners(OwnerOf[webhook.EventID]).
			WithSpacingByInput(eventSpacing, longestLongSpacing),
		giveUp:  batch.New(eventsPerRead, CallTimeout, s.writeGivenUp).WithOwners(OwnerOf[webhook.EventID]),
		tickets: batch.New(bulkSize, CallTimeout, s.insertTickets),
		addLeased: batch.New(bulkSize, CallTimeout, Deliveries{s}.InsertDeliveries).WithOwners(ofDelivery).
			WithSpacing(shortSpacing, longestShortSpacing),
		addOthers: batch.New(bulkSize, CallTimeout, Deliveries{s}.InsertDeliveries).WithOwners(ofDelivery).
			WithSpacing(longSpacing, longestLateSpacing),
		addOrdered: batch.New(bulkSize, CallTimeout, Deliveries{s}.InsertDeliveries).WithOwners(ofDelivery).
			WithSpacing(longSpacing, longestLongSpacing),
		markFanned:  batch.New(bulkSize, CallTimeout, s.writeFanned).WithOwners(ofFanned).WithSpacing(wakeSpacing, longestLateSpacing),
		markOrdered: batch.New(bulkSize, CallTimeout, s.writeFanned).WithOwners(ofFanned).WithSpacing(orderedWakeSpacing, longestLongSpacing),
		lease:       batch.New(bulkSize, CallTimeout, s.writeLeases).WithOwners(func(r leaseRequest) string { return OwnerOf(r.ref) }),
		record: batch.New(bulkSize, CallTimeout, s.writeSteps).WithOwners(func(step webhook.Step) string { return OwnerOf(step.Delivery) }).
			WithSpacing(shortSpacing, longestLongSpacing),
		changeHealth: batch.New(bulkSize, CallTimeout, s.writeHealth).WithOwners(func(c healthChange) string { return OwnerOf(c.ref) }),
		first:        batch.New(bulkSize, CallTimeout, s.readFirstInOrder),
		mayGo:        batch.New(bulkSize, CallTimeout, s.readMayGo).WithOwners(ofDelivery),
	}
}
