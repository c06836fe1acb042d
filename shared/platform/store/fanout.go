package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/shared/model/webhook"
)

// FanOuts turns events into deliveries.
type FanOuts struct{ *database }

// Unfanned is an event that awaits its fan-out, and who could get it. Callers share the documents, so none may change them.
type Unfanned struct {
	Event *webhook.Event
	// Whole is set if the event is as an attempt reads it. Otherwise it has no payload.
	Whole bool
	// Organization is nil if it is gone.
	Organization *webhook.Organization
	// Endpoints are the tenant's that are not deleted, oldest first.
	Endpoints []*webhook.Endpoint
	// Damaged are those of them that cannot be decoded. Each is there with its place and its ordering alone, subscribed to everything.
	Damaged map[webhook.EndpointRef]error
	// DecodeErr is set if the organization cannot be decoded. Nobody can then get the event.
	DecodeErr error
}

// Awaited reports whether the event exists, can be decoded and still awaits its fan-out.
func (u Unfanned) Awaited() bool { return u.Event != nil && !u.Event.FanOutAt.IsZero() }

// Unfanned reads the events, whether or not they are [Unfanned.Awaited], and the small ones whole. The call is batched.
func (s FanOuts) Unfanned(ctx context.Context, refs []webhook.EventRef) ([]Unfanned, error) {
	if len(refs) < fewEvents {
		return s.batched.fewUnfanned.DoAll(ctx, refs)
	}
	return s.batched.unfanned.DoAll(ctx, refs)
}

// smallEvent is the size up to which a wake reads an event whole, which saves the attempts that start at once a read.
const smallEvent = 16 << 10

func (s *database) readForWakes(ctx context.Context, refs []webhook.EventRef) ([]Unfanned, error) {
	return s.readUnfanned(ctx, refs, refs)
}

// readUnfanned reads those events whole that are small and among wanted.
func (s *database) readUnfanned(ctx context.Context, refs, wanted []webhook.EventRef) ([]Unfanned, error) {
	ids := collect(refs, func(ref webhook.EventRef) webhook.OrganizationID { return ref.Tenant().Organization })
	var (
		reads         errgroup.Group
		whole, bare   map[webhook.EventRef]*webhook.Event
		owners        map[webhook.OrganizationID]*webhook.Organization
		damagedOwners map[webhook.OrganizationID]error
		read          endpointSet
	)
	reads.Go(func() (err error) {
		whole, err = s.eventsWhere(ctx, wanted, bson.M{"size": bson.M{"$lte": smallEvent}})
		if _, err = SplitDamage[webhook.EventRef](err); err != nil {
			return err
		}
		others := slices.DeleteFunc(slices.Clone(refs), func(ref webhook.EventRef) bool { return whole[ref] != nil })
		bare, err = findByID(ctx, s.in(events), others, func(e *webhook.Event) webhook.EventRef { return e.Ref },
			options.Find().SetProjection(without("data", "versions", "digest", "tags")))
		_, err = SplitDamage[webhook.EventRef](err)
		return err
	})
	reads.Go(func() (err error) {
		owners, err = Organizations{s}.Organizations(ctx, ids)
		damagedOwners, err = SplitDamage[webhook.OrganizationID](err)
		return err
	})
	reads.Go(func() (err error) {
		read, err = s.findEndpoints(ctx, bson.M{"organizationId": oneOf(ids), "deleted": false},
			options.Find().SetHint(by(endpointsInSequence...)).SetProjection(without("secrets", "headers", "request", "metadata", "description", "filter")))
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}

	if err := s.readWhatIsLeft(ctx, read); err != nil {
		return nil, err
	}
	oldestFirst := func(a, b *webhook.Endpoint) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Ref, b.Ref))
	}
	endpointsOf := map[webhook.Tenant][]*webhook.Endpoint{}
	for _, endpoint := range slices.SortedFunc(maps.Values(read.found), oldestFirst) {
		endpointsOf[endpoint.Tenant] = append(endpointsOf[endpoint.Tenant], endpoint)
	}
	return collect(refs, func(ref webhook.EventRef) Unfanned {
		t := ref.Tenant()
		return Unfanned{cmp.Or(whole[ref], bare[ref]), whole[ref] != nil, owners[t.Organization], endpointsOf[t], read.damage, damagedOwners[t.Organization]}
	}), nil
}

// readWhatIsLeft adds to the set's endpoints, for each damaged one, the little that fan-out cannot do without.
// Where even that is damaged, it takes the last place in the cap, and the strictest order.
func (s *database) readWhatIsLeft(ctx context.Context, set endpointSet) error {
	if len(set.damage) == 0 {
		return nil
	}
	return findEach(ctx, s.in(endpoints), bson.M{"_id": oneOf(slices.Collect(maps.Keys(set.damage)))}, func(raw bson.Raw) error {
		ref := webhook.EndpointRef(raw.Lookup("_id").StringValue())
		left := &webhook.Endpoint{Ref: ref, Tenant: ref.Tenant(), Sequence: math.MaxInt64, Subscriptions: []webhook.Subscription{{Pattern: "*"}}}
		if sequence, ok := raw.Lookup("sequence").AsInt64OK(); ok {
			left.Sequence = sequence
		}
		if ordering := raw.Lookup("ordering"); !ordering.IsZero() && ordering.Unmarshal(&left.Ordering) != nil {
			left.Ordering = webhook.OrderingByEndpoint
		}
		changes, _ := raw.Lookup("orderingChanges").AsInt64OK()
		left.OrderingChanges = int(changes)
		set.found[ref] = left
		return nil
	}, options.Find().SetProjection(fields("sequence", "ordering", "orderingChanges")))
}

// AddDeliveries is [Deliveries.InsertDeliveries], batched.
func (s FanOuts) AddDeliveries(ctx context.Context, rows ...*webhook.Delivery) ([]bool, error) {
	if slices.ContainsFunc(rows, func(row *webhook.Delivery) bool { return row.OrderKey != "" }) {
		return s.batched.addOrdered.DoAll(ctx, rows)
	}
	return s.batched.addOthers.DoAll(ctx, rows)
}

// AddLeased is the same for a delivery whose request waits until it is stored, and so must not queue behind the others.
func (s FanOuts) AddLeased(ctx context.Context, row *webhook.Delivery) (bool, error) {
	return s.batched.addLeased.Do(ctx, row)
}

// Fanned is an event whose deliveries are all stored.
type Fanned struct {
	Event webhook.EventRef
	Skips []webhook.Skip
}

// MarkFanned records that the events are fanned out, and their skips in the same write. The call is batched,
// with less delay if they are ordered, since later events may then be waiting for them.
func (s FanOuts) MarkFanned(ctx context.Context, done []Fanned, ordered bool) error {
	batcher := s.batched.markFanned
	if ordered {
		batcher = s.batched.markOrdered
	}
	_, err := batcher.DoAll(ctx, done)
	return err
}

// writeFanned also finishes the suppression or erasure of an event, which passed over the deliveries that were not stored yet.
func (s *database) writeFanned(ctx context.Context, done []Fanned) ([]struct{}, error) {
	marked, err := s.takeMarksOff(ctx, done, false)
	if err != nil || marked == len(done) {
		return nil, err
	}
	refs := collect(done, func(f Fanned) webhook.EventRef { return f.Event })
	if err := s.finishErasing(ctx, refs); err != nil {
		return nil, err
	}
	suppressed, err := findIDs[webhook.EventRef](ctx, s.in(events), bson.M{"_id": oneOf(refs), "suppressedAt": bson.M{"$exists": true}}, len(refs))
	if err != nil || len(suppressed) == 0 {
		return nil, err
	}
	if err := s.eraseResponses(ctx, suppressed...); err != nil {
		return nil, err
	}
	_, err = s.takeMarksOff(ctx, done, true)
	return nil, err
}

// takeMarksOff changes either the suppressed events or the others, and returns how many it found.
// It spends one statement on all that have the same skips, which is usually none.
func (s *database) takeMarksOff(ctx context.Context, done []Fanned, suppressed bool) (int, error) {
	alike := map[string][]Fanned{}
	for _, fanned := range done {
		key := fmt.Sprint(fanned.Skips)
		alike[key] = append(alike[key], fanned)
	}
	var statements []mongo.WriteModel
	for _, group := range alike {
		update := bson.M{"$unset": fields("fanOutAt", "lease")}
		if skips := group[0].Skips; len(skips) > 0 {
			update["$set"] = bson.M{"skips": skips}
		}
		refs := collect(group, func(f Fanned) webhook.EventRef { return f.Event })
		filter := bson.M{"_id": oneOf(refs), "suppressedAt": bson.M{"$exists": suppressed}}
		statements = append(statements, mongo.NewUpdateManyModel().SetFilter(filter).SetUpdate(update))
	}
	result, err := s.in(events).BulkWrite(ctx, statements, options.BulkWrite().SetOrdered(false))
	if err != nil {
		return 0, failed("mark events as fanned out", err)
	}
	return int(result.MatchedCount), nil
}
