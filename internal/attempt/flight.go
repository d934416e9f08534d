package attempt

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/service"
)

// result is how one attempt ended.
type result struct {
	member    int
	began     time.Time // zero without demotion
	out       *service.Message
	exception *service.Exception
}

// flight holds a call's attempts that have begun and are not yet collected. Without hedging there is
// one at a time, and it runs on the caller's goroutine.
type flight struct {
	hedge   time.Duration // zero for no hedging
	running int
	only    result
	results chan result
	ctx     context.Context
	cancel  context.CancelCauseFunc
	done    chan struct{} // closed when nobody collects any more
}

func newFlight(ctx context.Context, hedge time.Duration) flight {
	f := flight{hedge: hedge, ctx: ctx}
	if hedge > 0 {
		f.results, f.done = make(chan result), make(chan struct{})
		f.ctx, f.cancel = context.WithCancelCause(ctx)
	}
	return f
}

// abandon cancels the attempts that are still running.
func (f *flight) abandon() {
	if f.hedge > 0 {
		f.cancel(nil)
		close(f.done)
	}
}

// win cancels the attempts that are still running, and tells them which one they lost to.
func (f *flight) win(r *ranking, winner result) {
	if f.running > 0 {
		f.cancel(overtaken{r, winner.began})
	}
}

func (f *flight) start(a attempt) {
	if f.running++; f.hedge == 0 {
		f.only = a.run(f.ctx)
		return
	}
	go a.report(f.ctx, f.results, f.done)
}

func (a attempt) report(ctx context.Context, results chan<- result, done <-chan struct{}) {
	r := result{member: a.member}
	defer func() {
		if cause := recover(); cause != nil { // here it would end the process, not just the request
			r.exception = &service.Exception{Kind: service.Unavailability, Outcome: service.Unknown, Attempts: 1,
				Service: a.target.Description.Name, Cause: "the service failed", Err: fmt.Errorf("panic: %v", cause)}
		}
		select {
		case results <- r:
		case <-done:
		}
	}()
	r = a.run(ctx)
}

// collect returns the next attempt to end. With mayHedge, it reports false once it is time for another.
func (f *flight) collect(mayHedge bool) (result, bool) {
	r := f.only
	if f.hedge > 0 {
		var slow <-chan time.Time
		if mayHedge {
			timer := time.NewTimer(f.hedge)
			defer timer.Stop()
			slow = timer.C
		}
		select {
		case r = <-f.results:
		case <-slow:
			return r, false
		}
	}
	f.running--
	return r, true
}
