package gateway

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/routes"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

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

// Call makes one call without HTTP and without a log line. The operation may be op_O, op_RT or invoke.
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
	frame := g.newFrame(op, nil, run.Allowance{})
	out, e := op.Target.Call(ctx, frame, call.Input, call.Handling)
	result, e := resultOf(op, out, e)
	if e != nil {
		return result, frame.Hide(e)
	}
	return result, nil
}
