// Package tasks carries hints that there is work to do. The database holds the truth: a task may be
// lost, late or run twice, and the sweep alone would still deliver everything.
package tasks

import (
	"context"
	"time"

	"github.com/hookline/hookline/shared/model/job"
	"github.com/hookline/hookline/shared/model/webhook"
)

// Kind says what a task asks for. An attempt goes to the dispatch function, and every other kind to wake.
type Kind string

// The kinds of task.
const (
	KindWake     Kind = "wake"
	KindCatchUp  Kind = "catch-up"
	KindAttempt  Kind = "attempt"
	KindBacklog  Kind = "release"
	KindParked   Kind = "parked"
	KindOrder    Kind = "order"
	KindFollowUp Kind = "settle"
)

// Task is one hint. Its JSON form is the body of a Cloud Task.
type Task struct {
	Kind Kind `json:"kind"`
	// At is the earliest time to run the task. Zero means now.
	At time.Time `json:"at,omitzero"`
	// Ticket is used up by the first run of a wake, so that a second one sends nothing.
	Ticket   Ticket              `json:"ticket,omitempty"`
	Events   []webhook.EventRef  `json:"events,omitempty"`
	Tenant   webhook.Tenant      `json:"tenant,omitzero"`
	Delivery webhook.DeliveryRef `json:"delivery,omitempty"`
	Endpoint webhook.EndpointRef `json:"endpoint,omitempty"`
	Attempts []Task              `json:"attempts,omitempty"`
	Job      job.ID              `json:"job,omitempty"`
	Step     int                 `json:"step,omitempty"`
	// EventSize is that of the event to be sent first, if it is known. Nothing is read until there is room for it.
	EventSize int `json:"eventSize,omitempty"`
}

// Ticket identifies one wake.
type Ticket string

// MaxWakeEvents is how many events one wake may name.
const MaxWakeEvents = 500

// Wake asks for the fan-out of events that the caller has just stored. No other wake may name them.
func Wake(events ...webhook.EventRef) Task {
	return Task{Kind: KindWake, Ticket: Ticket(webhook.RandomID("")), Events: events}
}

// Relay asks for a look at the outboxes. It is a wake that names no event.
func Relay() Task { return Task{Kind: KindWake} }

// CatchUp asks for the fan-out of the tenant's events that no wake is working on.
func CatchUp(tenant webhook.Tenant) Task { return Task{Kind: KindCatchUp, Tenant: tenant} }

// Attempt asks for a delivery's next attempt.
func Attempt(delivery *webhook.Delivery, at time.Time) Task {
	return Task{Kind: KindAttempt, Delivery: delivery.Ref, Endpoint: delivery.Endpoint, EventSize: delivery.EventSize, At: at}
}

// Backlog asks for an endpoint's parked deliveries to be sent.
func Backlog(endpoint webhook.EndpointRef) Task { return Task{Kind: KindBacklog, Endpoint: endpoint} }

// MaxParked is how many deliveries one task may name.
const MaxParked = 200

// Parked asks for the first attempts that a wake had no room for, each as an [Attempt] would.
func Parked(attempts ...Task) Task { return Task{Kind: KindParked, Attempts: attempts} }

// Order asks for each of an endpoint's deliveries that is behind no other any more to be sent.
func Order(endpoint webhook.EndpointRef) Task { return Task{Kind: KindOrder, Endpoint: endpoint} }

// FollowUp asks for the follow-ups of an endpoint's change of health.
func FollowUp(endpoint webhook.EndpointRef) Task { return Task{Kind: KindFollowUp, Endpoint: endpoint} }

// NotBefore returns the task scheduled for a later time.
func (t Task) NotBefore(at time.Time) Task {
	t.At = at
	return t
}

// WithEventSize returns the task with that [Task.EventSize].
func (t Task) WithEventSize(size int) Task {
	t.EventSize = size
	return t
}

// Queue runs tasks at their time.
type Queue interface {
	// Enqueue returns an error if any task may not have been accepted.
	Enqueue(ctx context.Context, tasks ...Task) error
}
