package admission_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/shared/engine/admission"
	"github.com/hookline/hookline/shared/model/webhook"
)

var defaults = admission.Limits{Total: 1024, PerOrganization: 256, PerEndpoint: 32}

const mebibyte = 1 << 20

func endpoint(organization, n int) webhook.EndpointRef {
	return webhook.EndpointRef(fmt.Sprintf("org%d/live/%d", organization, n))
}

func newGroup(c *admission.Control) *admission.Group {
	return c.NewGroup(10_000, func(webhook.EndpointRef, int) {})
}

// takeAll reserves slots until one is refused.
func takeAll(g *admission.Group, ref webhook.EndpointRef, size int) (slots []*admission.Slot) {
	for slot := g.TryReserve(ref, size); slot != nil; slot = g.TryReserve(ref, size) {
		slots = append(slots, slot)
	}
	return slots
}

// teach has the endpoint answer once.
func teach(g *admission.Group, ref webhook.EndpointRef, attempt webhook.Attempt) {
	slot := g.TryReserve(ref, 0)
	slot.Learn(attempt, 0)
	slot.Release()
}

func TestEndpointsShareAPartByHowTheyAnswer(t *testing.T) {
	t.Parallel()
	for want, attempt := range map[int]webhook.Attempt{
		1024:    {},
		512 + 8: {Timings: webhook.Timings{Total: 2 * time.Second}}, // with half of the trials
		256:     {Failure: webhook.FailureTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := newGroup(admission.New(defaults))
			for organization := range 1500 {
				teach(g, endpoint(organization, 0), attempt)
			}
			var held int
			for organization := range 1500 {
				held += len(takeAll(g, endpoint(organization, 0), 0))
			}
			require.Equal(t, want, held)
		})
	}
}

func TestStuckEndpointsLeaveRoomForOthersOfTheirOrganizationAndOfAnother(t *testing.T) {
	t.Parallel()
	for _, size := range []int{0, 100 << 10} {
		g := newGroup(admission.New(defaults))
		require.NotEmpty(t, takeAll(g, endpoint(0, 0), size))
		for n := range 5 {
			takeAll(g, endpoint(0, n), size)
		}
		require.NotNil(t, g.TryReserve(endpoint(0, 99), size))
		for n := range 1000 {
			takeAll(g, endpoint(0, n), size)
		}
		require.NotNil(t, g.TryReserve(endpoint(1, 0), size))
	}
}

func TestNoLimitIsEverPassedAndAllComesBack(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		limits := admission.Limits{Total: rapid.IntRange(1, 40).Draw(t, "total"), PerOrganization: rapid.IntRange(1, 20).Draw(t, "organization"), PerEndpoint: rapid.IntRange(1, 5).Draw(t, "endpoint")}
		g := newGroup(admission.New(limits))
		atFirst := takeAll(g, endpoint(9, 9), mebibyte)
		require.NotEmpty(t, atFirst)
		for _, slot := range atFirst {
			slot.Release()
		}
		type held struct {
			slot           *admission.Slot
			owner, n, size int
		}
		var all []held
		for range rapid.IntRange(1, 200).Draw(t, "steps") {
			if len(all) > 0 && rapid.IntRange(0, 2).Draw(t, "release") == 0 {
				all[0].slot.Learn(webhook.Attempt{Timings: webhook.Timings{Total: rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "took")}}, 0)
				all[0].slot.Release()
				all = all[1:]
				continue
			}
			h := held{owner: rapid.IntRange(0, 3).Draw(t, "owner"), n: rapid.IntRange(0, 3).Draw(t, "n"), size: rapid.IntRange(0, 12).Draw(t, "size") * mebibyte}
			if h.slot = g.TryReserve(endpoint(h.owner, h.n), h.size); h.slot == nil {
				continue
			}
			all = append(all, h)
			var ofOwner, ofEndpoint, bytes int
			for _, other := range all {
				if bytes += other.size; other.owner == h.owner {
					if ofOwner++; other.n == h.n {
						ofEndpoint++
					}
				}
			}
			require.LessOrEqual(t, len(all), limits.Total)
			require.LessOrEqual(t, ofOwner, limits.PerOrganization)
			require.LessOrEqual(t, ofEndpoint, limits.PerEndpoint)
			require.LessOrEqual(t, bytes, 96*mebibyte)
		}
		for _, h := range all {
			h.slot.Release()
		}
		require.Len(t, takeAll(g, endpoint(9, 9), mebibyte), len(atFirst))
	})
}

func TestWaitersAreServedInOrderAndGiveUpOnceNothingMoves(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g, ref := newGroup(admission.New(defaults)), endpoint(0, 0)
		slots := takeAll(g, ref, 0)
		served := make(chan int, 3)
		for i := range 3 {
			go func() {
				if g.Reserve(t.Context(), ref, 0) == nil {
					i = -1
				}
				served <- i
			}()
			synctest.Wait()
		}
		for i := range 2 {
			<-time.After(400 * time.Millisecond)
			slots[i].Release()
			require.Equal(t, i, <-served)
		}
		require.Equal(t, -1, <-served)

		start := time.Now()
		require.Nil(t, g.Reserve(t.Context(), ref, 0))
		require.Zero(t, time.Since(start), "the endpoint is known to be stuck")
	})
}

func TestReleaseRemindsABacklogThatFoundNoRoom(t *testing.T) {
	t.Parallel()
	c, ref := admission.New(defaults), endpoint(0, 0)
	var reminded []webhook.EndpointRef
	g := c.NewGroup(100, func(ref webhook.EndpointRef, _ int) { reminded = append(reminded, ref) })
	require.False(t, c.RemindWhenFree(ref, 0))
	slots := takeAll(g, ref, 0)
	require.True(t, c.RemindWhenFree(ref, 0))
	for _, slot := range slots {
		slot.Release()
	}
	require.Equal(t, []webhook.EndpointRef{ref}, reminded)
}

func TestABacklogThatWaitsForBytesGoesOnWaitingAndIsRemindedOfItsSize(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	c, ref := admission.New(defaults), endpoint(0, 0)
	var sizes []int
	slots := takeAll(c.NewGroup(100, func(_ webhook.EndpointRef, size int) { sizes = append(sizes, size) }), ref, size)
	require.False(t, c.RemindWhenFree(ref, 0), "there is room for a small event")
	require.True(t, c.RemindWhenFree(ref, size))
	require.True(t, c.RemindWhenFree(ref, 0), "the sweep, which knows no size, asks for no task")
	for _, slot := range slots {
		slot.Release()
	}
	require.Equal(t, []int{size}, sizes)
}

func TestBusyReceiverAndTaskHaveTheirOwnLimits(t *testing.T) {
	t.Parallel()
	c := admission.New(defaults)
	c.SetLimit(endpoint(0, 0), 3)
	require.Len(t, takeAll(newGroup(c), endpoint(0, 0), 0), 3)
	require.Len(t, takeAll(c.NewGroup(8, nil), endpoint(0, 1), 0), 8)
}

func TestUntriedEndpointGetsATrialBesideAnyNumberOfHungOnes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(admission.New(defaults))
		var held int
		for organization := range 1500 {
			held += len(takeAll(g, endpoint(organization, 0), 0))
		}
		require.Equal(t, 512+16, held)
		<-time.After(100 * time.Millisecond)
		require.Len(t, takeAll(g, endpoint(2000, 0), 0), 1)
	})
}

func TestEndpointThatAnswersSlowlyGetsATrialButLeavesHalfToTheUntried(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(admission.New(defaults))
		const slowOnes, silentOne, firstHung, firstUntried = 20, 20, 100, 2000
		for organization := range slowOnes {
			teach(g, endpoint(organization, 0), webhook.Attempt{Timings: webhook.Timings{Total: 2 * time.Second}})
		}
		teach(g, endpoint(silentOne, 0), webhook.Attempt{Failure: webhook.FailureTimeout})
		slotsOf := func(first, organizations int) (held int) {
			for organization := range organizations {
				held += len(takeAll(g, endpoint(first+organization, 0), 0))
			}
			return held
		}
		slotsOf(firstHung, 1500)
		<-time.After(time.Second)

		require.Zero(t, slotsOf(silentOne, 1))
		require.Equal(t, 8, slotsOf(0, slowOnes))
		require.Equal(t, 8, slotsOf(firstUntried, 20))
	})
}
