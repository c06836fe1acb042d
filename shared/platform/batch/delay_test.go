package batch_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const perCall = time.Millisecond

func TestHowLongACallWaitsAfterABatch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		linger bool
		// before is the size of a batch, and behind the number of calls made while it is under way.
		before, behind int
		want           time.Duration
	}{
		"a lone one, not at all":       {before: 100, behind: 1},
		"longer in a fuller batch":     {before: 1, behind: 11, want: 10 * perCall},
		"100 ms at most":               {before: 1, behind: 319, want: 100 * time.Millisecond},
		"not once 320 are waiting":     {before: 1, behind: 320},
		"for callers who are not back": {linger: true, before: 10, behind: 1, want: 10 * perCall},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				n := newNegator(1000)
				if n.WithSpacing(perCall, 100*time.Millisecond); c.linger {
					n.WithLinger(perCall, 100*time.Millisecond)
				}
				go func() { _, _ = n.DoAll(t.Context(), make([]int, c.before)) }()
				synctest.Wait()
				var last <-chan result
				for range c.behind {
					last = n.call(t.Context(), 0)
				}
				start := time.Now()
				close(n.finish)
				require.NoError(t, (<-last).err)
				require.Equal(t, c.want, time.Since(start))
			})
		})
	}
}

func TestLingeringEndsOnceEveryCallerIsBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		n, start := newNegator(1000), time.Now()
		n.WithLinger(perCall, time.Second)
		close(n.finish)
		for range 2 {
			_, err := n.DoAll(t.Context(), make([]int, 11))
			require.NoError(t, err)
		}
		require.Zero(t, time.Since(start))
	})
}

func TestSpacingByInputDelaysALoneCallByItsSize(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		n := newNegator(1000)
		n.WithSpacingByInput(perCall, time.Second)
		close(n.finish)
		for _, c := range []struct{ size, waits int }{{50, 0}, {1, 0}, {11, 10}, {320, 0}} {
			synctest.Wait() // A call that arrives just as the batcher goes idle may leave undelayed.
			start := time.Now()
			_, err := n.DoAll(t.Context(), make([]int, c.size))
			require.NoError(t, err)
			require.Equal(t, time.Duration(c.waits)*perCall, time.Since(start), "with %d inputs", c.size)
		}
	})
}

func TestSpacingByInputEndsHalfWayOnceTheCallsHaveStopped(t *testing.T) {
	t.Parallel()
	for calls, want := range map[int]time.Duration{1: 50 * time.Millisecond, 30: 100 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			n, start := newNegator(1000), time.Now()
			n.WithSpacingByInput(perCall, 100*time.Millisecond)
			close(n.finish)
			<-n.call(t.Context(), 0)
			synctest.Wait()
			go func() {
				for range calls - 1 {
					time.Sleep(3*time.Millisecond + time.Microsecond) // The clock is synctest's.
					n.call(t.Context(), 0)
				}
			}()
			_, err := n.DoAll(t.Context(), make([]int, 200))
			require.NoError(t, err)
			require.Equal(t, want, time.Since(start), "with %d calls", calls)
		})
	}
}
