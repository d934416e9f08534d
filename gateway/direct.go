package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/routes"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// Attempt is one send to a leaf, or a breaker's refusal to make it.
type Attempt struct {
	CallID string
	// Path is the names of the steps that lead to it, joined by slashes.
	Path string
	// Handler is the nearest guard or facade above the leaf, if any.
	Handler string
	// Service and Operation are the leaf's.
	Service, Operation string
	// Number counts the step's sends from 1. It is 0 for a refusal.
	Number   int
	Duration time.Duration
	// Exception is nil if the attempt succeeded.
	Exception *service.Exception
}

// String describes the attempt on one line.
func (a Attempt) String() string {
	who, result := "", "ok"
	if a.Handler != "" {
		who = "[" + a.Handler + "] "
	}
	if e := a.Exception; e != nil {
		result = fmt.Sprintf("%s (%s): %q", e.Kind, e.Outcome, e.Cause)
	}
	if a.Number == 0 {
		return fmt.Sprintf("%sskipped %s.%s: %s", who, a.Service, a.Operation, result)
	}
	return fmt.Sprintf("%sattempt %d: %s.%s, %s: %s", who, a.Number, a.Service, a.Operation, a.Duration.Round(100*time.Microsecond), result)
}

func (g *Gateway) newFrame(op *routes.Operation, key string, allowance run.Allowance) *run.Frame {
	origin := run.Origin{Service: op.Target.Description.Name, Operation: op.Operation.Name, Key: key, Allowance: allowance}
	if observe := g.options.OnAttempt; observe != nil {
		origin.Observe = func(a run.Attempt) { observe(Attempt(a)) }
	}
	return run.Begin(origin)
}

// Service returns the service with the name, whether it is exposed or not. Path and Only are those of
// its first exposure, if it has one.
func (g *Gateway) Service(name string) (Exposure, error) {
	i := slices.IndexFunc(g.services, func(s service.Service) bool { return s.Describe().Name == name })
	if i < 0 {
		var names []string
		for _, s := range g.services {
			names = append(names, s.Describe().Name)
		}
		slices.Sort(names)
		return Exposure{}, fmt.Errorf("no service %q%s", name, suggest.Hint(name, slices.Compact(names)))
	}
	e := Exposure{Service: g.services[i]}
	if at := slices.IndexFunc(g.exposed, func(s *routes.Service) bool { return s.Description == e.Service.Describe() }); at >= 0 {
		e.Path, e.Only = g.exposed[at].Path, g.exposed[at].Only
	}
	return e, nil
}

// Call makes one call without HTTP, as the JSON face would. The operation may be op_O, op_RT or invoke.
// Its error is a [*service.Exception].
func (g *Gateway) Call(ctx context.Context, s service.Service, operation string, input schema.Value) (schema.Value, error) {
	d := s.Describe()
	op, err := routes.Direct(s, operation)
	if err == nil {
		input, err = op.Input.Check(input)
	}
	if err != nil {
		return schema.Value{}, run.Reject(d.Name, operation, service.CodeInput, err)
	}
	ctx, cancel := context.WithTimeout(ctx, g.options.Deadline)
	defer cancel()
	call := op.Call(input)
	out, e := op.Target.Call(ctx, g.newFrame(op, "", run.Allowance{}), call.Input, call.Handling)
	result, e := resultOf(op, out, e)
	if e != nil {
		return result, e
	}
	return result, nil
}
