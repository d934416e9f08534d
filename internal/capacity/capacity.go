// Package capacity owns what a leaf can take: how many calls at once, how many retries, and none while
// its health check fails. Like the breaker, it is worked by functions, which its public alias lacks.
package capacity

import (
	"sync"
	"sync/atomic"
	"time"
)

// The retry budget looks back this many seconds. A quiet leaf may save up half of that of its floor.
const window = 10

// Options are decided values.
type Options struct {
	MaxConcurrent int
	// Percent of the recent calls may be retries, and always Floor a second. Negative means no budget.
	Percent, Floor int
}

// Capacity is one leaf's.
type Capacity struct {
	options Options
	busy    *atomic.Int64
	down    atomic.Bool

	epoch   time.Time
	seconds [window]second
	retries sync.Mutex // so that concurrent retries do not overdraw; first sends take no lock
}

type second struct {
	number, calls, retries atomic.Int64
}

// New returns the capacity of an idle leaf.
func New(o Options) *Capacity {
	return &Capacity{options: o, busy: new(atomic.Int64), epoch: time.Now()}
}

// Succeed makes c, which is not yet in use, count the sends that are in flight under old.
func Succeed(c, old *Capacity) { c.busy = old.busy }

// Enter takes a place for one send, if one is free. Leave gives it back.
func Enter(c *Capacity) bool {
	if c.busy.Add(1) > int64(c.options.MaxConcurrent) {
		c.busy.Add(-1)
		return false
	}
	return true
}

// Leave gives back the place that Enter took.
func Leave(c *Capacity) { c.busy.Add(-1) }

// Busy returns how many sends are in flight.
func Busy(c *Capacity) int { return int(c.busy.Load()) }

func (c *Capacity) now() (*second, int64) {
	number := int64(time.Since(c.epoch) / time.Second)
	s := &c.seconds[number%window]
	if old := s.number.Load(); old < number && s.number.CompareAndSwap(old, number) {
		s.calls.Store(0)
		s.retries.Store(0)
	}
	return s, number
}

// Spend records a send. For a retry it reports false, and records nothing, if the budget is used up.
func Spend(c *Capacity, retry bool) bool {
	if c.options.Percent < 0 {
		return true
	}
	current, number := c.now()
	if !retry {
		current.calls.Add(1)
		return true
	}
	c.retries.Lock()
	defer c.retries.Unlock()
	var calls, retries int64
	for i := range c.seconds {
		if s := &c.seconds[i]; s.number.Load() > number-window {
			calls, retries = calls+s.calls.Load(), retries+s.retries.Load()
		}
	}
	floor := int64(c.options.Floor)
	if retries >= max(calls*int64(c.options.Percent)/100, floor*window/2) && current.retries.Load() >= floor {
		return false
	}
	current.retries.Add(1)
	return true
}

// SetDown records the verdict of the leaf's health check.
func SetDown(c *Capacity, down bool) { c.down.Store(down) }

// Down reports whether the leaf's health check fails.
func Down(c *Capacity) bool { return c.down.Load() }
