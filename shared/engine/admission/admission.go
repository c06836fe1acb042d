// Package admission decides who may send now. Every attempt first reserves a [Slot], which stands for one request
// and the bytes of its event.
//
// One rule shares out both slots and bytes: whoever holds one must leave three free. An organization does so of the
// instance, and an endpoint of what its organization may take. So the more of them are stuck, the less each gets,
// and a newcomer nearly always finds room.
package admission

import (
	"container/list"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/shared/model/webhook"
)

const (
	// keepFree is how many must stay free for each slot or byte that is held.
	keepFree = 3
	// maxBytes bounds the events that an instance's attempts hold in memory.
	maxBytes = 96 << 20
	// SmallBytes is the size up to which an event is not counted: the number of slots bounds those.
	SmallBytes = 16 << 10
	// maxRemembered is how many endpoints' last answers an instance keeps in mind.
	maxRemembered = 100_000
	// slotsPerTrial sets the rate of trials: one a second for so many slots. Until they time out, they take about a quarter.
	slotsPerTrial = 64
)

// Limits bound the attempts that one instance has under way.
type Limits struct {
	Total, PerOrganization, PerEndpoint int
}

// speed is how an endpoint answered last. Endpoints that are slow or silent together get half of the instance,
// and the silent ones a quarter, however many they are.
type speed int

const (
	// responsive endpoints answered within quickAnswer.
	responsive speed = iota
	// slow endpoints took longer, or have not been tried by this instance.
	slow
	// silent endpoints let the request time out.
	silent

	speeds      = 3
	quickAnswer = time.Second
)

// usage is what attempts hold.
type usage struct{ slots, bytes int }

// usageBySpeed counts, for each speed, the attempts to endpoints of that speed or a lower one.
type usageBySpeed [speeds]usage

func (u *usageBySpeed) add(s speed, slots, bytes int) {
	for i := range s + 1 {
		u[i].slots += slots
		u[i].bytes += bytes
	}
}

// history is what is remembered of an endpoint between its attempts.
type history struct {
	speed speed
	// limit is how many requests a busy receiver takes at once, or zero.
	limit int
}

// endpoint is one that holds slots or wants some.
type endpoint struct {
	history
	ref          webhook.EndpointRef
	organization webhook.OrganizationID
	held         usage
	// movedAt is when it last took or gave back a slot.
	movedAt time.Time
	waiters list.List // of *waiter
	// waiting and reminder are its places in the lists of [Control], if it is in them.
	waiting, reminder *list.Element
	reminderSize      int
}

// Control keeps the count for one instance. It is safe for concurrent use.
type Control struct {
	limits Limits

	mu            sync.Mutex
	total         usageBySpeed
	organizations map[webhook.OrganizationID]usageBySpeed
	endpoints     map[webhook.EndpointRef]*endpoint
	histories     *simplelru.LRU[webhook.EndpointRef, history]
	// movedAt is when a slot of each speed was last taken or given back.
	movedAt [speeds]time.Time
	// waiting are the endpoints for which a caller waits, and reminders those whose backlogs have nobody waiting.
	waiting, reminders list.List // of *endpoint
	trials             *rate.Limiter
}

// New returns a Control with nothing reserved.
func New(limits Limits) *Control {
	histories, _ := simplelru.NewLRU[webhook.EndpointRef, history](maxRemembered, nil) // It fails only for a size below one.
	return &Control{
		limits:        limits,
		organizations: map[webhook.OrganizationID]usageBySpeed{},
		endpoints:     map[webhook.EndpointRef]*endpoint{},
		histories:     histories,
		trials:        rate.NewLimiter(rate.Limit(limits.Total)/slotsPerTrial, limits.Total/slotsPerTrial),
	}
}

// Responsive reports whether the endpoint's last answer to this instance was quick.
func (c *Control) Responsive(ref webhook.EndpointRef) (is bool) {
	c.change(ref, func(e *endpoint) { is = e.speed == responsive })
	return is
}

// HasRoom reports whether the endpoint could get a slot now. It reserves nothing.
func (c *Control) HasRoom(ref webhook.EndpointRef) (has bool) {
	c.change(ref, func(e *endpoint) { has = c.hasRoom(e, 0) })
	return has
}

// SetLimit lowers the number of the endpoint's slots while its receiver is busy. Zero lifts that.
func (c *Control) SetLimit(ref webhook.EndpointRef, limit int) {
	c.change(ref, func(e *endpoint) {
		if limit != e.limit {
			c.remember(e, history{e.speed, limit})
		}
	})
}

// RemindWhenFree has the release of a later slot call its group's reminder for the endpoint, once there is room for an
// event of that size. It reports false, and does nothing, if there is room now. Size zero is that of the reminder which is set, if any.
func (c *Control) RemindWhenFree(ref webhook.EndpointRef, size int) (will bool) {
	c.change(ref, func(e *endpoint) {
		if size == 0 && e.reminder != nil {
			size = e.reminderSize
		}
		if will = !c.hasRoom(e, counted(size)); will && e.reminder == nil {
			e.reminder, e.reminderSize = c.reminders.PushBack(e), size
		}
	})
	return will
}

func counted(size int) int {
	if size <= SmallBytes {
		return 0
	}
	return size
}

func (c *Control) hasRoom(e *endpoint, bytes int) bool {
	organization := c.organizations[e.organization]
	if e.held.slots >= c.limits.PerEndpoint || (e.limit > 0 && e.held.slots >= e.limit) ||
		e.held.slots*keepFree >= c.limits.PerOrganization-organization[responsive].slots {
		return false
	}
	for s := range e.speed + 1 {
		freeSlots, freeBytes := max(1, c.limits.Total>>s)-c.total[s].slots, maxBytes>>s-c.total[s].bytes
		if !leavesEnough(freeSlots, organization[s].slots, e.held.slots) ||
			(bytes > 0 && (bytes > freeBytes || !leavesEnough(freeBytes, organization[s].bytes, e.held.bytes))) {
			return false
		}
	}
	return true
}

// leavesEnough reports whether an endpoint may take more of what is free, given what it and its organization hold.
func leavesEnough(free, organizationHolds, endpointHolds int) bool {
	// Each one that the organization takes lowers what is free and raises what it must leave.
	organizationMayTake := (free - organizationHolds*keepFree + keepFree) / (keepFree + 1)
	return endpointHolds*keepFree < organizationMayTake
}

// take returns a slot if there is room for one.
func (c *Control) take(e *endpoint, bytes int) *Slot {
	if !c.hasRoom(e, bytes) {
		return nil
	}
	c.count(e, e.speed, 1, bytes)
	return &Slot{ref: e.ref, speed: e.speed, bytes: bytes}
}

// takeTrial gives one slot to an endpoint that has not been tried or has answered slowly, although the part for those is full.
// Otherwise enough hung endpoints would keep it from showing that it answers. Half of the trials are kept for the untried.
func (c *Control) takeTrial(e *endpoint, bytes int) *Slot {
	needed := 1
	if c.histories.Contains(e.ref) {
		needed += c.trials.Burst() / 2
	}
	if e.speed != slow || c.organizations[e.organization][responsive].slots > 0 || c.trials.Tokens() < float64(needed) {
		return nil
	}
	e.speed = responsive
	slot := c.take(e, bytes)
	e.speed = slow
	c.trials.Allow()
	return slot
}

// count adds to what the endpoint holds, or takes from it.
func (c *Control) count(e *endpoint, s speed, slots, bytes int) {
	e.held.slots, e.held.bytes = e.held.slots+slots, e.held.bytes+bytes
	c.total.add(s, slots, bytes)
	organization := c.organizations[e.organization]
	if organization.add(s, slots, bytes); organization[responsive].slots == 0 {
		delete(c.organizations, e.organization)
	} else {
		c.organizations[e.organization] = organization
	}
	e.movedAt = time.Now()
	c.movedAt[s] = e.movedAt
}

func (c *Control) remember(e *endpoint, h history) {
	e.history = h
	c.histories.Add(e.ref, h)
}

// change runs do under the lock.
func (c *Control) change(ref webhook.EndpointRef, do func(*endpoint)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.endpoints[ref]
	if e == nil {
		e = &endpoint{ref: ref, organization: ref.Tenant().Organization, history: history{speed: slow}}
		if known, ok := c.histories.Get(ref); ok {
			e.history = known
		}
		c.endpoints[ref] = e
	}
	do(e)
	c.forgetIfIdle(e)
}

func (c *Control) forgetIfIdle(e *endpoint) {
	if e.held.slots == 0 && e.waiting == nil && e.reminder == nil {
		delete(c.endpoints, e.ref)
	}
}
