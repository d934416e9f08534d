package run

import (
	"time"

	"github.com/sluice/sluice/internal/breaker"
	"github.com/sluice/sluice/internal/capacity"
	"github.com/sluice/sluice/service"
)

// pass is leave to make one send.
type pass struct {
	number   int
	capacity *capacity.Capacity
	report   func(breaker.Health)
	health   breaker.Health
}

// admit decides whether a leaf takes a send. Its cap holds for every call. Its health check and its
// breaker are for guards and facades to consult, and watched says that one does.
func (t Target) admit(f *Frame, watched bool) (p pass, refused *service.Exception) {
	c := t.Description.Capacity
	switch {
	case c == nil:
	case watched && capacity.Down(c):
		return p, t.refusal("its health check fails")
	case !capacity.Enter(c):
		e := t.refusal("it has as many calls in flight as it may")
		e.RetryAfter = time.Second
		return p, e
	}
	p.capacity = c
	if b := t.Description.Breaker; b != nil && watched {
		var closed bool
		if p.report, closed = breaker.Allow(b); !closed {
			p.leave()
			return p, t.refusal("its breaker is open")
		}
	}
	var why string
	if p.number, why = f.count(t.Description, func(retry bool) bool { return c == nil || capacity.Spend(c, retry) }); why != "" {
		p.leave()
		return p, t.spent(why)
	}
	return p, nil
}

func (p *pass) leave() {
	if p.report != nil {
		p.report(p.health)
	}
	if p.capacity != nil {
		capacity.Leave(p.capacity)
	}
}

// Shed reports whether the gateway itself turned a call away for now, as a cap or a rate limit does.
func Shed(e *service.Exception) bool {
	return e.RetryAfter > 0 && e.Attempts == 0 && e.Outcome == service.NotExecuted
}

// spent is the refusal after which nothing above tries the target again.
func (t Target) spent(cause string) *service.Exception {
	e := t.refusal(cause)
	e.Exhausted = true
	return e
}
