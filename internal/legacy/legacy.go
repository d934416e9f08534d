// Package legacy serves a service under the messages of an existing WSDL, for clients that cannot change.
package legacy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/contract"
	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
	"github.com/sluice/sluice/wsdlx"
)

type adapter struct {
	run.Composite
	description service.Description
	mappings    map[string]mapping
}

// mapping is one operation of the contract, and what carries it out.
type mapping struct {
	old    *service.Operation
	offer  service.Offer
	target run.Target
}

// Implement returns a service with the port's operations, carried out by s. names maps those to the
// operations of s; any other is matched by its own name. The warnings say what will be left out.
func Implement(s service.Service, port *wsdlx.Port, names map[string]string) (service.Service, []string, error) {
	d := s.Describe()
	a := &adapter{description: service.Description{Name: d.Name, Kind: "implements", Parts: []service.Part{{Service: d}}}, mappings: map[string]mapping{}}
	offers := d.Offers()
	var offered, warnings []string
	for _, o := range offers {
		offered = append(offered, o.Name)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if i := slices.IndexFunc(port.Unreadable, func(e *wsdlx.OperationError) bool { return e.Operation == name }); i >= 0 {
			errs = append(errs, locate.Under(port.Unreadable[i], "operations", name))
		} else if port.Description.Operation(name) == nil {
			errs = append(errs, locate.Under(fmt.Errorf("the WSDL has no operation %q%s", name, suggest.Hint(name, port.Description.OperationNames())), "operations", name))
		}
	}
	for _, old := range port.Description.Operations {
		name := cmp.Or(names[old.Name], old.Name)
		var err error
		switch i := slices.Index(offered, name); {
		case i < 0 && names[old.Name] == "" && len(names) > 0:
			warnings = append(warnings, fmt.Sprintf("the WSDL's operation %s is not implemented, and is left out", old.Name))
		case i < 0:
			err = fmt.Errorf("%s has no operation %q for the WSDL's %s%s; name one under operations", d.Name, name, old.Name, suggest.Hint(name, offered))
		default:
			m := mapping{old, offers[i], run.NewTarget(s, offers[i].Operation)}
			if err = m.fit(); err != nil {
				err = fmt.Errorf("the WSDL's %s does not fit %s.%s: %w", old.Name, d.Name, name, err)
			}
			warnings = append(warnings, m.losses(d.Name)...)
			a.add(m)
		}
		errs = append(errs, locate.Under(err, "operations", old.Name))
	}
	return a, warnings, errors.Join(errs...)
}

func (a *adapter) add(m mapping) {
	op, wire := *m.old, *m.old.Wire.(*contract.Operation)
	wire.Ends, op.Wire, op.Repeat = true, &wire, m.offer.Operation.Repeat
	a.mappings[op.Name], a.description.Operations = m, append(a.description.Operations, &op)
}

func (m mapping) fit() error {
	if err := schema.Fit(schema.Field{Type: m.old.Input}, schema.Field{Type: m.offer.Input}); err != nil {
		return fmt.Errorf("input %w", err)
	} else if m.old.Output == nil {
		return nil
	}
	result := cmp.Or(m.offer.Operation.Output, schema.NewRecord())
	// The contract cannot be changed to hold a wider number, so one whose range alone differs will do.
	if err := schema.FitComputed(schema.Field{Type: result}, schema.Field{Type: m.old.Output}); err != nil {
		return fmt.Errorf("output %w; shape the result with a pipe's output", err)
	}
	wanted := slices.DeleteFunc(slices.Clone(m.old.Output.Fields), func(f schema.Field) bool { return f.Place == schema.InHeader })
	if len(wanted) > 0 && !slices.ContainsFunc(wanted, func(f schema.Field) bool { return result.Field(f.Name) != nil || f.Fixed }) {
		return fmt.Errorf("the result has none of its output, such as %s; shape the result with a pipe's output", wanted[0].Name)
	}
	return nil
}

func (m mapping) losses(name string) (warnings []string) {
	for _, f := range m.old.Input.Fields {
		if m.offer.Input.Field(f.Name) == nil {
			warnings = append(warnings, fmt.Sprintf("%s.%s has no input %s, so that of the WSDL's %s is ignored", name, m.offer.Name, f.Name, m.old.Name))
		}
	}
	return warnings
}

func (a *adapter) Describe() *service.Description { return &a.description }

func (a *adapter) Call(ctx context.Context, call service.Call) (*service.Message, error) {
	m, ok := a.mappings[call.Operation]
	if !ok {
		return nil, run.NoOperation(&a.description, call.Operation)
	}
	name, frame := a.description.Name, run.Of(a.description.Name, call)
	input, err := call.Input.Value()
	if err == nil {
		input, err = (&schema.Field{Type: m.offer.Input}).Convert(input)
	}
	if err != nil {
		return nil, run.Reject(name, call.Operation, service.CodeInput, err)
	}
	inner := m.offer.Call(input)
	out, e := m.target.Call(ctx, frame, inner.Input, inner.Handling)
	if e != nil || m.old.Output == nil {
		return run.Result(nil, e)
	}
	result, e := run.Decode(name, m.offer.Operation, out)
	if e != nil {
		return nil, e
	}
	converted, err := (&schema.Field{Type: m.old.Output}).Convert(result)
	if err != nil { // the work is done, so the caller gets what there is
		converted = m.old.Output.Project(result)
	}
	return service.NewMessage(converted), nil
}
