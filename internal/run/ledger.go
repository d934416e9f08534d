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

// exhausted reports whether a guard or facade has used up its retries on the service at this step.
func (f *Frame) exhausted(d *service.Description) bool {
	return f.watch.Handler != "" && f.ledger.get(entryKey{f.path, d}).exhausted
}

// count records a send, unless the leaf has had all its attempts or afford, which is told whether it is
// a retry, says no. It returns the send's number among the step's, or else the reason. All that is one
// step, since hedged attempts come at once.
func (f *Frame) count(leaf *service.Description, afford func(retry bool) bool) (number int, refusal string) {
	l := &f.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	own, step := entryKey{f.path, leaf}, entryKey{f.path, nil}
	e, all := l.entries[own], l.entries[step]
	switch {
	case f.watch.Handler != "" && (e.exhausted || e.sends > 0 && (f.Allowance.Single || f.Allowance.Used+e.sends > f.watch.Retry)):
		return 0, "it has had all its attempts"
	case !afford(e.sends > 0):
		return 0, "its retry budget is used up"
	}
	e.sends, all.sends = e.sends+1, all.sends+1
	l.total, l.most = l.total+1, max(l.most, e.sends)
	if f.watch.Handler != "" { // a step with no guard above it runs once, and needs no entry
		if l.entries == nil {
			l.entries = map[entryKey]entry{}
		}
		l.entries[own], l.entries[step] = e, all
	}
	return all.sends, ""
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
