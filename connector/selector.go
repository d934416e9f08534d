package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

const conditionField = "condition"

// Selector runs the one case that By picks. Its operations are those of its cases, merged by name.
type Selector struct {
	// By computes the value. A [Path] of one name that nothing declares is a string from the caller. Nil
	// means the piped result if that has a single field, else the caller's input "condition".
	By    Expression
	Cases []Case
	// Default, unless nil, runs for every other value.
	Default *Step
	Signature
}

// Case is the step for one value.
type Case struct {
	Value string
	Step
}

type selector struct {
	name   string
	def    Selector
	steps  []*step // those of the cases, then the default's
	names  []string
	rename bool // every case has one operation, and all answer to Signature.Name
}

func (def Selector) prepare(name string) (connector, error) {
	if len(def.Cases) == 0 {
		return nil, locate.Errorf("cases", "a selector needs at least one case")
	}
	c := &selector{name: name, def: def, rename: def.Name != ""}
	var errs []error
	add := func(s Step, key ...string) {
		st, err := prepareStep(name, s, key...)
		if errs = append(errs, err); st == nil {
			return
		}
		if s.When != nil {
			errs = append(errs, st.locate(errors.New("a case is picked by its value, and takes no when"), "when"))
		}
		if c.rename && len(st.operations()) != 1 {
			errs = append(errs, locate.Errorf("name", "name is for a composite with one operation, but the case %s has several; pin it, as in %[1]s.OPERATION", st.name))
		}
		for _, operation := range st.operations() {
			if operation = cmp.Or(def.Name, operation); !slices.Contains(c.names, operation) {
				c.names = append(c.names, operation)
			}
		}
		c.steps = append(c.steps, st)
	}
	for _, k := range def.Cases {
		add(k.Step, "cases", k.Value)
	}
	if def.Default != nil {
		add(*def.Default, "default")
	}
	return c, errors.Join(errs...)
}

func (c *selector) operations() []string { return c.names }

func (c *selector) outline() service.Description {
	d := service.Description{Name: c.name, Kind: SelectorKind}
	for i, s := range c.steps {
		part := s.part()
		if i < len(c.def.Cases) {
			part.Case = &c.def.Cases[i].Value
		}
		d.Parts, d.Recovers = append(d.Parts, part), d.Recovers || s.description.Recovers
	}
	return d
}

// branch is one case in a plan. Without a step, it has the reason why the plan cannot take it.
type branch struct {
	step   *bound
	reason error
}

func (c *selector) bind(b binder) (*plan, error) {
	in := &inputs{}
	sc := &scope{inputs: in, outer: b.outer}
	if err := in.declare(b, c.def.Input); err != nil {
		return nil, err
	}
	by, err := c.condition(b, sc)
	if err != nil {
		return nil, err
	}
	branches, err := c.branches(b, by, sc)
	if err != nil {
		return nil, err
	}
	var steps []*bound
	var errs []error
	result := result{name: c.name}
	for _, br := range branches {
		if br.step != nil {
			steps, errs = append(steps, br.step), append(errs, br.step.compile(), result.widen(br.step))
		}
	}
	picker, err := c.picker(by, sc)
	var out *output
	if errs = append(errs, err); c.def.Output != nil {
		out, err = compileOutput(c.name, c.def.Output, &scope{inputs: in, results: c.results(result), outer: b.outer})
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	p := newPlan(in, steps)
	if p.Output = result.output; out != nil {
		p.Output = out.program.Field.Type
	}
	code := service.CodeNoCase
	if b.script != nil {
		code = service.CodeInvoke
	}
	p.run = func(ctx context.Context, inv invocation) (*service.Message, *service.Exception) {
		env := in.env(inv, 1)
		i, value, e := picker.pick(env)
		if e != nil {
			return nil, e
		}
		s := branches[i].step
		if s == nil {
			return nil, run.Reject(c.name, "", code, fmt.Errorf("the case for %s: %w", suggest.Quote(value), branches[i].reason))
		}
		reply, e := s.call(ctx, env, inv)
		if e != nil || out == nil && s.plan.Output == result.output {
			return reply, e
		}
		v, e := s.result(reply)
		if e != nil {
			return nil, e
		}
		if env.results[0] = result.output.Adapt(v); out == nil {
			return service.NewMessage(env.results[0]), nil
		}
		return out.message(env)
	}
	return p, nil
}

// results lets the output expression reach the chosen case's result under the name of any case.
func (c *selector) results(chosen result) []result {
	all := make([]result, len(c.steps))
	for i, s := range c.steps {
		all[i], all[i].name = chosen, s.name
	}
	return all
}

// widen makes room in the result for one more case's output.
func (r *result) widen(s *bound) error {
	if r.output == nil {
		r.output = s.plan.Output
		return nil
	}
	merged, err := merge(schema.Field{Type: r.output}, schema.Field{Type: s.plan.Output}, widest)
	if err != nil {
		return s.locate(fmt.Errorf("the cases' results differ in type: %w", err))
	}
	r.output = merged.Type
	return nil
}

// condition returns the expression that picks the case, and asks the caller for its value if need be.
func (c *selector) condition(b binder, sc *scope) (Expression, error) {
	by, implicit := c.def.By, c.def.By == nil
	if implicit {
		by = Path{conditionField}
	}
	path, _ := by.(Path)
	if len(path) != 1 {
		return by, nil
	}
	if _, known := sc.Lookup(path[0]); known && (!implicit || sc.inputs.declares(path[0])) {
		return by, nil
	}
	f := schema.Field{Name: path[0], Type: schema.Builtin("string")}
	if b.script != nil && !b.supplied(f.Name, implicit) {
		value, err := b.script.condition(c.name)
		return Constant(f.Type, schema.StringValue(value)), err
	}
	if implicit {
		sc.inputs.condition = f.Name
	}
	return by, sc.inputs.ask(f)
}

// branches binds the cases. An input that only some of them need is optional.
func (c *selector) branches(b binder, by Expression, sc *scope) ([]branch, error) {
	always := sc.inputs.record().FieldNames()
	var branches []branch
	var err error
	if given, ok := by.(constant); ok && b.script != nil && c.def.Default == nil && c.takes(len(c.def.Cases), given.v.Text()) {
		return nil, c.noCase(given.v)
	} else if b.script != nil {
		branches, err = b.script.alternatives(len(c.steps), func(i int, fork *script) (*bound, error) {
			if given, ok := by.(constant); ok && !c.takes(i, given.v.Text()) {
				return nil, errOtherCase
			}
			b.script = fork
			return bindStep(c.name, c.steps[i], b, "", sc)
		})
	} else {
		branches, err = c.typedBranches(b, sc)
	}
	for i := range sc.inputs.fields {
		f := &sc.inputs.fields[i]
		f.Optional = f.Optional || !slices.Contains(always, f.Name) && slices.ContainsFunc(branches, func(br branch) bool {
			return br.step != nil && !slices.ContainsFunc(br.step.feeds, func(fd feed) bool {
				return fd.origin == fromCaller && fd.name == f.Name && !fd.field.Optional
			})
		})
	}
	return branches, err
}

// takes reports whether case i is the one for a value. The index past the cases stands for all other values.
func (c *selector) takes(i int, value string) bool {
	at := slices.IndexFunc(c.def.Cases, func(k Case) bool { return k.Value == value })
	return at == i || at < 0 && i == len(c.def.Cases)
}

func (c *selector) noCase(v schema.Value) error {
	return fmt.Errorf("%s has no case for %s", c.name, suggest.Quote(v.Text()))
}

func (c *selector) typedBranches(b binder, sc *scope) ([]branch, error) {
	branches := make([]branch, len(c.steps))
	var errs []error
	for i, s := range c.steps {
		operation := b.operation
		if c.rename {
			operation = s.operations()[0]
		}
		if !slices.Contains(s.operations(), operation) {
			branches[i].reason = fmt.Errorf("%s has no operation %s", s.name, operation)
			continue
		}
		var err error
		branches[i].step, err = bindStep(c.name, s, b, operation, sc)
		errs = append(errs, err)
	}
	return branches, errors.Join(errs...)
}

// picker finds the case for a run.
type picker struct {
	*selector
	by    Program
	index map[string]int
}

func (c *selector) picker(by Expression, sc *scope) (*picker, error) {
	program, err := by.Compile(sc, nil)
	if err != nil {
		return nil, locate.Under(err, "by")
	}
	t := program.Field.Type
	if program.Field.Repeated || t.Kind == schema.Record || t.Kind == schema.List {
		return nil, locate.Errorf("by", "by must yield one simple value")
	}
	p := &picker{c, program, map[string]int{}}
	var errs []error
	for i, k := range c.def.Cases {
		v, err := t.Parse(k.Value)
		if earlier, taken := p.index[caseKey(v)]; taken && err == nil {
			err = fmt.Errorf("the case %s has the same value", c.def.Cases[earlier].Value)
		}
		p.index[caseKey(v)], errs = i, append(errs, locate.Under(err, "cases", k.Value))
	}
	return p, errors.Join(errs...)
}

// caseKey spells equal values alike.
func caseKey(v schema.Value) string {
	if text := v.Text(); v.Kind() != schema.String && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return v.Text()
}

func (p *picker) pick(env *Env) (int, string, *service.Exception) {
	v, err := p.by.Eval(env)
	if err != nil {
		return 0, "", expressionFault(p.name, "", locate.Under(err, "by"))
	}
	if i, ok := p.index[caseKey(v)]; ok && v.Kind() > schema.Null {
		return i, v.Text(), nil
	} else if p.def.Default != nil {
		return len(p.steps) - 1, v.Text(), nil
	}
	return 0, "", run.Reject(p.name, "", service.CodeNoCase, p.noCase(v))
}
