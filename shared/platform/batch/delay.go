package batch

import (
	"runtime"
	"time"
)

// fullEnough is the size from which a round trip is a small part of a batch's cost. Such a batch is never delayed.
// A larger one brings more attempts at once than get a slot, and those that wait for one have to read again.
const fullEnough = 320

// Calls count as having stopped if none has come for the longest delay divided by quietPart.
const quietPart = 10

// delay is how a batcher spaces its batches. The zero value does not. Only the goroutine that is flushing uses it.
type delay struct {
	each, longest time.Duration
	counts        counted

	// since is when the last batch ended, and underWay how many inputs it held or had waiting behind it.
	since    time.Time
	underWay int
}

// counted is what a delay grows with.
type counted int

const (
	waitingCalls counted = iota
	waitingInputs
	inputsUnderWay
)

// WithSpacing has a batch wait, from the end of the one before, perCall for each of its calls but the first.
// So the busier the batcher is, the fewer and fuller its batches get, and a lone call never waits.
func (b *Batcher[In, Out]) WithSpacing(perCall, longest time.Duration) *Batcher[In, Out] {
	b.delay = delay{each: perCall, longest: longest, counts: waitingCalls}
	return b
}

// WithSpacingByInput is [Batcher.WithSpacing] for callers who have each gathered the inputs of many others,
// so that the size of a call tells how busy they are. Since one such call can ask for the longest delay,
// the delay ends early once it is half over and the calls have stopped.
func (b *Batcher[In, Out]) WithSpacingByInput(perInput, longest time.Duration) *Batcher[In, Out] {
	b.delay = delay{each: perInput, longest: longest, counts: waitingInputs}
	return b
}

// WithLinger delays a batch briefly, so that callers who were just answered can join it.
// The delay ends as soon as there are as many inputs as were under way before.
func (b *Batcher[In, Out]) WithLinger(perCall, longest time.Duration) *Batcher[In, Out] {
	b.delay = delay{each: perCall, longest: longest, counts: inputsUnderWay}
	return b
}

// waitOutDelay returns when the next batch may leave.
func (b *Batcher[In, Out]) waitOutDelay() {
	for b.countWaiting() > 0 {
		n, enough := b.countCalls(), min(b.size, fullEnough)
		switch b.delay.counts {
		case waitingCalls:
		case waitingInputs:
			n = b.countWaiting()
		case inputsUnderWay:
			n, enough = b.delay.underWay, min(enough, b.delay.underWay)
		}
		left := min(b.delay.each*time.Duration(n-1), b.delay.longest) - time.Since(b.delay.since)
		if n == 0 || left <= 0 {
			return
		}
		if b.delay.counts == waitingInputs {
			left = min(left, b.delay.longest/quietPart)
		}
		select {
		case <-b.whenWaiting(enough):
			return
		case <-time.After(left):
		}
		if b.delay.counts == waitingInputs && b.countWaiting() == n && time.Since(b.delay.since) >= b.delay.longest/2 {
			return
		}
	}
}

// whenWaiting returns a channel that is closed once n inputs are waiting.
func (b *Batcher[In, Out]) whenWaiting(n int) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	filled := make(chan struct{})
	b.enough, b.filled = n, filled
	b.announceFilled()
	return filled
}

func (b *Batcher[In, Out]) announceFilled() {
	if b.filled != nil && b.waiting >= b.enough {
		close(b.filled)
		b.filled = nil
	}
}

// letOthersJoin gives way to the goroutines that are ready to run, for as long as they add calls.
// Those that one batch has woken would otherwise be split by the next. An idle process loses no time.
func (b *Batcher[In, Out]) letOthersJoin() {
	for before := 0; before < b.countWaiting() && before < fullEnough; runtime.Gosched() {
		before = b.countWaiting()
	}
}

func (b *Batcher[In, Out]) countWaiting() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waiting
}

func (b *Batcher[In, Out]) countCalls() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls
}
