package engine

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/acceptance/hooklinetest"
	"github.com/hookline/hookline/cmd/hookline/settings"
	"github.com/hookline/hookline/shared/model/webhook"
	"github.com/hookline/hookline/shared/platform/tasks"
)

// noCircuit is the profile of exact, in which failures also never pause an endpoint.
var noCircuit = hooklinetest.Profile("{retry: {jitter: 0}, circuit: {failures: 0}}")

func TestSlowEndpointHoldsUpNoOther(t *testing.T) {
	h, acme, slow := setup(t)
	globex := h.Customer("globex")
	neighbour, stranger := acme.Endpoint("order.shipped"), globex.Endpoint(paid)
	answer := stall(t, slow)
	acme.SubmitMany(paid, 200)
	slow.Await(t, 32)

	acme.Submit("order.shipped", `{}`)
	globex.Submit(paid, `{}`)
	neighbour.Await(t, 1)
	stranger.Await(t, 1)
	require.Len(t, slow.Requests(), 32, "an endpoint has at most 32 attempts under way")

	answer(http.StatusOK)
	h.Settle()
	requireEachOnce(t, slow, 200)
}

func TestSlowEndpointHoldsUpNoOtherInTheSweep(t *testing.T) {
	h, acme, slow := setup(t)
	fast := acme.Endpoint("order.shipped")
	answer := stall(t, slow)
	h.Queue.Refusing.Store(true)
	acme.SubmitMany(paid, 200)
	acme.Submit("order.shipped", `{}`)
	h.Advance(webhook.FanOutLease)

	var sweeping sync.WaitGroup
	sweeping.Go(func() { assert.NoError(t, h.SweepAlone()) })
	fast.Await(t, 1)
	answer(http.StatusOK)
	sweeping.Wait()
	requireEachOnce(t, slow, 200)
}

func TestWakeMakesAtMostEightAttemptsAtOnce(t *testing.T) {
	h, acme, endpoint := setup(t, hooklinetest.Settings(func(s *settings.Settings) {
		if hooklinetest.CurrentShape == hooklinetest.Serve { // it is the functions' default
			s.ParallelAttempts = 8
		}
	}))
	answer := stall(t, endpoint)
	h.Queue.Dropping.Store(true)
	acme.SubmitMany(paid, 20)
	var waking sync.WaitGroup
	waking.Go(func() { assert.NoError(t, h.RunTask(h.Queue.Tasks()[0])) })
	require.Eventually(t, func() bool { return len(h.Queue.Tasks()) > 1 }, time.Minute, 5*time.Millisecond)
	endpoint.Await(t, 8)
	answer(http.StatusOK)
	waking.Wait()

	require.Len(t, endpoint.Requests(), 8)
	require.Equal(t, tasks.Backlog(endpoint.Ref), h.Queue.Tasks()[1].WithEventSize(0))
	require.Positive(t, h.Queue.Tasks()[1].EventSize)
	require.Len(t, h.Queue.Tasks(), 2, "one task for all the others")
}

func TestASharedTaskSendsEachOfItsDeliveriesOnceAndLeavesNoneBehind(t *testing.T) {
	h, acme, first := setup(t, hooklinetest.Settings(func(s *settings.Settings) { s.ParallelAttempts = 2 }))
	all := []*hooklinetest.Endpoint{first, acme.Endpoint(paid), acme.Endpoint(paid)}
	h.Queue.Dropping.Store(true)
	acme.Submit(paid, `{}`)
	h.Operator.Put("/v1/admin/pause", hooklinetest.Object{"reason": "to park them"}).Expect(http.StatusOK)
	require.NoError(t, h.RunTask(h.Queue.Tasks()[0]))
	var attempts []tasks.Task
	for _, endpoint := range all {
		attempts = append(attempts, tasks.Attempt(endpoint.Rows()[0], time.Time{}))
	}
	require.NoError(t, h.RunTask(tasks.Parked(attempts...)))
	require.Empty(t, first.Requests(), "the pause holds")
	h.Operator.Delete("/v1/admin/pause").Expect(http.StatusNoContent)
	h.Queue.Dropping.Store(false)

	h.Queue.Duplicating.Store(true)
	h.Sender.Hint(t.Context(), tasks.Parked(attempts...)) // one more than the task has slots for
	h.Settle()
	for _, endpoint := range all {
		requireEachOnce(t, endpoint, 1)
	}
}

func TestAWakeAsksOnlyForSharedTasksWhenEachEndpointHasOneDelivery(t *testing.T) {
	h, acme, first := setup(t, hooklinetest.Settings(func(s *settings.Settings) { s.ParallelAttempts = 2 }))
	all := []*hooklinetest.Endpoint{first, acme.Endpoint(paid), acme.Endpoint(paid), acme.Endpoint(paid), acme.Endpoint(paid)}
	var answers []func(int)
	for _, endpoint := range all {
		answers = append(answers, stall(t, endpoint))
	}
	acme.Submit(paid, `{}`)
	for _, endpoint := range all {
		endpoint.Await(t, 1)
	}
	for _, answer := range answers {
		answer(http.StatusOK)
	}
	h.Settle()

	var named int
	for _, task := range h.Queue.Tasks()[1:] {
		require.Equal(t, tasks.KindParked, task.Kind)
		require.LessOrEqual(t, len(task.Attempts), 2)
		named += len(task.Attempts)
	}
	require.Equal(t, 3, named)
}

func TestTasksForManyUntriedEndpointsAreSpreadOverTime(t *testing.T) {
	const endpoints, parallel, atOnce = 42, 2, 32
	h, acme, first := setup(t, hooklinetest.Settings(func(s *settings.Settings) { s.ParallelAttempts = parallel }))
	all, answers := []*hooklinetest.Endpoint{first}, []func(int){stall(t, first)}
	for len(all) < endpoints {
		endpoint := acme.Endpoint(paid)
		all, answers = append(all, endpoint), append(answers, stall(t, endpoint))
	}
	acme.Submit(paid, `{}`)
	named := func() (now, later int) {
		for _, task := range h.Queue.Tasks() {
			if task.At.IsZero() {
				now += len(task.Attempts)
			} else {
				later += len(task.Attempts)
			}
		}
		return now, later
	}
	require.Eventually(t, func() bool { now, later := named(); return now+later == endpoints-parallel }, time.Minute, 5*time.Millisecond)
	now, _ := named()
	require.InDelta(t, atOnce, now, parallel-1)

	for _, answer := range answers {
		answer(http.StatusOK)
	}
	h.Advance(time.Second)
	h.Settle()
	for _, endpoint := range all {
		requireEachOnce(t, endpoint, 1)
	}
}

func TestAnAttemptThatStartsWithItsFanOutDoesNotReadTheEventAgain(t *testing.T) {
	h, acme, endpoint := setup(t)
	var reads int
	for _, command := range h.Commands.During(func() { acme.Publish(paid, `{}`) }) {
		if command.Name == "find" && command.Collection == "events" {
			reads++
		}
	}
	requireEachOnce(t, endpoint, 1)
	require.Equal(t, 1, reads)
}

func TestDispatchTaskMakesExactlyOneAttempt(t *testing.T) {
	h, acme, endpoint := setup(t, noCircuit)
	endpoint.Answer(http.StatusInternalServerError)
	acme.SubmitMany(paid, 3)
	h.Settle()
	retry := h.Queue.Tasks()[1]
	require.Equal(t, tasks.KindAttempt, retry.Kind)

	// Two other retries are due and a backlog waits, but they are not this task's.
	h.Stop()
	other := h.Another()
	other.Queue.Dropping.Store(true)
	h.Queue.Dropping.Store(true)
	acme.SubmitMany(paid, 5)
	h.Advance(30 * time.Second)
	other.Sweep()
	endpoint.Answer(http.StatusOK)
	for range 2 {
		require.NoError(t, other.RunTask(retry))
	}
	require.Len(t, endpoint.Requests(), 4)
	require.Equal(t, map[webhook.Status]int{webhook.Succeeded: 1, webhook.Pending: 7}, statuses(endpoint))
}

func TestManyHungEndpointsLeaveRoomForOneThatAnswers(t *testing.T) {
	const total, hungOnes = 16, 20
	h, acme, healthy := setup(t, hooklinetest.Settings(func(s *settings.Settings) { s.MaxInFlight = total }))
	// It must be known to answer within a second, which on a busy machine its first attempt may not.
	quick := func(row *webhook.Delivery) bool { return row.Attempts[0].Timings.Total < time.Second }
	var answered int
	for ; !slices.ContainsFunc(healthy.Rows(), quick); answered++ {
		require.Less(t, answered, 10, "no attempt was quick")
		acme.Publish(paid, `{}`)
	}
	var customers []*hooklinetest.Customer
	var hung []*hooklinetest.Endpoint
	var answers []func(int)
	for i := range hungOnes {
		customer := h.Customer(fmt.Sprint("hung", i))
		endpoint := customer.Endpoint(paid)
		customers, hung, answers = append(customers, customer), append(hung, endpoint), append(answers, stall(t, endpoint))
	}
	for _, customer := range customers { // only now, so that no request times out during the setup
		customer.Submit(paid, `{}`)
	}
	requests := func() (n int) {
		for _, endpoint := range hung {
			n += len(endpoint.Requests())
		}
		return n
	}
	require.Eventually(t, func() bool { return requests() == total/2 }, time.Minute, 5*time.Millisecond)

	acme.Submit(paid, `{}`)
	healthy.Await(t, answered+1)
	require.Equal(t, total/2, requests())

	// No sweep runs: each attempt that ends calls up a backlog that found no room.
	for _, answer := range answers {
		answer(http.StatusOK)
	}
	h.Settle()
	for _, endpoint := range hung {
		requireEachOnce(t, endpoint, 1)
	}
}

func TestEventsBeyondAnOrganizationsShareWaitAsEventsAndAllArrive(t *testing.T) {
	const events, endpoints = 150, 10
	h, acme, first := setup(t, roomy, hooklinetest.Settings(func(s *settings.Settings) { s.MaxInFlightPerOrganization = 32 }))
	all := []*hooklinetest.Endpoint{first}
	for range endpoints - 1 {
		all = append(all, acme.Endpoint(paid))
	}
	h.Queue.Duplicating.Store(true)
	acme.SubmitMany(paid, events)
	h.Settle()

	// Either run of the wake may be the one that asks, and they give different times.
	require.True(t, slices.ContainsFunc(h.Queue.Tasks(), func(task tasks.Task) bool {
		return task.Kind == tasks.KindCatchUp && task.Tenant == first.Ref.Tenant() && !task.At.After(h.Clock.Now())
	}), "no catch-up was due")
	for _, endpoint := range all {
		requireEachOnce(t, endpoint, events)
	}
	require.Zero(t, unfanned(t, h))
}

func TestEventDoesNotGrowWithEndpointsThatDoNotSubscribe(t *testing.T) {
	h, acme, _ := setup(t)
	for range 20 {
		acme.Endpoint("order.shipped")
	}
	acme.Publish(paid, `{}`)
	stored, err := h.Store.Database().Collection("events").FindOne(t.Context(), hooklinetest.Object{}).Raw()
	require.NoError(t, err)
	require.Less(t, len(stored), 500)
}

func TestRateLimitHoldsAcrossInstancesAndSpendsNoAttempts(t *testing.T) {
	h, acme, _ := setup(t)
	second := h.Another()
	limited := acme.EndpointWith(hooklinetest.Object{"eventTypes": []string{"order.shipped"}, "mode": "live", "rateLimit": 10})
	acme.SubmitMany("order.shipped", 25)
	h.Settle()

	for elapsed := time.Duration(0); elapsed < 2400*time.Millisecond; elapsed += 50 * time.Millisecond {
		second.Sender.Hint(t.Context(), tasks.Backlog(limited.Ref))
		h.Settle()
		require.Len(t, limited.Requests(), 1+int(elapsed/(100*time.Millisecond)))
		h.Advance(50 * time.Millisecond)
	}
	requireEachOnce(t, limited, 25)
	require.Equal(t, 25, attempts(limited))
}
