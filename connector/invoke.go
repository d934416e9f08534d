package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// maxBindings bounds the work of reading one call's lists, over all cases and all readings.
const maxBindings = 20000

func describeInvoke(d *service.Description) *service.Operation {
	list := func(name, doc string) schema.Field {
		return schema.Field{Name: name, Doc: doc, Type: schema.Builtin("string"), Optional: true, Repeated: true}
	}
	op := &service.Operation{
		Name: "invoke",
		Doc:  "Runs any orchestration of the composite.",
		Input: schema.NewRecord(
			list("operation", "One name for each sub-service on the path, in order."),
			list("param", "For each operation in turn, the inputs that nothing supplies."),
			list("condition", "One value for each selector that needs the caller's.")),
		Output: schema.NewRecord(list("result", "The fields of the last result, in order.")),
		Repeat: service.Idempotent,
	}
	for d.Operation(op.Name) != nil {
		op.Name += "_"
	}
	var gather func(parts []service.Part)
	gather = func(parts []service.Part) {
		for _, part := range parts {
			reachable := slices.Clone(part.Service.Operations)
			if pinned := part.Service.Operation(part.Operation); pinned != nil {
				reachable = []*service.Operation{pinned}
			} else if part.Service.Invoke != nil {
				reachable = append(reachable, part.Service.Invoke)
			} else if len(reachable) == 0 {
				gather(part.Service.Parts)
			}
			for _, r := range reachable {
				op.Repeat, op.Faults = max(op.Repeat, r.Repeat), addFaults(op.Faults, r.Faults)
			}
		}
	}
	gather(d.Parts)
	return op
}

// invoke binds the orchestration that the lists describe, and only then runs it, so that lists that are
// wrong for every path call nothing.
func (s *composite) invoke(ctx context.Context, inv invocation) (*service.Message, *service.Exception) {
	p, err := bindLists(s.connector, inv.input)
	if err != nil {
		return nil, run.Reject(s.description.Name, "", service.CodeInvoke, locate.Split(err)[0].Err)
	}
	inv.input = schema.RecordValue()
	out, e := p.run(ctx, inv)
	if e != nil {
		return nil, e
	}
	result, err := out.Value()
	if err != nil {
		return nil, run.Unreadable(s.description.Name, "", err)
	}
	var texts []schema.Value
	for _, f := range p.Output.Fields {
		switch v := result.Get(f.Name); {
		case f.Place == schema.InHeader:
		case v.Kind() == schema.List || v.Kind() == schema.Record:
			texts = append(texts, schema.StringValue(v.String()))
		default:
			texts = append(texts, schema.StringValue(v.Text()))
		}
	}
	return service.NewMessage(schema.RecordValue(schema.Member{Name: "result", Value: schema.ListValue(texts...)})), nil
}

// bindLists tries each reading of the lists until one uses them up. There is more than one only where
// a selector's cases take different amounts.
func bindLists(c connector, input schema.Value) (*plan, error) {
	r := &reading{budget: maxBindings}
	for i, name := range listNames {
		for item := range input.Get(name).Items() {
			r.lists[i] = append(r.lists[i], item.Text())
		}
	}
	var first error
	for {
		s := &script{reading: r}
		p, err := c.bind(binder{script: s, supplied: func(string, bool) bool { return false }})
		if err == nil {
			err = s.leftover()
		}
		if err == nil {
			return p, nil
		} else if first == nil {
			first = err
		}
		if !r.next() {
			return nil, first
		}
	}
}

// The lists of invoke.
const (
	operations = iota
	params
	conditions
)

var listNames = [...]string{operations: "operation", params: "param", conditions: "condition"}

// position is how much of each list has been used.
type position [len(listNames)]int

// reading is one way to share out the lists: a decision at each selector whose cases take different amounts.
type reading struct {
	lists     [len(listNames)][]string
	decisions []decision
	made      int
	budget    int
}

type decision struct{ taken, options int }

func (r *reading) decide(options int) int {
	if r.made == len(r.decisions) {
		r.decisions = append(r.decisions, decision{0, options})
	}
	r.made++
	return r.decisions[r.made-1].taken
}

// next moves on to the next reading, and reports whether there is one.
func (r *reading) next() bool {
	for r.made = 0; len(r.decisions) > 0 && r.budget > 0; r.decisions = r.decisions[:len(r.decisions)-1] {
		last := &r.decisions[len(r.decisions)-1]
		if last.taken++; last.taken < last.options {
			return true
		}
	}
	return false
}

// script hands out the lists along one path.
type script struct {
	*reading
	used position
}

func (s *script) take(list int, purpose string) (string, error) {
	if s.used[list] == len(s.lists[list]) {
		return "", fmt.Errorf("the list %s has %d items, and ends before %s", listNames[list], s.used[list], purpose)
	}
	s.used[list]++
	return s.lists[list][s.used[list]-1], nil
}

func (s *script) leftover() error {
	for list, items := range s.lists {
		if s.used[list] < len(items) {
			return fmt.Errorf("the list %s has %d items, but the orchestration takes %d", listNames[list], len(items), s.used[list])
		}
	}
	return nil
}

func (s *script) operation(st *step) (string, error) {
	name, err := s.take(operations, "the step "+st.name)
	if err != nil {
		return "", err
	}
	offer := st.offer(name)
	if offer == nil {
		return "", st.noOperation(name)
	} else if own := st.operations(); st.Operation != "" && offer.Operation.Name != own[0] {
		return "", fmt.Errorf("the step %s is pinned to %s, and does not take %s", st.name, st.Operation, suggest.Quote(name))
	}
	return name, nil
}

func (s *script) condition(selector string) (string, error) {
	return s.take(conditions, "the selector "+selector)
}

// param reads the value of a field. A structured value is JSON text, and an empty text leaves out an
// optional field that is no string.
func (s *script) param(of string, f schema.Field) (schema.Value, error) {
	text, err := s.take(params, fmt.Sprintf("the input %s of %s", f.Name, of))
	if err != nil {
		return schema.Value{}, err
	}
	v, err := f.ParseText(text)
	if err == nil {
		v, err = schema.NewRecord(own(f.Name, f)).Check(schema.RecordValue(schema.Member{Name: f.Name, Value: v}))
	} else {
		err = fmt.Errorf("%s: %w", f.Name, err)
	}
	if err != nil {
		return v, fmt.Errorf("param %d, for %s: %w", s.used[params], of, err)
	}
	return v.Get(f.Name), nil
}

// errOtherCase rules out a case because the caller's condition picks another.
var errOtherCase = errors.New("the condition picks another case")

// alternatives binds each of a selector's n cases from the same position, and goes on from where one
// group of them ends. The others stay in the plan as refusals.
func (s *script) alternatives(n int, bind func(i int, fork *script) (*bound, error)) ([]branch, error) {
	branches, ends := make([]branch, n), make([]position, n)
	var options []position
	failure, furthest := errOtherCase, -1
	for i := range n {
		if s.budget--; s.budget < 0 {
			return nil, errors.New("the composite has too many paths for invoke; call a typed operation")
		}
		fork := *s
		step, err := bind(i, &fork)
		ends[i] = fork.used
		if err != nil {
			branches[i].reason = locate.Split(err)[0].Err
			if progress := ends[i][operations] + ends[i][params] + ends[i][conditions]; err != errOtherCase && progress > furthest {
				failure, furthest = err, progress
			}
		} else if branches[i].step = step; !slices.Contains(options, ends[i]) {
			options = append(options, ends[i])
		}
	}
	if len(options) == 0 {
		return nil, failure
	}
	s.used = options[s.decide(len(options))]
	for i := range branches {
		if branches[i].step != nil && ends[i] != s.used {
			branches[i] = branch{reason: errors.New("it takes another number of operations, params or conditions")}
		}
	}
	return branches, nil
}
