package store

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/hookline/hookline/shared/webhook"
)

// ReplacePayload stores the event's data and versions in place of those it had.
func (s *Store) ReplacePayload(ctx context.Context, event *webhook.Event) error {
	_, err := s.in(events).UpdateByID(ctx, event.Ref, bson.M{"$set": bson.M{"data": event.Data, "versions": event.Versions}})
	return failed("replace an event's payload", err)
}

// SuppressEvent erases an event's payload, and the responses to it, which may quote it. It can be repeated.
func (s *Store) SuppressEvent(ctx context.Context, event webhook.EventRef, now time.Time) error {
	_, err := s.in(events).UpdateByID(ctx, event, bson.M{"$unset": fields("data", "versions"), "$min": bson.M{"suppressedAt": now}})
	if err != nil {
		return failed("suppress an event", err)
	}
	return s.eraseResponses(ctx, event)
}

func (s *Store) eraseResponses(ctx context.Context, to ...webhook.EventRef) error {
	// First, so that an attempt in flight is recorded either before the erasure below or without its snippet.
	if _, err := s.in(deliveries).UpdateMany(ctx, bson.M{"event": oneOf(to)}, bson.M{"$set": bson.M{"suppressed": true}}); err != nil {
		return failed("mark an event's deliveries as suppressed", err)
	}
	_, err := s.in(deliveries).UpdateMany(ctx,
		bson.M{"event": oneOf(to), "attempts.snippet": bson.M{"$exists": true}},
		bson.M{"$unset": fields("attempts.$[].snippet")})
	return failed("erase an event's response snippets", err)
}

// WithheldSearch selects withheld deliveries.
type WithheldSearch struct {
	Reason webhook.Reason
	// Since is inclusive and Until exclusive. Both compare the time of withholding.
	Since, Until time.Time
	// Organization and Mode match all if empty.
	Organization webhook.OrganizationID
	Mode         webhook.Mode
}

// RequeueWithheld parks up to limit of the matching deliveries whose events have not expired, oldest first.
// It passes over one that a newer delivery repeats, and returns the endpoint of each that it parked.
func (s *Store) RequeueWithheld(ctx context.Context, search WithheldSearch, limit int, now time.Time) ([]webhook.EndpointRef, error) {
	filter := bson.M{
		"status":         webhook.Withheld,
		"reason":         search.Reason,
		"finishedAt":     bson.M{"$gte": search.Since, "$lt": search.Until},
		"purgeAt":        bson.M{"$gt": now},
		"eventExpiresAt": bson.M{"$gt": now},
		"test":           bson.M{"$ne": true},
		"redelivered":    bson.M{"$ne": true},
	}
	owner := bson.M{}
	if search.Organization != "" {
		owner = ownedBy(search.Organization)
	}
	if search.Mode != "" {
		owner["$regex"] = "^[^/]+/" + string(search.Mode) + "/"
	}
	if len(owner) > 0 {
		filter["_id"] = owner
	}
	rows, err := findAll[webhook.Delivery](ctx, s.in(deliveries), filter,
		options.Find().SetSort(by("finishedAt")).SetLimit(int64(limit)).SetProjection(fields("endpoint")))
	if err != nil {
		return nil, err
	}
	refs := collect(rows, func(d *webhook.Delivery) webhook.DeliveryRef { return d.Ref })
	_, err = s.in(deliveries).UpdateMany(ctx, bson.M{"_id": oneOf(refs), "status": webhook.Withheld}, bson.M{
		"$set":   bson.M{"status": webhook.Pending, "parked": true, "readyAt": now},
		"$unset": fields("reason", "detail", "finishedAt", "purgeAt", "faults"),
	})
	return collect(rows, func(d *webhook.Delivery) webhook.EndpointRef { return d.Endpoint }), failed("requeue deliveries", err)
}
