package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// Pipe runs its steps in order, and feeds each from the results before it. Its result is its last step's.
type Pipe struct {
	Steps []Step
	// Operations names further orchestrations.
	Operations []Orchestration
	Signature
}

// Sequencer runs its steps in order on the caller's input alone. Its result has one field per step.
type Sequencer Pipe

// Orchestration is a typed operation that picks one operation for each open step, in order. A step is
// open if it is not pinned and its service has several operations.
type Orchestration struct {
	Name  string
	Picks []string
}

func (p Pipe) prepare(name string) (connector, error) { return newSeries(name, PipeKind, p) }
func (s Sequencer) prepare(name string) (connector, error) {
	return newSeries(name, SequencerKind, Pipe(s))
}

// series is a pipe or a sequencer.
type series struct {
	name      string
	kind      service.Kind
	signature Signature
	steps     []*step
	names     []string            // of the typed operations
	picks     map[string][]string // for each of them, the operation of every step
}

func newSeries(name string, kind service.Kind, def Pipe) (connector, error) {
	if len(def.Steps) == 0 {
		return nil, locate.Errorf("steps", "a %s needs at least one step", kind)
	}
	if !slices.ContainsFunc(def.Steps, func(s Step) bool { return s.Fail == nil }) && def.Name == "" {
		return nil, locate.Errorf("steps", "a %s that calls nothing needs a name for its operation", kind)
	}
	c := &series{name: name, kind: kind, signature: def.Signature, picks: map[string][]string{}}
	var errs []error
	uses, chosen := map[string]int{}, map[string]bool{}
	for i, s := range def.Steps {
		st, err := prepareStep(name, s, "steps", strconv.Itoa(i))
		if errs = append(errs, err); st == nil {
			continue
		}
		chosen[st.name] = chosen[st.name] || s.As != ""
		if uses[st.name]++; uses[st.name] > 1 {
			st.segment += "#" + strconv.Itoa(uses[st.name])
			if chosen[st.name] || kind == SequencerKind && def.Output == nil && s.Fail == nil {
				errs = append(errs, st.locate(fmt.Errorf("two steps are named %s; give this one another name with as", st.name)))
			}
		}
		c.steps = append(c.steps, st)
	}
	if len(c.steps) == len(def.Steps) {
		errs = append(errs, c.nameOperations(def))
	}
	return c, errors.Join(errs...)
}

// nameOperations decides which orchestrations are typed operations. It never forms the product of all.
func (c *series) nameOperations(def Pipe) error {
	open := slices.DeleteFunc(slices.Clone(c.steps), func(s *step) bool { return len(s.operations()) == 1 })
	var errs []error
	if len(open) == 0 {
		name := ""
		for _, s := range c.steps {
			if s.Fail == nil {
				name = s.operations()[0]
			}
		}
		c.add(cmp.Or(def.Name, name), nil)
	} else if def.Name != "" {
		errs = append(errs, locate.Errorf("name", "name is for a composite with one operation, but the step %s is open; pin it, as in %[1]s.OPERATION", open[0].name))
	}
	if len(open) == 1 {
		for _, operation := range open[0].operations() {
			c.add(operation, []string{operation})
		}
	}
	for _, o := range def.Operations {
		err := checkPicks(open, o.Picks)
		if c.picks[o.Name] != nil {
			err = fmt.Errorf("there already is an operation %s", o.Name)
		}
		if errs = append(errs, locate.Under(err, "operations", o.Name)); err == nil {
			c.add(o.Name, o.Picks)
		}
	}
	return errors.Join(errs...)
}

func checkPicks(open []*step, picks []string) error {
	if len(picks) != len(open) {
		names := make([]string, len(open))
		for i, s := range open {
			names[i] = s.name
		}
		return fmt.Errorf("expected one operation for each of the %d open steps (%s), got %d", len(open), strings.Join(names, ", "), len(picks))
	}
	var errs []error
	for i, s := range open {
		if s.offer(picks[i]) == nil && !slices.Contains(s.operations(), picks[i]) {
			errs = append(errs, locate.Under(s.noOperation(picks[i]), strconv.Itoa(i)))
		}
	}
	return errors.Join(errs...)
}

func (c *series) add(name string, open []string) {
	picks := make([]string, len(c.steps))
	for i, s := range c.steps {
		if only := s.operations(); len(only) == 1 {
			picks[i] = only[0]
		} else {
			picks[i], open = open[0], open[1:]
		}
	}
	c.names, c.picks[name] = append(c.names, name), picks
}

func (c *series) operations() []string { return c.names }

func (c *series) outline() service.Description {
	d := service.Description{Name: c.name, Kind: c.kind}
	for _, s := range c.steps {
		d.Parts, d.Recovers = append(d.Parts, s.part()), d.Recovers || s.description.Recovers
	}
	return d
}

func (c *series) bind(b binder) (*plan, error) {
	in := &inputs{}
	if err := in.declare(b, c.signature.Input); err != nil {
		return nil, err
	}
	b.explicit = c.signature.Explicit
	steps, results := make([]*bound, len(c.steps)), make([]result, 0, len(c.steps))
	var errs []error
	for i, s := range c.steps {
		sc := &scope{inputs: in, outer: b.outer}
		if c.kind == PipeKind {
			sc.results = results
		}
		operation := ""
		if b.script == nil {
			operation = c.picks[b.operation][i]
		}
		var err error
		steps[i], err = bindStep(c.name, s, b, operation, sc)
		if errs = append(errs, err); steps[i] == nil {
			return nil, errors.Join(errs...)
		}
		if s.Fail == nil {
			results = append(results, result{s.name, i, steps[i].plan.Output, s.When != nil})
		}
	}
	for _, s := range steps {
		errs = append(errs, s.compile())
	}
	p := newPlan(in, steps)
	out, err := c.output(&scope{inputs: in, results: results, outer: b.outer})
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	if out != nil {
		p.Output = out.program.Field.Type
	} else {
		p.Output = results[len(results)-1].output
	}
	p.run = func(ctx context.Context, inv invocation) (*service.Message, *service.Exception) {
		return runSeries(ctx, steps, out, in.env(inv, len(steps)), inv)
	}
	return p, nil
}

// output returns how the result is computed, or nil if it is the last step's message as it stands.
func (c *series) output(sc *scope) (*output, error) {
	var last result
	if len(sc.results) > 0 {
		last = sc.results[len(sc.results)-1]
	}
	var members Record
	switch {
	case c.signature.Output != nil:
		return compileOutput(c.name, c.signature.Output, sc)
	case c.kind == SequencerKind, len(sc.results) == 0:
		for _, r := range sc.results {
			members = append(members, Member{r.name, compiled(r.variable())})
		}
	case last.conditional:
		for _, name := range last.output.FieldNames() {
			p, _ := sc.field(name)
			members = append(members, Member{name, compiled(p)})
		}
	case last.slot != len(c.steps)-1:
		return compileOutput(c.name, compiled(last.variable()), sc)
	default:
		return nil, nil
	}
	return compileOutput(c.name, members, sc)
}

// compiled is an expression that needs no compiling.
type compiled Program

func (p compiled) Compile(Scope, *schema.Field) (Program, error) { return Program(p), nil }

func runSeries(ctx context.Context, steps []*bound, out *output, env *Env, inv invocation) (*service.Message, *service.Exception) {
	for i, s := range steps {
		if skip, e := s.skips(env); e != nil {
			return nil, e
		} else if skip {
			continue
		}
		reply, e := s.call(ctx, env, inv)
		if e != nil || out == nil && i == len(steps)-1 {
			return reply, e
		}
		if env.results[i], e = s.result(reply); e != nil {
			return nil, e
		}
	}
	return out.message(env)
}
