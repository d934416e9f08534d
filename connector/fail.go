package connector

import (
	"context"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

const failName = "fail"

// Failure is a step that ends the call with a Fault.
type Failure struct {
	Code string
	// Reason, unless nil, computes the fault's reason. Otherwise that is the code.
	Reason Expression
	// Detail, unless nil, computes its detail.
	Detail Expression
	// Sender blames the request, as the code Client or Sender does by itself.
	Sender bool
}

// compile returns what makes the failure's exception. That has no Service or Operation.
func (f *Failure) compile(sc Scope) (func(*Env) *service.Exception, error) {
	text := &schema.Field{Name: "reason", Type: schema.Builtin("string"), Optional: true}
	reason, detail := f.Reason, f.Detail
	if reason == nil {
		reason = Constant(text.Type, schema.Value{})
	}
	if detail == nil {
		detail = Constant(text.Type, schema.Value{})
	}
	why, reasonErr := compile(reason, sc, text)
	more, detailErr := detail.Compile(sc, nil)
	class, _, _ := strings.Cut(f.Code, ".")
	return func(env *Env) *service.Exception {
		e := &service.Exception{Kind: service.Fault, Outcome: service.Failed, Cause: f.Code,
			Fault: &service.FaultInfo{Code: f.Code, Sender: f.Sender || class == "Client" || class == "Sender"}}
		// The failure is certain by now, so a reason or detail that cannot be had does not replace it with another.
		if v, err := why.Eval(env); err == nil && v.Text() != "" {
			e.Cause = v.Text()
		}
		if v, err := more.Eval(env); err == nil {
			e.Fault.Detail = v
		}
		return e
	}, errors.Join(locate.Under(reasonErr, "reason"), locate.Under(detailErr, "detail"))
}

// failPlan returns the plan of a step that fails. Its run is set when the step is compiled.
func failPlan() *plan {
	return &plan{Operation: service.Operation{Name: failName, Input: schema.NewRecord(), Output: schema.NewRecord(), Repeat: service.Idempotent}}
}

func (s *bound) compileFailure() error {
	raise, err := s.Fail.compile(s.scope)
	s.plan.run = func(_ context.Context, inv invocation) (*service.Message, *service.Exception) {
		e := raise(inv.outer)
		e.Service = s.owner
		return nil, e
	}
	return s.locate(err, failName)
}
