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
		regrouping    bool
		before, after int
		want          time.Duration
	}{
		"after one call, not at all":    {before: 1, after: 1},
		"longer after more":             {before: 11, after: 11, want: 10 * perCall},
		"100 ms at most":                {before: 500, after: 199, want: 100 * time.Millisecond},
		"not once 200 are waiting":      {before: 500, after: 200},
		"for a caller who is not back":  {regrouping: true, before: 11, after: 10, want: 10 * perCall},
		"not once every caller is back": {regrouping: true, before: 11, after: 11},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				n := newNegator(1000)
				close(n.finish)
				if n.Resting(perCall); c.regrouping {
					n.Regrouping(perCall)
				}
				took := func(calls int) time.Duration {
					start := time.Now()
					_, err := n.DoAll(t.Context(), make([]int, calls))
					require.NoError(t, err)
					return time.Since(start)
				}
				require.Zero(t, took(c.before), "an idle merger does not rest")
				require.Equal(t, c.want, took(c.after))
				<-time.After(timeout) // fake time, for the last rest to end
			})
		})
	}
}
