package health_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/shared/model/health"
)

func TestContinuousFailureWarnsTwiceAndDisablesAfterFiveDays(t *testing.T) {
	t.Parallel()
	e := under(continuous)
	e.answer(500, 1)
	e.reach(12 * time.Hour)
	e.answer(500, 1)

	for _, at := range []time.Duration{day, 4 * day} {
		e.reach(at - time.Millisecond)
		require.Empty(t, e.PendingFollowUps)
		e.reach(at)
		require.Len(t, e.PendingFollowUps, 1)
		require.Equal(t, start, e.PendingFollowUps[0].FailingSince)
		require.Equal(t, start.Add(5*day), e.PendingFollowUps[0].DisablesAt)
		require.Equal(t, followUps(health.MailStillFailing), e.runFollowUps())
	}
	e.reach(5*day - time.Millisecond)
	require.False(t, e.Disabled())
	e.reach(5 * day)
	require.Equal(t, health.ContinuousFailure, e.DisabledReason)
	require.ElementsMatch(t, followUps(health.FailPending, health.MailDisabled, health.AnnounceDisabled, health.Unsubscribe), e.runFollowUps())
}

func TestOldFailuresAloneDoNotDisable(t *testing.T) {
	t.Parallel()
	once, briefly := under(continuous), under(continuous)
	once.answer(404, 1)
	briefly.answer(500, 1)
	briefly.reach(12*time.Hour - time.Millisecond)
	briefly.answer(500, 1)
	for _, e := range []*endpoint{once, briefly} {
		e.reach(30 * day)
		require.False(t, e.Disabled())
		e.answer(500, 1)
		require.True(t, e.Disabled())
	}
}

func TestSuccessStartsTheWarningsAgain(t *testing.T) {
	t.Parallel()
	e := under(continuous)
	e.answer(500, 1)
	e.reach(day)
	e.runFollowUps()
	e.answer(200, 1)
	e.reach(10 * day)
	e.answer(500, 1)
	require.Empty(t, e.runFollowUps())
	e.reach(11 * day)
	require.Equal(t, followUps(health.MailStillFailing), e.runFollowUps())
}

func TestGoneDisablesAtOnceUnderContinuousFailureOnly(t *testing.T) {
	t.Parallel()
	e := under(continuous)
	e.answer(410, 1)
	require.Equal(t, health.Gone, e.DisabledReason)
	require.ElementsMatch(t, followUps(health.FailPending, health.MailDisabled, health.AnnounceDisabled), e.runFollowUps())

	e = under(byRate)
	e.answer(410, 1)
	require.False(t, e.Disabled())
}

func TestSuccessRateWarnsOnceAt30PercentAndDisablesAt25(t *testing.T) {
	t.Parallel()
	e := under(byRate)
	e.answer(200, 9)
	e.answer(500, 20)
	require.Empty(t, e.runFollowUps(), "9 of 29")
	e.answer(500, 1)
	require.Equal(t, followUps(health.MailLowRate), e.runFollowUps(), "9 of 30")
	e.answer(500, 5)
	require.Empty(t, e.runFollowUps(), "9 of 35")
	e.answer(500, 1)
	require.Equal(t, health.LowSuccessRate, e.DisabledReason, "9 of 36")
	require.ElementsMatch(t, followUps(health.MailDisabled, health.AnnounceDisabled), e.runFollowUps(), "its deliveries are held")
}

func TestSuccessRateWaitsFor20AttemptsSinceTheLastActivation(t *testing.T) {
	t.Parallel()
	e := under(byRate)
	for range 2 {
		e.answer(500, 19)
		require.False(t, e.Disabled())
		e.answer(500, 1)
		require.True(t, e.Disabled())
		e.State = e.Enabled(start)
	}
}

func TestOperatorHearsOnceOfFailingAndOnceOfRecovery(t *testing.T) {
	t.Parallel()
	e := under(continuous)
	e.answer(500, 4)
	require.Empty(t, e.runFollowUps())
	e.answer(500, 3)
	require.Equal(t, followUps(health.AnnounceFailing), e.runFollowUps())
	e.answer(200, 2)
	require.Equal(t, followUps(health.AnnounceRecovered), e.runFollowUps())
}

func TestDisablingByHandTellsNobody(t *testing.T) {
	t.Parallel()
	e := under(continuous)
	e.State = continuous.Disable(continuous.Disable(e.State, health.Manual, start), health.Gone, start)
	require.Equal(t, health.Manual, e.DisabledReason)
	require.Equal(t, followUps(health.FailPending), e.runFollowUps())
}

func TestEnablingClearsTheRecordButNotTheDebts(t *testing.T) {
	t.Parallel()
	e := under(continuous)
	e.answer(500, 5)
	e.answer(410, 1)

	enabled, retargeted := e.Enabled(start), e.WithNewURL(start)

	require.False(t, enabled.Disabled())
	require.True(t, retargeted.Disabled(), "a new URL does not enable")
	for _, s := range []health.State{enabled, retargeted} {
		require.Zero(t, s.Failures)
		require.False(t, s.Open())
		require.Equal(t, e.PendingFollowUps, s.PendingFollowUps)
	}
}

func TestDeletingFailsEvenAHeldBacklog(t *testing.T) {
	t.Parallel()
	e := under(byRate)
	e.State = byRate.Disable(e.State, health.Manual, start).Deleted(start)
	require.Equal(t, followUps(health.FailPending), e.runFollowUps())
}

func TestDebtsAreNumberedOnceAndLastUntilPaid(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		e := under(rapid.SampledFrom([]health.Rules{continuous, byRate}).Draw(t, "rules"))
		paid, epoch := map[int64]bool{}, e.Epoch
		t.Repeat(map[string]func(*rapid.T){
			"answer": func(t *rapid.T) {
				e.answer(rapid.SampledFrom([]int{500, 200, 410}).Draw(t, "status"), rapid.IntRange(1, 12).Draw(t, "times"))
			},
			"wait": func(t *rapid.T) {
				e.reach(e.now.Sub(start) + time.Duration(rapid.IntRange(1, 72).Draw(t, "hours"))*time.Hour)
			},
			"busy":     func(*rapid.T) { e.Busy = e.Busy.Asked(e.now.Add(time.Second), e.now) },
			"filter":   func(*rapid.T) { e.State = e.rules.RecordFilterError(e.State, "", "", e.now) },
			"enable":   func(*rapid.T) { e.State = e.Enabled(start) },
			"retarget": func(*rapid.T) { e.State = e.WithNewURL(start) },
			"pay": func(t *rapid.T) {
				if len(e.PendingFollowUps) > 0 {
					followUp, before := rapid.SampledFrom(e.PendingFollowUps).Draw(t, "followUp"), e.State
					e.State, paid[followUp.ID] = e.WithoutFollowUp(followUp), true
					require.True(t, before.HasFollowUp(followUp), "an earlier state never changes")
				}
			},
			"": func(t *rapid.T) {
				require.Len(t, e.PendingFollowUps, int(e.LastFollowUpID)-len(paid))
				for number := int64(1); number <= e.LastFollowUpID; number++ {
					require.Equal(t, !paid[number], e.HasFollowUp(health.FollowUp{ID: number}))
				}
				require.GreaterOrEqual(t, e.Epoch, epoch)
				epoch = e.Epoch
				require.False(t, e.Disabled() && e.Open())
				if e.rules.IgnoresSuccess(e.State) {
					require.Equal(t, e.State, e.rules.Record(e.State, health.Outcome{Epoch: e.Epoch, Succeeded: true}, e.now))
				}
				require.True(t, e.ReviewAt.IsZero() || e.ReviewAt.After(e.now), "a review in the past would repeat for ever")
			},
		})
	})
}
