package batch

import (
	"runtime"
	"time"
)

const (
	maxRest = 100 * time.Millisecond
	// fullEnough is the size from which a round trip is a small part of a batch's cost.
	fullEnough = 200
)

// rest is how a merger waits between batches. The zero rest does not.
type rest struct {
	perCall time.Duration
	// regroup is set if the calls of one batch are likely to be followed by as many, and no more.
	regroup bool
}

// Resting has the merger rest after a batch, for so long for each call but one that was under way. So the busier
// it is, the fewer and fuller its batches get. A rest ends after 100 ms, or as soon as 200 calls are waiting.
func (m *Merger[In, Out]) Resting(perCall time.Duration) *Merger[In, Out] {
	m.rest = rest{perCall: perCall}
	return m
}

// Regrouping is [Merger.Resting] for callers who call again once they have their answer.
// Its rest also ends as soon as there are as many calls as before.
func (m *Merger[In, Out]) Regrouping(perCall time.Duration) *Merger[In, Out] {
	m.rest = rest{perCall: perCall, regroup: true}
	return m
}

// restAfter rests after a batch at whose end so many calls were under way.
func (m *Merger[In, Out]) restAfter(calls int) {
	length := min(m.rest.perCall*time.Duration(calls-1), maxRest)
	if length == 0 {
		return
	}
	enough := min(m.size, fullEnough)
	if m.rest.regroup {
		enough = min(enough, calls)
	}
	select {
	case <-m.whenWaiting(enough):
	case <-time.After(length):
	}
}

// whenWaiting returns a channel that is closed once n calls are waiting.
func (m *Merger[In, Out]) whenWaiting(n int) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	filled := make(chan struct{})
	m.enough, m.filled = n, filled
	m.announceFilled()
	return filled
}

func (m *Merger[In, Out]) announceFilled() {
	if m.filled != nil && m.calls >= m.enough {
		close(m.filled)
		m.filled = nil
	}
}

// letOthersJoin gives way to the goroutines that are ready to run, for as long as they add calls.
// Those that one batch has woken would otherwise be split by the next. An idle process loses no time.
func (m *Merger[In, Out]) letOthersJoin() {
	for before := 0; before < m.callsWaiting() && before < fullEnough; runtime.Gosched() {
		before = m.callsWaiting()
	}
}

func (m *Merger[In, Out]) callsWaiting() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls
}
