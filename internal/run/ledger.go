package run

import (
	"sync"

	"github.com/sluice/sluice/service"
)

// Allowance is the part of the rule that attempts never multiply that travels between gateways.
type Allowance struct {
	// Used counts the attempts that each leaf beneath may have had already.
	Used int
	// Retry is the largest retry of the guards and facades in front.
	Retry int
	// Single allows each leaf one attempt, because a lost reply left Used uncertain.
	Single bool
}

// ledger counts a call's sends per step and service.
type ledger struct {
	mu      sync.Mutex
	entries map[entryKey]entry
	most    int // the most attempts that any leaf had at one step
	total   int
}

type entryKey struct {
	path    string
	service *service.Description // nil for the step as a whole
}

type entry struct {
	sends     int
	exhausted bool
	uncertain bool
}

func (l *ledger) get(k entryKey) entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[k]
}

func (l *ledger) update(k entryKey, change func(*entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries = map[entryKey]entry{}
	}
	e := l.entries[k]
	change(&e)
	l.entries[k] = e
	if k.service != nil {
		l.most = max(l.most, e.sends)
	}
}

// spent reports whether the service may not be tried again at this step.
func (f *Frame) spent(t Target) bool {
	if f.watch.Handler == "" {
		return false
	}
	e := f.ledger.get(entryKey{f.path, t.Description})
	if e.exhausted || t.composite {
		return e.exhausted
	}
	return e.sends > 0 && (f.Allowance.Single || f.Allowance.Used+e.sends > f.watch.Retry)
}

// count records a send and returns its number among the step's. A step with no guard above it runs
// once, and needs no entry.
func (f *Frame) count(leaf *service.Description) (number int) {
	f.ledger.mu.Lock()
	f.ledger.total++
	f.ledger.most = max(f.ledger.most, 1)
	f.ledger.mu.Unlock()
	if f.watch.Handler == "" {
		return 1
	}
	f.ledger.update(entryKey{f.path, leaf}, func(e *entry) { e.sends++ })
	if f.Observe != nil {
		f.ledger.update(entryKey{f.path, nil}, func(e *entry) { e.sends++; number = e.sends })
	}
	return number
}

// Recount corrects the call's total for a leaf that made more or fewer than the one send.
func (f *Frame) Recount(by int) {
	f.ledger.mu.Lock()
	defer f.ledger.mu.Unlock()
	f.ledger.total += by
}

// Exhaust records that a guard or facade has used up its retries on the service at this step.
func (f *Frame) Exhaust(d *service.Description) {
	f.ledger.update(entryKey{f.path, d}, func(e *entry) { e.exhausted = true })
}

// Grant returns what to tell the leaf, which may be a gateway, during a send that is already counted.
func (f *Frame) Grant(leaf *service.Description) Allowance {
	e := f.ledger.get(entryKey{f.path, leaf})
	return Allowance{Used: f.Allowance.Used + max(e.sends-1, 0), Retry: f.watch.Retry, Single: f.Allowance.Single || e.uncertain}
}

// Charge records that the gateway behind the leaf turned one send into that many attempts.
func (f *Frame) Charge(leaf *service.Description, attempts int) {
	if attempts > 1 {
		f.ledger.update(entryKey{f.path, leaf}, func(e *entry) { e.sends += attempts - 1 })
	}
}

// Doubt records that the reply to a send was lost, and with it the count that a gateway would have given.
func (f *Frame) Doubt(leaf *service.Description) {
	f.ledger.update(entryKey{f.path, leaf}, func(e *entry) { e.uncertain = true })
}

// Sends returns how many sends the whole call has made, and the most that one leaf had at one step.
func (f *Frame) Sends() (total, most int) {
	f.ledger.mu.Lock()
	defer f.ledger.mu.Unlock()
	return f.ledger.total, f.ledger.most
}
