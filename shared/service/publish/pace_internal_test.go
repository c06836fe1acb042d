package publish

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

		const requests, huge = 3, 12 << 20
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

func TestARequestThatWasGivenUpDelaysNoLaterOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPace(), time.Now()
		ctx, giveUp := context.WithCancel(t.Context())
		go func() { assert.ErrorIs(t, p.wait(ctx, eventsOf("acme", 10, 1<<20)), context.Canceled) }()
		synctest.Wait()
		giveUp()

		require.NoError(t, p.wait(t.Context(), eventsOf("acme", 1, pieceBytes)))
		require.InEpsilon(t, secondsFor(pieceBytes), time.Since(began).Seconds(), 0.01)
	})
}
