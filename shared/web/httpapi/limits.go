package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookline/hookline/shared/model/problem"
)

// Limits bound what one API holds at a time. One caller gets at most half of each, and less while others use it too.
// Past that, the API answers 503 with Retry-After. Zero is the default.
type Limits struct {
	// Requests are those being served: 1,800, so that one caller's stay below Cloud Run's 1,000 for an instance.
	Requests int64
	// SlowUploads are bodies that have all but stopped arriving: 256.
	SlowUploads int64
	// BodyBytes is for request bodies: 80 MiB, in which one caller can send two of the largest.
	BodyBytes int64
	// AnswerBytes is for answers that their callers have not read yet: 48 MiB.
	AnswerBytes int64
}

// resources is what the requests to one API share.
type resources struct {
	requests, slowUploads, bodyBytes, answerBytes *budget
	reads                                         *readLimiter
}

func newResources(limits Limits) resources {
	return resources{
		requests:    newBudget(cmp.Or(limits.Requests, 1800)),
		slowUploads: newBudget(cmp.Or(limits.SlowUploads, 256)),
		bodyBytes:   newBudget(cmp.Or(limits.BodyBytes, 80<<20)),
		answerBytes: newBudget(cmp.Or(limits.AnswerBytes, 48<<20)),
		reads:       &readLimiter{running: semaphore.NewWeighted(maxReads), callers: map[string]*callerReads{}},
	}
}

// budget is a quantity that callers borrow. Nobody queues for it, since a queue would hold memory too.
//
// A caller may hold no more than it leaves free. So one caller gets half, two get a third each, and a newcomer finds room.
type budget struct {
	mu   sync.Mutex
	free int64
	held map[string]int64
}

func newBudget(limit int64) *budget { return &budget{free: limit, held: map[string]int64{}} }

// take lends n if that is within the caller's share, with spare left over in it.
func (b *budget) take(caller string, n, spare int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held[caller]+n+spare > b.free-n {
		return false
	}
	b.add(caller, n)
	return true
}

// charge lends n whatever the caller's share, and reports whether that much was free.
func (b *budget) charge(caller string, n int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(caller, n)
	return b.free >= 0
}

func (b *budget) give(caller string, n int64) { b.charge(caller, -n) }

// overShare reports whether the caller holds more than is free.
func (b *budget) overShare(caller string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held[caller] > max(b.free, 0)
}

func (b *budget) add(caller string, n int64) {
	b.free -= n
	if b.held[caller] += n; b.held[caller] == 0 {
		delete(b.held, caller)
	}
}

const (
	// maxReads is well below the connections to the database, which leaves the rest to publishing and delivery.
	maxReads          = 8
	maxReadsPerCaller = 2
	// maxQueuedReads is for one caller, and so is maxReadWait.
	maxQueuedReads = 256
	maxReadWait    = 10 * time.Second
	// After a read that took longer than slowRead, its caller's queued reads wait twice as long again, up to maxReadPause.
	// So a caller who repeats an expensive read cannot keep a core of the database busy.
	slowRead     = 25 * time.Millisecond
	maxReadPause = time.Second
)

// readLimiter lets a few reads run at a time. A read queues behind its own caller's first, so the queue that all
// share has at most maxReadsPerCaller of each, and callers take turns.
type readLimiter struct {
	running *semaphore.Weighted
	mu      sync.Mutex
	callers map[string]*callerReads
}

type callerReads struct {
	running *semaphore.Weighted
	count   int // running or queued
}

// wait returns once the read may run, with the function that ends it.
func (l *readLimiter) wait(ctx context.Context, caller string) (done func(), err error) {
	own, count := l.count(caller, 1)
	ctx, cancel := context.WithTimeout(ctx, maxReadWait)
	defer cancel()
	if count <= maxQueuedReads && own.Acquire(ctx, 1) == nil {
		if l.running.Acquire(ctx, 1) == nil {
			start := time.Now()
			return func() { l.end(caller, time.Since(start)) }, nil
		}
		own.Release(1)
	}
	l.count(caller, -1)
	return nil, overloaded("reads")
}

func (l *readLimiter) end(caller string, took time.Duration) {
	l.running.Release(1)
	own, left := l.count(caller, -1)
	if took > slowRead && left >= maxReadsPerCaller {
		time.AfterFunc(min(2*took, maxReadPause), func() { own.Release(1) })
		return
	}
	own.Release(1)
}

// count changes the number of the caller's reads, and returns the caller's semaphore and the new number.
func (l *readLimiter) count(caller string, change int) (*semaphore.Weighted, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reads := l.callers[caller]
	if reads == nil {
		reads = &callerReads{running: semaphore.NewWeighted(maxReadsPerCaller)}
		l.callers[caller] = reads
	}
	if reads.count += change; reads.count == 0 {
		delete(l.callers, caller)
	}
	return reads.running, reads.count
}

// overloaded is 503 also when only the caller's share is used up, since not every publisher repeats a request after a 429.
func overloaded(what string) *problem.Problem {
	p := problem.New(http.StatusServiceUnavailable, Overloaded, "too many %s are under way; try again shortly", what)
	p.RetryAfter = time.Second
	return p
}
