package connector

import (
	"slices"

	"github.com/sluice/sluice/schema"
)

const request = "request"

// Env holds the values of one run of a connector.
type Env struct {
	input   schema.Value
	results []schema.Value // by step; absent for one that was skipped
	outer   *Env
}

// result is what a step leaves in the scope of those after it.
type result struct {
	name        string
	slot        int
	output      *schema.Type
	conditional bool
}

func (r result) variable() Program {
	return variable(schema.Field{Type: r.output, Optional: r.conditional}, func(env *Env) schema.Value { return env.results[r.slot] })
}

// scope implements Scope for one step.
type scope struct {
	inputs  *inputs
	results []result // of the earlier steps
	outer   *scope
}

func (s *scope) Lookup(name string) (Program, bool) {
	if name == request {
		return s.request(), true
	}
	if p, ok := s.field(name); ok {
		return p, true
	}
	for _, r := range slices.Backward(s.results) {
		if r.name == name {
			return r.variable(), true
		}
	}
	if s.outer == nil {
		return Program{}, false
	}
	p, ok := s.outer.Lookup(name)
	eval := p.Eval
	p.Eval = func(env *Env) (schema.Value, error) { return eval(env.outer) }
	return p, ok
}

func (s *scope) Names() []string {
	var names []string
	for _, r := range slices.Backward(s.results) {
		names = append(append(names, r.output.FieldNames()...), r.name)
	}
	names = append(append(names, s.inputs.record().FieldNames()...), request)
	if s.outer != nil {
		names = append(names, s.outer.Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func variable(f schema.Field, get func(*Env) schema.Value) Program {
	return Program{Field: f, Eval: func(env *Env) (schema.Value, error) { return get(env), nil }}
}

// request is the caller's input. A definition that stands inline sees that of the connector around it.
func (s *scope) request() Program {
	t := s.inputs.record()
	if s.outer == nil {
		return variable(schema.Field{Type: t}, func(env *Env) schema.Value { return env.input })
	}
	outer := s.outer.request()
	added := slices.DeleteFunc(slices.Clone(t.Fields), func(f schema.Field) bool { return outer.Field.Type.Field(f.Name) != nil })
	return Program{Field: schema.Field{Type: outer.Field.Type.With(added...)}, Eval: func(env *Env) (schema.Value, error) {
		v, err := outer.Eval(env.outer)
		for _, f := range added {
			v = v.With(f.Name, env.input.Get(f.Name))
		}
		return v, err
	}}
}

// pipes reports whether an earlier result has the field.
func (s *scope) pipes(name string) bool {
	return slices.ContainsFunc(s.results, func(r result) bool { return r.output.Field(name) != nil })
}

// field finds the nearest result with the field, else the caller's. Where that step may be skipped, the
// next nearest stands behind it.
func (s *scope) field(name string) (Program, bool) {
	var field *schema.Field
	var slots []int
	// take adds a candidate, and reports whether it can stand behind the nearer ones.
	take := func(f *schema.Field) bool {
		if field == nil {
			field = new(*f)
			return true
		}
		merged, err := merge(*field, *f, widest)
		if err == nil {
			*field = merged
		}
		return err == nil
	}
	certain, fromCaller := false, false
	for _, r := range slices.Backward(s.results) {
		if f := r.output.Field(name); f != nil && take(f) {
			if slots, certain = append(slots, r.slot), !r.conditional; certain {
				break
			}
		}
	}
	if f := s.inputs.field(name); f != nil && !certain {
		fromCaller = take(f)
	}
	if field == nil {
		return Program{}, false
	}
	field.Optional = field.Optional || !certain && !fromCaller
	return variable(*field, func(env *Env) schema.Value {
		for _, slot := range slots {
			if env.results[slot].Kind() != schema.Absent {
				return env.results[slot].Get(name)
			}
		}
		if fromCaller {
			return env.input.Get(name)
		}
		return schema.Value{}
	}), true
}

// sole returns the name of the previous result's field, if it has just one.
func (s *scope) sole() (string, bool) {
	if len(s.results) == 0 {
		return "", false
	}
	fields := slices.DeleteFunc(slices.Clone(s.results[len(s.results)-1].output.Fields), func(f schema.Field) bool { return f.Place == schema.InHeader })
	if len(fields) != 1 {
		return "", false
	}
	return fields[0].Name, true
}
