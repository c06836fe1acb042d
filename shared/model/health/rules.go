package health

import (
	"net/http"
	"time"
)

// PolicyName names a way of deciding that an endpoint should be disabled.
type PolicyName string

// The policies.
const (
	ContinuousFailurePolicy PolicyName = "continuous-failure"
	SuccessRatePolicy       PolicyName = "success-rate"
)

// Backlog says what becomes of a disabled endpoint's deliveries.
type Backlog string

// The choices for a backlog.
const (
	Fail Backlog = "fail"
	Hold Backlog = "hold"
)

// Config is the health section of a profile.
type Config struct {
	Policy       PolicyName `yaml:"policy"`
	WhenDisabled Backlog    `yaml:"whenDisabled"`
	// FailingAfter is how many failures in a row tell the operator that an endpoint is failing.
	FailingAfter int `yaml:"failingAfter"`

	// For the continuous-failure policy. WarnAfter ascends.
	WarnAfter      []time.Duration `yaml:"warnAfter"`
	DisableAfter   time.Duration   `yaml:"disableAfter"`
	MinFailures    int             `yaml:"minFailures"`
	MinFailureSpan time.Duration   `yaml:"minFailureSpan"`

	// For the success-rate policy. Rates run from 0 to 1.
	MinAttempts int64   `yaml:"minAttempts"`
	WarnRate    float64 `yaml:"warnRate"`
	DisableRate float64 `yaml:"disableRate"`
}

// Rules are a profile's circuit and health policy together.
type Rules struct {
	Config
	Circuit Circuit
}

// Outcome is what an attempt says about its endpoint.
type Outcome struct {
	// Epoch is the endpoint's when the attempt began.
	Epoch      int64
	Succeeded  bool
	StatusCode int
	// Class, Detail and DeliveryID describe a failure, as in [Failure].
	Class, Detail, DeliveryID string
}

// policy is the part of the rules that a profile picks.
type policy interface {
	// count updates the state's counters with one outcome.
	count(s State, outcome Outcome) State
	// review adds the warnings that are due, and returns the reason to disable, if there is one.
	review(s State, now time.Time) (State, DisableReason)
	// gone reports whether the outcome disables the endpoint on its own.
	gone(outcome Outcome) bool
}

func (r Rules) policy() policy {
	if r.Policy == SuccessRatePolicy {
		return successRate(r.Config)
	}
	return continuousFailure(r.Config)
}

// Record returns the state after an attempt. An outcome from an earlier epoch changes nothing.
func (r Rules) Record(s State, outcome Outcome, now time.Time) State {
	if outcome.Epoch != s.Epoch || s.Disabled() {
		return s
	}
	s.Recent, s.FilterErrors = s.Recent.with(outcome.Succeeded), 0
	if outcome.Succeeded {
		s = s.afterSuccess(now)
		s.Busy = s.Busy.afterSuccess(now)
	} else {
		s.LastFailure = Failure{At: now, Class: outcome.Class, StatusCode: outcome.StatusCode, Detail: outcome.Detail, DeliveryID: outcome.DeliveryID}
		s = r.Circuit.afterFailure(r.afterFailure(s, now), now)
	}
	s = r.policy().count(s, outcome)
	if r.policy().gone(outcome) {
		return r.Disable(s, Gone, now)
	}
	return r.Review(s, now)
}

// IgnoresSuccess reports whether the state is so healthy that one more success would leave it as it is.
func (r Rules) IgnoresSuccess(s State) bool {
	return r.Policy != SuccessRatePolicy && s.Failures+s.FilterErrors+s.Warnings == 0 && s.Trouble == "" &&
		!s.AnnouncedFailing && !s.Open() && s.Recent.IsZero() && s.Busy.IsZero() && s.ReviewAt.IsZero()
}

// Review returns the state with the warnings and the disabling that are due by now.
func (r Rules) Review(s State, now time.Time) State {
	s.ReviewAt = time.Time{}
	if s.Disabled() {
		return s
	}
	s, reason := r.policy().review(s, now)
	if reason != "" {
		return r.Disable(s, reason, now)
	}
	return r.withTrouble(s, now)
}

// DisableByHand returns the state after a person has disabled the endpoint.
func (r Rules) DisableByHand(s State, by Person, now time.Time) State {
	if !s.Disabled() {
		s.DisabledBy = &by
	}
	return r.Disable(s, Manual, now)
}

// Disable returns the disabled state, with the follow-ups that disabling causes, such as mail.
func (r Rules) Disable(s State, reason DisableReason, now time.Time) State {
	if s.Disabled() {
		return s
	}
	s = s.closed()
	s.DisabledAt, s.DisabledReason, s.ReviewAt = now, reason, time.Time{}
	s = r.withTrouble(s, now)
	if r.WhenDisabled == Fail {
		s = s.withFollowUp(FollowUp{Kind: FailPending, At: now})
	}
	if reason == Manual {
		return s
	}
	s.AnnouncedFailing = true
	s = s.withFollowUp(FollowUp{Kind: MailDisabled, At: now}).withFollowUp(FollowUp{Kind: AnnounceDisabled, At: now})
	if reason == ContinuousFailure {
		s = s.withFollowUp(FollowUp{Kind: Unsubscribe, At: now})
	}
	return s
}

func (r Rules) afterFailure(s State, now time.Time) State {
	if s.Failures == 0 {
		s.FirstFailureAt = now
	}
	s.Failures++
	s.LastFailureAt = now
	if s.Failures >= r.FailingAfter && !s.AnnouncedFailing {
		s.AnnouncedFailing = true
		s = s.withFollowUp(FollowUp{Kind: AnnounceFailing, At: now})
	}
	return s
}

func (s State) afterSuccess(now time.Time) State {
	if s.AnnouncedFailing {
		s.AnnouncedFailing = false
		s = s.withFollowUp(FollowUp{Kind: AnnounceRecovered, At: now})
	}
	s.Failures, s.FirstFailureAt, s.LastFailureAt = 0, time.Time{}, time.Time{}
	return s.closed()
}

// continuousFailure gives up on an endpoint that has done nothing but fail for days, or says that it is gone.
type continuousFailure Config

func (continuousFailure) count(s State, outcome Outcome) State {
	if outcome.Succeeded {
		s.Warnings = 0
	}
	return s
}

func (continuousFailure) gone(outcome Outcome) bool { return outcome.StatusCode == http.StatusGone }

func (p continuousFailure) review(s State, now time.Time) (State, DisableReason) {
	if s.Failures == 0 {
		return s, ""
	}
	disablesAt := s.FirstFailureAt.Add(p.DisableAfter)
	for ; s.Warnings < len(p.WarnAfter); s.Warnings++ {
		if warnAt := s.FirstFailureAt.Add(p.WarnAfter[s.Warnings]); now.Before(warnAt) {
			s.ReviewAt = warnAt
			break
		}
		s = s.withFollowUp(FollowUp{Kind: MailStillFailing, At: now, DisablesAt: disablesAt})
	}
	if now.Before(disablesAt) {
		if s.ReviewAt.IsZero() || disablesAt.Before(s.ReviewAt) {
			s.ReviewAt = disablesAt
		}
		return s, ""
	}
	// One old failure and then silence is no proof that the receiver is still down.
	if s.Failures < p.MinFailures || s.LastFailureAt.Sub(s.FirstFailureAt) < p.MinFailureSpan {
		return s, ""
	}
	return s, ContinuousFailure
}

// successRate gives up on an endpoint that has failed most of its attempts since it was activated.
type successRate Config

func (successRate) count(s State, outcome Outcome) State {
	s.Attempts++
	if outcome.Succeeded {
		s.Successes++
	}
	return s
}

func (successRate) gone(Outcome) bool { return false }

func (p successRate) review(s State, now time.Time) (State, DisableReason) {
	if s.Attempts < max(p.MinAttempts, 1) {
		return s, ""
	}
	rate := s.SuccessRate()
	if rate <= p.DisableRate {
		return s, LowSuccessRate
	}
	if rate <= p.WarnRate && s.Warnings == 0 {
		s.Warnings++
		s = s.withFollowUp(FollowUp{Kind: MailLowRate, At: now})
	}
	return s, ""
}
