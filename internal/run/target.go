package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/service"
)

// Target is one operation of one service. It is the only way in which Sluice calls a service.
type Target struct {
	Service     service.Service
	Description *service.Description
	Operation   *service.Operation
}

// NewTarget returns the target for an operation of the service.
func NewTarget(s service.Service, op *service.Operation) Target { return Target{s, s.Describe(), op} }

// Call calls the target in the frame. A call of a leaf is counted, and passes its breaker if a guard or
// facade is above.
func (t Target) Call(ctx context.Context, f *Frame, input *service.Message, h service.Handling) (*service.Message, *service.Exception) {
	call := service.Call{Operation: t.Operation.Name, Input: input, Handling: h, Frame: f}
	switch {
	case ctx.Err() != nil:
		return nil, t.own(Interrupted(ctx, service.NotExecuted))
	case f.spent(t.Description):
		e := t.refusal("it has had all its attempts")
		e.Exhausted = true
		return nil, e
	case len(t.Description.Parts) > 0:
		out, err := t.Service.Call(ctx, call)
		return out, t.exception(ctx, err)
	}
	health := service.Inconclusive
	if b := t.Description.Breaker; b != nil && f.watch.Handler != "" && h.Mode != service.Unhandled {
		report, ok := b.Allow()
		if !ok {
			e := t.refusal("its breaker is open")
			t.observe(f, 0, 0, e)
			return nil, e
		}
		defer func() { report(health) }()
	}
	out, e := t.send(ctx, f, call)
	health = f.judge(ctx, h, e)
	return out, e
}

func (t Target) send(ctx context.Context, f *Frame, call service.Call) (*service.Message, *service.Exception) {
	number := f.count(t.Description)
	var began time.Time
	if f.Observe != nil {
		began = time.Now()
	}
	out, err := f.effects.Send(ctx, t.Service, call)
	e := t.exception(ctx, err)
	if e != nil {
		e = t.own(e)
		e.Attempts = max(e.Attempts, 1)
	} else if t.Operation.Repeat != service.Idempotent {
		f.markChanged()
	}
	if f.Observe != nil {
		t.observe(f, number, time.Since(began), e)
	}
	return out, e
}

// Margin is the most by which a gateway behind a leaf is told to give up before the sender does.
const Margin = 100 * time.Millisecond

// judge says what a send tells of its leaf. A Fault is an answer; a caller that left or was impatient
// tells nothing.
func (f *Frame) judge(ctx context.Context, h service.Handling, e *service.Exception) service.Health {
	var gaveUp time.Time
	switch deadline, limited := ctx.Deadline(); {
	case e == nil, e.Kind == service.Fault:
		return service.Healthy
	case ctx.Err() == context.Canceled:
		return service.Inconclusive
	case e.Kind != service.Timeout:
		return service.Failing
	case limited && time.Until(deadline) <= Margin:
		gaveUp = deadline
	case h.Timeout != nil: // a gateway behind may have applied it
		gaveUp = time.Now()
	default:
		return service.Failing
	}
	if f.watch.Patience.IsZero() || gaveUp.Before(f.watch.Patience) {
		return service.Inconclusive
	}
	return service.Failing
}

func (t Target) observe(f *Frame, number int, took time.Duration, e *service.Exception) {
	if f.Observe != nil {
		f.Observe(Attempt{f.id, f.path, f.watch.Handler, t.Description.Name, t.Operation.Name, number, took, e})
	}
}

func (t Target) refusal(cause string) *service.Exception {
	return t.own(&service.Exception{Kind: service.Unavailability, Outcome: service.NotExecuted, Cause: cause})
}

// own returns a copy of the exception that says where it arose and how that operation is marked.
func (t Target) own(e *service.Exception) *service.Exception {
	c := *e
	if c.Service == "" {
		c.Service, c.Operation = t.Description.Name, t.Operation.Name
	}
	if c.Kind == service.Fault && c.Fault == nil {
		c.Fault = &service.FaultInfo{Code: "Server"}
	}
	if c.Outcome == "" && c.Kind == service.Fault {
		c.Outcome = service.Failed
	} else if c.Outcome == "" {
		c.Outcome = service.Unknown
	}
	if c.Repeat != service.Once { // a gateway behind the leaf may know better than its config
		c.Repeat = t.Operation.Repeat
	}
	return &c
}

// exception makes an exception of any error that a service returned.
func (t Target) exception(ctx context.Context, err error) *service.Exception {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*service.Exception](err); ok {
		return e
	}
	e := &service.Exception{Kind: service.Unavailability, Outcome: service.Unknown, Cause: "the service failed"}
	if ctx.Err() != nil {
		e = Interrupted(ctx, service.Unknown)
	}
	e.Err = err
	return t.own(e)
}

// Interrupted returns the exception for a context that has ended.
func Interrupted(ctx context.Context, outcome service.Outcome) *service.Exception {
	e := &service.Exception{Kind: service.Timeout, Outcome: outcome, Cause: "no complete reply in time", Err: ctx.Err()}
	if ctx.Err() == context.Canceled {
		e.Kind, e.Cause = service.Unavailability, "the call was cancelled"
	} else if outcome == service.NotExecuted {
		e.Cause = "the time ran out before the request was sent"
	}
	return e
}

// Result turns a Target's results into those of Service.Call, where a nil exception must be a nil error.
func Result(out *service.Message, e *service.Exception) (*service.Message, error) {
	if e != nil {
		return nil, e
	}
	return out, nil
}

// Reject returns the sender's fault for a request that Sluice will not pass on.
func Reject(name, operation, code string, cause error) *service.Exception {
	outcome := service.Failed
	if code == service.CodeInput {
		outcome = service.NotExecuted
	}
	return &service.Exception{Kind: service.Fault, Outcome: outcome, Service: name, Operation: operation,
		Cause: cause.Error(), Fault: &service.FaultInfo{Code: code, Sender: true}}
}

// NoOperation returns the sender's fault for a call of an operation that the service lacks.
func NoOperation(d *service.Description, name string) *service.Exception {
	return Reject(d.Name, "", service.CodeInput,
		fmt.Errorf("%s has no operation %s%s", d.Name, suggest.Quote(name), suggest.Hint(name, d.OperationNames())))
}

// Unreadable returns the exception for a reply that arrived but could not be decoded.
func Unreadable(name, operation string, cause error) *service.Exception {
	return &service.Exception{Kind: service.Unavailability, Outcome: service.Unknown, Service: name, Operation: operation,
		Attempts: 1, Cause: "the reply cannot be read: " + cause.Error()}
}
