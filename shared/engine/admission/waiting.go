package admission

import (
	"cmp"
	"container/list"
	"context"
	"time"

	"github.com/hookline/hookline/shared/model/webhook"
)

const (
	// patience is how long a caller waits after the slots in its way last moved. Beyond that they are held by
	// slow receivers, and its delivery is better off parked.
	patience = 500 * time.Millisecond
	// remindersPerRelease bounds the work of one release. Those that it looks at in vain go to the back.
	remindersPerRelease = 32
)

// waiter is a caller who waits for a slot. Each endpoint's are served in order of arrival, and the endpoints in turn.
type waiter struct {
	bytes   int
	granted chan *Slot
}

// await returns a slot as soon as there is room, or nil once the slots in the way have stopped moving or ctx has ended.
func (c *Control) await(ctx context.Context, ref webhook.EndpointRef, bytes int) (slot *Slot) {
	var w *waiter
	var place *list.Element
	var left time.Duration
	c.change(ref, func(e *endpoint) {
		if slot = c.take(e, bytes); slot != nil {
			return
		}
		if left = c.patienceLeft(e); left > 0 {
			w = &waiter{bytes, make(chan *Slot, 1)}
			if place = e.waiters.PushBack(w); e.waiting == nil {
				e.waiting = c.waiting.PushBack(e)
			}
		}
	})
	for left > 0 {
		select {
		case slot = <-w.granted:
			return slot
		case <-ctx.Done():
		case <-time.After(left):
		}
		c.change(ref, func(e *endpoint) {
			if len(w.granted) > 0 {
				slot, left = <-w.granted, 0
			} else if left = c.patienceLeft(e); left <= 0 || ctx.Err() != nil {
				left = 0
				c.removeWaiter(e, place)
			}
		})
	}
	return slot
}

func (c *Control) patienceLeft(e *endpoint) time.Duration {
	if e.held.slots > 0 {
		return patience - time.Since(e.movedAt)
	}
	var latest time.Time
	for _, at := range c.movedAt[e.speed:] {
		if at.After(latest) {
			latest = at
		}
	}
	return patience - time.Since(latest)
}

func (c *Control) removeWaiter(e *endpoint, place *list.Element) {
	if e.waiters.Remove(place); e.waiters.Len() == 0 {
		c.waiting.Remove(e.waiting)
		e.waiting = nil
	}
}

// serveWaiters hands out what has come free.
func (c *Control) serveWaiters() {
	for next := c.waiting.Front(); next != nil; {
		e := next.Value.(*endpoint)
		next = next.Next()
		first := e.waiters.Front()
		w := first.Value.(*waiter)
		if slot := c.take(e, w.bytes); slot != nil {
			w.granted <- slot
			if c.removeWaiter(e, first); e.waiting != nil {
				c.waiting.MoveToBack(e.waiting)
				next = cmp.Or(next, e.waiting)
			}
		}
	}
}

// dueReminder returns an endpoint that asked for a reminder and has room now, or "", and the size that it asked for.
func (c *Control) dueReminder() (webhook.EndpointRef, int) {
	for range min(c.reminders.Len(), remindersPerRelease) {
		e := c.reminders.Front().Value.(*endpoint)
		if c.hasRoom(e, counted(e.reminderSize)) {
			c.reminders.Remove(e.reminder)
			e.reminder = nil
			c.forgetIfIdle(e)
			return e.ref, e.reminderSize
		}
		c.reminders.MoveToBack(e.reminder)
	}
	return "", 0
}
