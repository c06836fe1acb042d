package store

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/hookline/hookline/shared/webhook"
)

// Organization returns the organization, also while it is being deleted.
func (s *Store) Organization(ctx context.Context, id webhook.OrganizationID) (*webhook.Organization, error) {
	return findOne[webhook.Organization](ctx, s.in(organizations), bson.M{"_id": id})
}

// Organizations returns those of the organizations that are stored, without their members.
func (s *Store) Organizations(ctx context.Context, ids []webhook.OrganizationID) (map[webhook.OrganizationID]*webhook.Organization, error) {
	return findByID(ctx, s.in(organizations), ids, func(o *webhook.Organization) webhook.OrganizationID { return o.ID },
		options.Find().SetProjection(without("members")))
}

// Endpoint returns the endpoint, or its tombstone.
func (s *Store) Endpoint(ctx context.Context, ref webhook.EndpointRef) (*webhook.Endpoint, error) {
	return findOne[webhook.Endpoint](ctx, s.in(endpoints), bson.M{"_id": ref})
}

// Endpoints returns the tenant's endpoints that are not deleted, oldest first.
func (s *Store) Endpoints(ctx context.Context, tenant webhook.Tenant) ([]*webhook.Endpoint, error) {
	filter := bson.M{"organizationId": tenant.Organization, "mode": tenant.Mode, "deleted": false}
	return findAll[webhook.Endpoint](ctx, s.in(endpoints), filter, options.Find().SetSort(by("sequence")))
}

// Event returns the event, also if its retention is over and it has not been removed yet.
func (s *Store) Event(ctx context.Context, ref webhook.EventRef) (*webhook.Event, error) {
	return findOne[webhook.Event](ctx, s.in(events), bson.M{"_id": ref})
}

func (s *Store) eventsByRef(ctx context.Context, refs []webhook.EventRef, projection bson.M) (map[webhook.EventRef]*webhook.Event, error) {
	return findByID(ctx, s.in(events), refs, func(e *webhook.Event) webhook.EventRef { return e.Ref },
		options.Find().SetProjection(projection))
}

// Delivery returns the delivery, also if its retention is over and it has not been removed yet.
func (s *Store) Delivery(ctx context.Context, ref webhook.DeliveryRef) (*webhook.Delivery, error) {
	return findOne[webhook.Delivery](ctx, s.in(deliveries), bson.M{"_id": ref})
}

// InsertDeliveries stores the deliveries whose IDs are not taken, and reports for each whether it did.
func (s *Store) InsertDeliveries(ctx context.Context, rows []*webhook.Delivery) ([]bool, error) {
	return insertNew(ctx, s.in(deliveries), rows)
}
