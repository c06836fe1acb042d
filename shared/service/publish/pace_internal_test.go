package publish

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/shared/model/problem"
	"github.com/hookline/hookline/shared/model/webhook"
)

func eventsOf(organization webhook.OrganizationID, events, size int) []Submission {
	return slices.Repeat([]Submission{{Organization: organization, Data: make([]byte, size)}}, events)
}

// secondsFor returns how long so many bytes take at the full rate.
func secondsFor(bytes int) float64 {
	return float64(bytes) / float64(largeBytesPerCore*runtime.GOMAXPROCS(0))
}

func TestLargeEventsPassAtASteadyRateAndHardlyDelayAnotherOrganizations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPace(), time.Now()
		require.NoError(t, p.wait(t.Context(), eventsOf("acme", 1, bytesAtOnce)))
		require.Zero(t, time.Since(began), "the first waits for nothing")

		const requests, huge = 2, 12 << 20
		var flood sync.WaitGroup
		for range requests {
			flood.Go(func() { assert.NoError(t, p.wait(t.Context(), eventsOf("acme", 1, huge))) })
		}
		synctest.Wait()
		require.NoError(t, p.wait(t.Context(), eventsOf("acme", 500, largeEvent)))
		require.Zero(t, time.Since(began), "nor do small ones")

		require.NoError(t, p.wait(t.Context(), eventsOf("globex", 1, pieceBytes)))
		require.InEpsilon(t, secondsFor(3*pieceBytes), time.Since(began).Seconds(), 0.01, "after two of acme's pieces")
		flood.Wait()
		require.InEpsilon(t, secondsFor(requests*huge+pieceBytes), time.Since(began).Seconds(), 0.01)
	})
}

func TestAnOrganizationWithTooMuchWaitingIsRefusedAloneAndOnlyForNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPace()
		var flood sync.WaitGroup
		flood.Go(func() { assert.NoError(t, p.wait(t.Context(), eventsOf("acme", maxWaitingBytes>>20, 1<<20))) })
		synctest.Wait()

		refusal, refused := problem.From(p.wait(t.Context(), eventsOf("acme", 1, pieceBytes)))
		require.True(t, refused)
		require.Equal(t, problem.Overloaded, refusal.Code)
		require.Positive(t, refusal.RetryAfter)
		require.NoError(t, p.wait(t.Context(), eventsOf("acme", 1, largeEvent)))
		require.NoError(t, p.wait(t.Context(), eventsOf("globex", 1, pieceBytes)))

		flood.Wait()
		require.NoError(t, p.wait(t.Context(), eventsOf("acme", 1, pieceBytes)))
		require.Empty(t, p.waiting)
	})
}
