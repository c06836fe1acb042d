package publish

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/shared/model/webhook"
)

func TestLargeEventsWaitTheirOrganizationsTurnAndSmallOnesForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPace(), time.Now()
		secondsWorth := make([]byte, largeBytesPerCore*runtime.GOMAXPROCS(0))
		wait := func(organization webhook.OrganizationID, data []byte, events int) time.Duration {
			submissions := make([]Submission, events)
			for i := range submissions {
				submissions[i] = Submission{Organization: organization, Data: data}
			}
			assert.NoError(t, p.wait(t.Context(), submissions))
			return time.Since(began)
		}
		require.Zero(t, wait("acme", secondsWorth, 1), "the first waits for nothing")
		var others sync.WaitGroup
		for range 5 {
			others.Go(func() { wait("acme", secondsWorth, 1) })
		}
		synctest.Wait()

		require.Zero(t, wait("acme", secondsWorth[:largeEvent], 500))
		require.Equal(t, 2*time.Second, wait("globex", secondsWorth, 1), "after one more of acme's, not five")
		others.Wait()
		require.Equal(t, 6*time.Second, time.Since(began))
	})
}
