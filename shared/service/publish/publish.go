// Package publish takes events in. An event is accepted only once it is durable, and accepting it again adds nothing.
//
// Every event passes through here, so concurrent publishers share their reads, their inserts and their wakes.
package publish

import (
	"context"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/shared/engine/catalogue"
	"github.com/hookline/hookline/shared/model/problem"
	"github.com/hookline/hookline/shared/model/profile"
	"github.com/hookline/hookline/shared/model/svix"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/batch"
	"github.com/hookline/hookline/shared/platform/clock"
	"github.com/hookline/hookline/shared/platform/store"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// EventIDConflict is the code for an ID that was published before with other content.
const EventIDConflict problem.Code = "EVENT_ID_CONFLICT"

const (
	// bulkSize is the most documents in one merged call.
	bulkSize = 1000
	// requestsPerInsert is the most requests of several events that are stored together.
	requestsPerInsert = 8
	// largeEvent is the size from which storing one takes as long as storing a batch.
	largeEvent = 64 << 10
	// linger is how long the next insert waits for each publisher that the last one answered.
	linger, longestLinger = 500 * time.Microsecond, 20 * time.Millisecond
)

var tracer = otel.Tracer("github.com/hookline/hookline/shared/service/publish")

// Events is where a [Publisher] stores events and idempotency keys, and finds the run-time event types.
type Events interface {
	catalogue.Store
	AddEvents(ctx context.Context, added []*webhook.Event, now time.Time) ([]*webhook.Event, error)
	AddPublishClaims(ctx context.Context, added []*store.PublishClaim, now time.Time) ([]*store.PublishClaim, error)
	RemovePublishClaims(ctx context.Context, refs []webhook.Ref[store.ClaimID], digest []byte) error
}

// Organizations is where a [Publisher] looks up organizations, and creates them if the profile says so.
type Organizations interface {
	Presences(ctx context.Context, ids []webhook.OrganizationID) ([]store.Presence, error)
	AddOrganizations(ctx context.Context, added []*webhook.Organization) error
}

// Config is what a [Publisher] needs.
type Config struct {
	Events        Events
	Organizations Organizations
	Profile       *profile.Profile
	Queue         tasks.Queue
	Clock         clock.Clock
	Log           *slog.Logger
}

// Publisher stores events and wakes their fan-out. A process needs only one. It joins no transaction.
type Publisher struct {
	config        Config
	types         *catalogue.Catalogue
	foundAt       *lru.Cache[webhook.OrganizationID, time.Time]
	organizations *batch.Batcher[webhook.OrganizationID, store.Presence]
	claims        *batch.Batcher[*store.PublishClaim, *store.PublishClaim]
	wakes         *batch.Batcher[tasks.Task, struct{}]
	// Requests of several events, or of a large one, take turns apart from the single ones. So however many of them there are,
	// they keep only one of the database's threads busy, and no single event waits for them.
	single, several *batch.Batcher[[]*webhook.Event, inserted]
}

// New returns a Publisher.
func New(config Config) *Publisher {
	p := &Publisher{config: config, types: catalogue.New(config.Profile, config.Events, config.Clock)}
	p.foundAt, _ = lru.New[webhook.OrganizationID, time.Time](maxCached) // It fails only for a size below one.
	p.organizations = batch.New(bulkSize, store.CallTimeout, config.Organizations.Presences)
	p.claims = batch.New(bulkSize, store.CallTimeout, func(ctx context.Context, claims []*store.PublishClaim) ([]*store.PublishClaim, error) {
		return config.Events.AddPublishClaims(ctx, claims, config.Clock.Now())
	})
	p.single = batch.New(bulkSize, store.CallTimeout, p.insertRequests).WithLinger(linger, longestLinger)
	p.several = batch.New(requestsPerInsert, store.CallTimeout, p.insertRequests).
		WithOwners(func(events []*webhook.Event) string { return store.OwnerOf(events[0].Ref) })
	p.wakes = batch.New(bulkSize, WakeTimeout, p.sendWakes)
	return p
}

// Result is what became of one submission.
type Result struct {
	// ID is that of the durable event.
	ID webhook.EventID
	// PublishedAt is when it was first accepted.
	PublishedAt time.Time
	// Repeat is set if it was accepted before.
	Repeat bool
	// Err is a [problem.Problem] if the event was refused. After any other error it may or may not be stored.
	Err error
}

// candidate is a submission on its way in: an event, until something refuses it.
type candidate struct {
	event *webhook.Event
	err   error
	// id is empty until one is made, if the publisher chose none.
	id webhook.EventID
	// index is the submission's place in its request.
	index int
	// svixID gives a generated ID the shape of Svix's.
	svixID bool
	// publishedAt is that of the stored event, which is an earlier one if this is a repeat.
	publishedAt time.Time
	repeat      bool
}

// Publish stores the submissions in order, and returns one result for each. One that is refused does not keep the others out.
func (p *Publisher) Publish(ctx context.Context, submissions ...Submission) []Result {
	results, err := p.PublishOnce(ctx, "", submissions...)
	if err != nil {
		results = make([]Result, len(submissions))
		for i := range results {
			results[i].Err = err
		}
	}
	return results
}

// PublishOnce is Publish under an idempotency key, which may be empty: a repeat gets the same IDs and adds nothing.
// Its error is of the whole request: a fault of ours, or a key that cannot be used.
func (p *Publisher) PublishOnce(ctx context.Context, key string, submissions ...Submission) ([]Result, error) {
	ctx, span := tracer.Start(ctx, "publish", trace.WithSpanKind(trace.SpanKindProducer))
	defer span.End()
	span.SetAttributes(attribute.Int("hookline.events", len(submissions)))

	now, parent := p.config.Clock.Now(), traceparent(ctx)
	candidates := make([]*candidate, len(submissions))
	for i, submission := range submissions {
		c := &candidate{id: submission.ID, index: i, svixID: submission.Svix != nil}
		if c.event, c.err = p.prepare(ctx, submission, now); c.err == nil {
			c.event.Trace = parent
		} else if _, refused := problem.From(c.err); !refused {
			return nil, c.err
		}
		candidates[i] = c
	}
	if err := p.accept(ctx, key, candidates); err != nil {
		span.SetStatus(codes.Error, "not published")
		return nil, err
	}
	results := make([]Result, len(candidates))
	for i, c := range candidates {
		if results[i].Err = c.err; c.err == nil {
			results[i] = Result{ID: c.id, PublishedAt: c.publishedAt, Repeat: c.repeat}
		}
	}
	return results, nil
}

// Announce publishes one of Hookline's own events to the operator's organization, if that exists.
// Its tag is the organization that it is about, with which it is purged.
// The first announcement of an ID stands, so work that is done again can announce again.
func (p *Publisher) Announce(ctx context.Context, about webhook.OrganizationID, id webhook.EventID, t webhook.EventType, data []byte) error {
	operator, err := p.organizations.Do(ctx, webhook.Operator)
	if err != nil || operator != store.Present {
		return err
	}
	event := p.newEvent(Submission{Organization: webhook.Operator, Type: t, Data: data, Tags: []string{string(about)}}, p.config.Clock.Now())
	return p.store(ctx, []*candidate{{event: event, id: id}})
}

// accept stores the candidates that pass the checks, or refuses each. A request that is refused whole leaves its key free.
func (p *Publisher) accept(ctx context.Context, key string, candidates []*candidate) error {
	valid := unrefused(candidates)
	if err := p.checkOrganizations(ctx, valid); err != nil {
		return err
	}
	accepted := unrefused(valid)
	if len(accepted) == 0 {
		return nil
	}
	if key == "" {
		assignIDs(accepted, func(*candidate) webhook.EventID { return webhook.NewEventID() })
		return p.store(ctx, accepted)
	}
	claimed, err := p.claimKey(ctx, key, valid)
	if err != nil {
		return err
	}
	assignIDs(accepted, claimed.eventID)
	if err := p.store(ctx, accepted); err != nil || len(unrefused(accepted)) > 0 {
		return err
	}
	return p.releaseKey(ctx, claimed)
}

// assignIDs gives an ID to each candidate whose publisher chose none.
func assignIDs(candidates []*candidate, newID func(*candidate) webhook.EventID) {
	for _, c := range candidates {
		switch {
		case c.id != "":
		case c.svixID:
			c.id = webhook.EventID(svix.Message.Derived(string(newID(c))))
		default:
			c.id = newID(c)
		}
	}
}

// unrefused returns the candidates that nothing has refused.
func unrefused(candidates []*candidate) []*candidate {
	left := make([]*candidate, 0, len(candidates))
	for _, c := range candidates {
		if c.err == nil {
			left = append(left, c)
		}
	}
	return left
}

// traceparent returns what lets later spans join the trace, or "" if it is not being recorded.
func traceparent(ctx context.Context) string {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier.Get("traceparent")
}
