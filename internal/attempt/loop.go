// Package attempt owns the one attempt loop. A guard is the loop over one service, a facade the loop
// over several.
package attempt

import (
	"context"

	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/service"
)

// loop is a guard or a facade.
type loop struct {
	run.Composite
	description *service.Description
	policy      policy
	operations  map[string]*operation
}

// operation is one operation on every member, in order of priority.
type operation struct {
	members []run.Target
	repeat  service.Repeat // the strictest of the members' marks
}

func (l *loop) Describe() *service.Description { return l.description }

func (l *loop) Call(ctx context.Context, call service.Call) (*service.Message, error) {
	op := l.operations[call.Operation]
	if op == nil {
		return nil, run.NoOperation(l.description, call.Operation)
	}
	frame := run.Of(l.description.Name, call)
	if call.Handling.Mode == service.ModeO {
		frame = frame.Watched(run.Watch{Handler: l.description.Name})
		return run.Result(op.members[0].Call(ctx, frame, call.Input, call.Handling))
	}
	t := tally{policy: &l.policy, op: op, frame: frame, mode: call.Handling.Mode, retry: l.policy.retry(call.Handling)}
	for i := 0; ; i = (i + 1) % len(op.members) {
		if t.await(ctx, i) {
			out, e := l.try(ctx, &t, op.members[i], call)
			if e == nil {
				return out, nil
			}
			t.note(i, e)
		}
		if why, stop := t.verdict(ctx); stop {
			return nil, t.exception(why)
		}
	}
}

// try makes one attempt on one member.
func (l *loop) try(ctx context.Context, t *tally, member run.Target, call service.Call) (*service.Message, *service.Exception) {
	timeout := choose(l.policy.Timeout, call.Handling.Mode, call.Handling.Timeout)
	watch := run.Watch{Handler: l.description.Name, Retry: t.retry, Patience: l.policy.Timeout.Default,
		Once: t.op.repeat == service.Once && member.Operation.Repeat != service.Once}
	if member.Description.Recovers {
		// It gets to recover, so only a timeout that the config sets bounds it as a whole.
		watch.Timeout, timeout = timeout, l.policy.written
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return member.Call(ctx, t.frame.Watched(watch), call.Input, call.Handling)
}
