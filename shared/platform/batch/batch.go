// Package batch joins concurrent calls into one bulk call. A call to an idle batcher leaves at once;
// calls that arrive while a batch is under way leave together when it returns.
package batch

import (
	"context"
	"sync"
	"time"
)

// Flush does the work of a whole batch. It returns one result for each input, in order,
// or nil if the calls have no results. An error is given to every caller.
type Flush[In, Out any] func(ctx context.Context, inputs []In) ([]Out, error)

// Batcher joins calls to one [Flush].
type Batcher[In, Out any] struct {
	flush   Flush[In, Out]
	size    int
	timeout time.Duration
	ownerOf func(In) string
	delay   delay

	mu sync.Mutex
	// queues holds each owner's waiting inputs, and turns those owners in the order in which they are served.
	queues   map[string][]entry[In, Out]
	turns    []string
	flushing bool
	// waiting counts the inputs in all queues. During a delay, filled is closed when they are enough.
	waiting, enough int
	// calls counts those made since the last batch left.
	calls  int
	filled chan struct{}
}

// call is one caller's inputs. Only the goroutine that is flushing changes it.
type call[In, Out any] struct {
	inputs   []In
	outputs  []Out
	err      error
	left     int
	deadline time.Time
	done     chan struct{}
}

// entry is one input of a call.
type entry[In, Out any] struct {
	call  *call[In, Out]
	index int
}

// New returns a batcher whose batches hold at most size inputs and end at most timeout after the last of them arrived.
func New[In, Out any](size int, timeout time.Duration, flush Flush[In, Out]) *Batcher[In, Out] {
	return &Batcher[In, Out]{
		flush: flush, size: size, timeout: timeout,
		ownerOf: func(In) string { return "" }, queues: map[string][]entry[In, Out]{},
	}
}

// WithOwners shares each batch out among the owners of the waiting inputs, so that one who has many delays no other.
// Each owner's inputs keep their order.
func (b *Batcher[In, Out]) WithOwners(ownerOf func(In) string) *Batcher[In, Out] {
	b.ownerOf = ownerOf
	return b
}

// Do makes one call. A batch belongs to none of its callers: it does not see their contexts, so it joins
// no transaction, and one who stops waiting does not undo the work.
func (b *Batcher[In, Out]) Do(ctx context.Context, input In) (Out, error) {
	outputs, err := b.DoAll(ctx, []In{input})
	if err != nil {
		var none Out
		return none, err
	}
	return outputs[0], nil
}

// DoAll makes a call with several inputs, which may leave in different batches. After an error some may have been done.
func (b *Batcher[In, Out]) DoAll(ctx context.Context, inputs []In) ([]Out, error) {
	if err := ctx.Err(); err != nil || len(inputs) == 0 {
		return nil, err
	}
	c := &call[In, Out]{
		inputs: inputs, outputs: make([]Out, len(inputs)), left: len(inputs),
		deadline: time.Now().Add(b.timeout), done: make(chan struct{}),
	}
	b.join(c)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.done:
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.outputs, nil
}

func (b *Batcher[In, Out]) join(c *call[In, Out]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, input := range c.inputs {
		owner := b.ownerOf(input)
		if len(b.queues[owner]) == 0 {
			b.turns = append(b.turns, owner)
		}
		b.queues[owner] = append(b.queues[owner], entry[In, Out]{c, i})
	}
	b.waiting, b.calls = b.waiting+len(c.inputs), b.calls+1
	b.announceFilled()
	if !b.flushing {
		b.flushing = true
		go b.flushAll()
	}
}

func (b *Batcher[In, Out]) flushAll() {
	for {
		b.letOthersJoin()
		b.waitOutDelay()
		batch := b.next()
		if len(batch) == 0 {
			return
		}
		b.flushOne(batch)
	}
}

func (b *Batcher[In, Out]) flushOne(batch []entry[In, Out]) {
	inputs := make([]In, len(batch))
	var deadline time.Time
	for i, e := range batch {
		if inputs[i] = e.call.inputs[e.index]; e.call.deadline.After(deadline) {
			deadline = e.call.deadline
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	outputs, err := b.flush(ctx, inputs)
	cancel()
	b.delay.since, b.delay.underWay = time.Now(), len(batch)+b.countWaiting()
	for i, e := range batch {
		if err != nil {
			e.call.err = err
		} else if outputs != nil {
			e.call.outputs[e.index] = outputs[i]
		}
		if e.call.left--; e.call.left == 0 {
			close(e.call.done)
		}
	}
}

// next takes a batch from the queues, an equal part from each in turn.
func (b *Batcher[In, Out]) next() []entry[In, Out] {
	b.mu.Lock()
	defer b.mu.Unlock()
	batch := make([]entry[In, Out], 0, min(b.size, b.waiting))
	part := max(1, b.size/max(1, len(b.turns)))
	for len(b.turns) > 0 && len(batch) < b.size {
		owner := b.turns[0]
		queue := b.queues[owner]
		n := min(len(queue), part, b.size-len(batch))
		batch, b.turns = append(batch, queue[:n]...), b.turns[1:]
		if clear(queue[:n]); n == len(queue) {
			delete(b.queues, owner)
		} else {
			b.queues[owner], b.turns = queue[n:], append(b.turns, owner)
		}
	}
	b.waiting, b.calls = b.waiting-len(batch), 0
	b.flushing = len(batch) > 0
	return batch
}
