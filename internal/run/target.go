package run

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/breaker"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// Composite is embedded in the services that reach their parts only through a Target. Any other service
// is a leaf: what it does inside is not seen, so it is the one whose sends and effects are counted.
type Composite struct{}

func (Composite) composite() {}

// Target is one operation of one service. It is the only way in which Sluice calls a service.
type Target struct {
	Service     service.Service
	Description *service.Description
	Operation   *service.Operation
	composite   bool
}

// NewTarget returns the target for an operation of the service.
func NewTarget(s service.Service, op *service.Operation) Target {
	_, composite := s.(interface{ composite() })
	return Target{s, s.Describe(), op, composite}
}

// Call calls the target in the frame. A call of a leaf must be admitted, and is counted.
func (t Target) Call(ctx context.Context, f *Frame, input *service.Message, h service.Handling) (*service.Message, *service.Exception) {
	call := service.Call{Operation: t.Operation.Name, Input: input, Handling: h, Frame: f}
	switch {
	case ctx.Err() != nil:
		return nil, t.own(Interrupted(ctx, service.NotExecuted))
	case t.composite && f.exhausted(t.Description):
		return nil, t.spent("it has had all its attempts")
	case t.composite:
		ctx, end := f.span(ctx, t, 0)
		out, err := t.Service.Call(ctx, call)
		e := t.exception(ctx, err)
		end(e)
		return out, e
	}
	watched := f.watch.Handler != "" && h.Mode != service.ModeO
	pass, e := t.admit(f, watched)
	if e != nil {
		t.observe(f, 0, 0, e)
		return nil, e
	}
	defer pass.leave()
	if watched && f.watch.Timeout > 0 && !t.Description.Recovers {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.watch.Timeout)
		defer cancel()
	}
	began := time.Now()
	ctx, end := f.span(ctx, t, pass.number)
	out, e := t.send(ctx, f, call, pass.number, began)
	end(e)
	pass.health = f.judge(ctx, h, e, began)
	return out, e
}

func (t Target) send(ctx context.Context, f *Frame, call service.Call, number int, began time.Time) (*service.Message, *service.Exception) {
	out, err := f.effects.Send(ctx, t.Service, call)
	e := t.exception(ctx, err)
	switch {
	case e != nil && e.Attempts == 0 && e.Fault != nil && e.Fault.Code == service.CodeInput:
		f.Recount(-1) // the leaf would not send it
		return nil, t.own(e)
	case e != nil:
		if e = t.own(e); f.watch.Once {
			e.Repeat = service.Once
		}
		e.Attempts = max(e.Attempts, 1)
	case t.Operation.Repeat != service.Idempotent:
		f.MarkChanged()
	}
	if f.Observe != nil {
		t.observe(f, number, time.Since(began), e)
	}
	return out, e
}

// Margin is the most by which a gateway behind a leaf is told to give up before the sender does.
const Margin = 100 * time.Millisecond

// judge says what a send tells of its leaf. A Fault is an answer; a caller that left or was impatient,
// or an earlier step that used up the time, tells nothing.
func (f *Frame) judge(ctx context.Context, h service.Handling, e *service.Exception, began time.Time) breaker.Health {
	var had time.Duration
	switch deadline, limited := ctx.Deadline(); {
	case e != nil && e.Attempts == 0:
		return breaker.Inconclusive
	case e == nil, e.Kind == service.Fault:
		return breaker.Healthy
	case ctx.Err() == context.Canceled:
		return breaker.Inconclusive
	case e.Kind != service.Timeout:
		return breaker.Failing
	case limited && time.Until(deadline) <= Margin:
		had = deadline.Sub(began)
	case h.Timeout != nil: // a gateway behind may have applied it
		had = time.Since(began)
	default:
		return breaker.Failing
	}
	// The attempt's clock starts a little before the send does.
	patience := f.watch.Patience
	if patience <= 0 || had < patience-patience/10 || h.Timeout != nil && *h.Timeout < patience && had <= *h.Timeout {
		return breaker.Inconclusive
	}
	return breaker.Failing
}

func (t Target) observe(f *Frame, number int, took time.Duration, e *service.Exception) {
	if f.Observe != nil {
		f.Observe(Attempt{f.id, f.path, f.watch.Handler, t.Description.Name, t.Operation.Name, number, took, f.Hide(e)})
	}
}

// Decode returns a reply's fields.
func Decode(name string, op *service.Operation, out *service.Message) (schema.Value, *service.Exception) {
	v, err := out.Value()
	if err != nil {
		return v, Unreadable(name, op, err)
	} else if v.Kind() != schema.Record {
		v = schema.RecordValue()
	}
	return v, nil
}
