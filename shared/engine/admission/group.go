package admission

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/shared/model/webhook"
)

// groupPatience is how long a caller waits for a group that is full and whose attempts are not ending.
// It is short because another task can take the delivery on.
const groupPatience = 50 * time.Millisecond

// Group is the attempts of one task, which has a limit of its own. It is safe for concurrent use.
type Group struct {
	control *Control
	remind  Reminder
	// held has one element for each of the group's slots.
	held chan struct{}
	// releases counts the slots given back, and released signals one.
	releases atomic.Int64
	released chan struct{}
}

// Reminder is called, by the goroutine that releases a slot, for an endpoint that has asked with [Control.RemindWhenFree].
type Reminder func(ref webhook.EndpointRef, size int)

// NewGroup returns a group that may hold so many slots.
func (c *Control) NewGroup(limit int, remind Reminder) *Group {
	return &Group{control: c, remind: remind, held: make(chan struct{}, limit), released: make(chan struct{}, 1)}
}

// Full reports whether the group holds all the slots that it may.
func (g *Group) Full() bool { return len(g.held) == cap(g.held) }

// TryReserve returns a slot for an attempt with an event of that size, or nil if there is no room now.
func (g *Group) TryReserve(ref webhook.EndpointRef, size int) (slot *Slot) {
	select {
	case g.held <- struct{}{}:
	default:
		return nil
	}
	g.control.change(ref, func(e *endpoint) {
		if slot = g.control.take(e, counted(size)); slot == nil {
			slot = g.control.takeTrial(e, counted(size))
		}
	})
	if slot == nil {
		<-g.held
		return nil
	}
	slot.group = g
	return slot
}

// Reserve waits its turn for a slot, for as long as the attempts in its way keep ending. It gets no trial.
func (g *Group) Reserve(ctx context.Context, ref webhook.EndpointRef, size int) *Slot {
	if ctx.Err() != nil || cap(g.held) == 0 {
		return nil
	}
	slot := g.control.await(ctx, ref, counted(size))
	if slot == nil {
		return nil
	}
	slot.group = g
	if !g.join(ctx) {
		g.giveBack(slot)
		return nil
	}
	return slot
}

func (g *Group) join(ctx context.Context) bool {
	select {
	case g.held <- struct{}{}:
		return true
	default:
	}
	for before := int64(-1); before != g.releases.Load(); {
		before = g.releases.Load()
		select {
		case g.held <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(groupPatience):
		}
	}
	return false
}

// AwaitRelease waits until one of the group's slots is given back. It reports false if the group holds none, or ctx ends.
func (g *Group) AwaitRelease(ctx context.Context) bool {
	if len(g.held) == 0 {
		return false
	}
	select {
	case <-g.released:
		return true
	case <-ctx.Done():
		return false
	}
}

func (g *Group) giveBack(s *Slot) {
	c := g.control
	var due webhook.EndpointRef
	var size int
	c.change(s.ref, func(e *endpoint) {
		if s.learned != nil {
			c.remember(e, *s.learned)
		}
		c.count(e, s.speed, -1, -s.bytes)
		c.serveWaiters()
		due, size = c.dueReminder()
	})
	if due != "" {
		g.remind(due, size)
	}
}

// Slot is the right to make one attempt. It belongs to one goroutine at a time. Methods on a nil Slot do nothing.
type Slot struct {
	group    *Group
	ref      webhook.EndpointRef
	speed    speed
	bytes    int
	learned  *history
	released bool
}

// Slow reports whether the slot is in the part that slow and untried endpoints share.
func (s *Slot) Slow() bool { return s != nil && s.speed != responsive }

// Fit reports whether the slot can be used for an event of that size, and takes the bytes if so.
func (s *Slot) Fit(size int) (fits bool) {
	if counted(size) <= s.bytes {
		return true
	}
	c := s.group.control
	c.change(s.ref, func(e *endpoint) {
		c.count(e, s.speed, -1, -s.bytes)
		if fits = c.hasRoom(e, size); fits {
			s.bytes = size
		}
		c.count(e, s.speed, 1, s.bytes)
	})
	return fits
}

// Resize corrects the slot's bytes once the attempt knows what it holds, whether or not there is room.
func (s *Slot) Resize(size int) {
	if s == nil || counted(size) == s.bytes {
		return
	}
	c := s.group.control
	c.change(s.ref, func(e *endpoint) {
		c.count(e, s.speed, 0, counted(size)-s.bytes)
		s.bytes = counted(size)
		c.serveWaiters()
	})
}

// Learn notes how the attempt went and the endpoint's limit, as in [Control.SetLimit]. It counts from the release.
func (s *Slot) Learn(attempt webhook.Attempt, limit int) {
	if s == nil {
		return
	}
	s.learned = &history{responsive, limit}
	if attempt.Failure == webhook.FailureTimeout {
		s.learned.speed = silent
	} else if attempt.Timings.Total > quickAnswer {
		s.learned.speed = slow
	}
}

// Release gives the slot back. It can be repeated.
func (s *Slot) Release() {
	if s == nil || s.released {
		return
	}
	s.released = true
	g := s.group
	g.giveBack(s)
	<-g.held
	g.releases.Add(1)
	select {
	case g.released <- struct{}{}:
	default:
	}
}
