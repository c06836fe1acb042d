package store

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/shared/webhook"
)

// Facts is what an attempt reads anew. Callers share the documents, so none may change them.
type Facts struct {
	// Endpoint and Event are nil if they are gone.
	Endpoint *webhook.Endpoint
	Event    *webhook.Event
	Paused   bool
	// Damage is why the endpoint, which is nil and not gone, cannot be read.
	Damage error
}

type factsQuery struct {
	endpoint webhook.EndpointRef
	event    webhook.EventRef
}

// DeliveryFacts reads the delivery's endpoint and event, and whether it is paused. The call is merged.
func (s *Store) DeliveryFacts(ctx context.Context, row *webhook.Delivery) (Facts, error) {
	return s.facts(ctx, factsQuery{row.Endpoint, row.Event})
}

// EndpointFacts is [Store.DeliveryFacts] without an event.
func (s *Store) EndpointFacts(ctx context.Context, ref webhook.EndpointRef) (Facts, error) {
	return s.facts(ctx, factsQuery{endpoint: ref})
}

func (s *Store) facts(ctx context.Context, query factsQuery) (Facts, error) {
	facts, err := s.merged.facts.Do(ctx, query)
	return facts, cmp.Or(err, facts.Damage)
}

func (s *Store) readFacts(ctx context.Context, queries []factsQuery) ([]Facts, error) {
	var (
		endpointRefs []webhook.EndpointRef
		eventRefs    []webhook.EventRef
		owners       []webhook.OrganizationID
	)
	for _, query := range queries {
		endpointRefs = append(endpointRefs, query.endpoint)
		owners = append(owners, query.endpoint.Tenant().Organization)
		if query.event != "" {
			eventRefs = append(eventRefs, query.event)
		}
	}

	var (
		reads          errgroup.Group
		foundEndpoints endpointSet
		foundEvents    map[webhook.EventRef]*webhook.Event
		paused         pauseSet
	)
	reads.Go(func() (err error) { foundEndpoints, err = s.endpointsByRef(ctx, endpointRefs); return })
	reads.Go(func() (err error) { foundEvents, err = s.eventsByRef(ctx, eventRefs, without("skips")); return })
	reads.Go(func() (err error) { paused, err = s.pausesOf(ctx, owners); return })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return collect(queries, func(query factsQuery) Facts {
		return Facts{
			Endpoint: foundEndpoints.found[query.endpoint],
			Event:    foundEvents[query.event],
			Paused:   paused.holds(query.endpoint.Tenant().Organization),
			Damage:   foundEndpoints.damage[query.endpoint],
		}
	}), nil
}

// Paused reports whether the operator has paused the organization's deliveries, or everyone's.
func (s *Store) Paused(ctx context.Context, organization webhook.OrganizationID) (bool, error) {
	paused, err := s.pausesOf(ctx, []webhook.OrganizationID{organization})
	return paused.holds(organization), err
}

type pauseSet map[webhook.OrganizationID]*webhook.Pause

func (p pauseSet) holds(organization webhook.OrganizationID) bool {
	return p[webhook.Everyone] != nil || p[organization] != nil
}

func (s *Store) pausesOf(ctx context.Context, owners []webhook.OrganizationID) (pauseSet, error) {
	return findByID(ctx, s.in(pauses), append(owners, webhook.Everyone), func(p *webhook.Pause) webhook.OrganizationID { return p.Organization })
}
