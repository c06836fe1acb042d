// Package engine turns events into deliveries, and deliveries into attempts. It is the same in every way of running Hookline.
//
// There are four steps, and each is in one place:
//
//   - Fan out (fanout.go, turn.go) decides who gets an event.
//   - Admit (package admission) decides who may send now.
//   - Claim (claim.go) leases what was admitted.
//   - Run (attempt.go, record.go) makes the attempt and stores what came of it.
//
// docs/architecture.md draws the states that a delivery moves through.
package engine

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/engine/request"
	"github.com/hookline/hookline/shared/model/audit"
	"github.com/hookline/hookline/shared/model/profile"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/clock"
	"github.com/hookline/hookline/shared/platform/store"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// taskBudget leaves a task's request time to answer within a minute.
const taskBudget = 55 * time.Second

// Config is what an [Engine] needs.
type Config struct {
	Store     *store.Store
	Profile   *profile.Profile
	Requests  *request.Builder
	Queue     tasks.Queue
	Clock     clock.Clock
	Log       *slog.Logger
	Announcer Announcer
	Relay     Relay
	Audit     AuditLog
	// Limits are the instance's, and Parallel is how many attempts a single task or sweep may make at once.
	Limits   admission.Limits
	Parallel int
	// Off stops all sending. Events and deliveries keep their places until it is lifted.
	Off bool
}

// Announcer publishes an operational event to the operator. The same ID twice is one event.
type Announcer interface {
	Announce(ctx context.Context, about webhook.OrganizationID, id webhook.EventID, eventType webhook.EventType, data []byte) error
}

// AuditLog records what Hookline does to an endpoint by itself. The same ID twice is one entry.
type AuditLog interface {
	RecordOnce(ctx context.Context, id string, entry audit.Entry) error
}

// Relay publishes a batch of what producers have committed to their outboxes.
type Relay interface {
	Run(ctx context.Context) (more bool, err error)
}

// Engine does all of one instance's delivering. It is safe for concurrent use.
type Engine struct {
	*instance
	health   *healthKeeper
	attempts *attempts
	backlogs *backlogs
	fanOuts  *fanOuts
}

// New returns an Engine.
func New(config Config) *Engine {
	in, db := newInstance(config), config.Store
	health := &healthKeeper{instance: in, states: db.Health, endpoints: db.Endpoints, pending: db.Backlogs, notices: db.Notices, exhausted: db.Attempts}
	attempts := newAttempts(in, health)
	return &Engine{
		instance: in,
		health:   health,
		attempts: attempts,
		backlogs: &backlogs{instance: in, db: db.Backlogs, attempts: attempts, health: health, suspect: make(chan struct{}, 1), reads: semaphore.NewWeighted(frontReads)},
		fanOuts:  newFanOuts(in, attempts),
	}
}

// Handle runs one task, and returns when all that it started is recorded. An error is never a receiver's.
func (e *Engine) Handle(ctx context.Context, task tasks.Task) error {
	ctx, cancel := context.WithTimeout(ctx, taskBudget)
	defer cancel()
	switch {
	case task.At.After(e.now()):
		return e.enqueue(ctx, task)
	case task.Kind == tasks.KindWake && len(task.Events) == 0:
		return e.relay(ctx)
	case e.Off:
		return nil
	}

	w := e.newWorker(ctx, e.Parallel)
	defer w.running.Wait()
	switch task.Kind {
	case tasks.KindWake:
		return e.fanOuts.wake(ctx, w, task)
	case tasks.KindCatchUp:
		return e.fanOuts.catchUp(ctx, w, task.Tenant)
	case tasks.KindAttempt:
		return e.attempts.dispatch(ctx, w, task)
	case tasks.KindBacklog:
		return e.backlogs.drain(ctx, w, task.Endpoint, task.EventSize)
	case tasks.KindParked:
		return e.attempts.startParked(ctx, w, task.Attempts)
	case tasks.KindOrder:
		return e.attempts.advanceAll(ctx, w, task.Endpoint)
	case tasks.KindFollowUp:
		return e.RunFollowUps(ctx, task.Endpoint)
	default:
		return fmt.Errorf("unknown kind of task %q", task.Kind)
	}
}

// relay publishes a batch from the outboxes, and leaves the rest to another task.
func (e *Engine) relay(ctx context.Context) error {
	more, err := e.Relay.Run(ctx)
	if more {
		e.Hint(ctx, tasks.Relay())
	}
	return err
}

// RunFollowUps does what the endpoint's changes of health have left to do, such as sending mail.
func (e *Engine) RunFollowUps(ctx context.Context, ref webhook.EndpointRef) error {
	return e.health.runFollowUps(ctx, ref)
}
