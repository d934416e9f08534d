// Package faults turns the errors that a service reports inside a normal reply into exceptions.
package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/connector"
	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// Rule is one kind of error in a reply. It holds for each operation that has the fields that it reads.
type Rule struct {
	When connector.Expression
	// Kind is Fault if it is empty.
	Kind service.ExceptionKind
	// Outcome, if empty, is failed for a Fault and otherwise unknown.
	Outcome service.Outcome
	connector.Failure
}

// rule is a Rule compiled for one operation.
type rule struct {
	*Rule
	number  int
	matches func(input, result schema.Value) (schema.Value, error)
	raise   func(input, result schema.Value) (*service.Exception, error)
}

// leaf is still a leaf, with the same description, so its verdicts count for its breaker and its guards.
type leaf struct {
	service.Service
	rules map[string][]rule // by operation
}

// Around returns the leaf with the rules applied to its replies. The first that matches counts. also
// describes more operations that a rule may be meant for.
func Around(inner service.Service, rules []Rule, also *service.Description) (service.Service, error) {
	l := &leaf{inner, map[string][]rule{}}
	var errs []error
	for i := range rules {
		r := &rules[i]
		var problem error
		used := false
		for _, d := range []*service.Description{inner.Describe(), also} {
			for _, op := range d.Operations {
				compiled, applies, err := compile(r, op)
				if compiled.number = i + 1; applies && err == nil && d == inner.Describe() && !l.has(op.Name, r) {
					l.rules[op.Name] = append(l.rules[op.Name], compiled)
				} else if applies && err != nil {
					errs = append(errs, locate.Under(err, "faults", strconv.Itoa(i)))
				}
				used, problem = used || applies, cmp.Or(problem, err)
			}
		}
		if !used {
			errs = append(errs, locate.Under(problem, "faults", strconv.Itoa(i)))
		}
	}
	return l, errors.Join(errs...)
}

func (l *leaf) has(operation string, r *Rule) bool {
	rules := l.rules[operation]
	return len(rules) > 0 && rules[len(rules)-1].Rule == r
}

func compile(r *Rule, op *service.Operation) (compiled rule, applies bool, err error) {
	x := connector.Exchange{Input: op.Input, Result: cmp.Or(op.Output, schema.NewRecord())}
	compiled.Rule = r
	if compiled.matches, err = x.Compile(r.When, schema.Field{Name: "when", Type: schema.Builtin("boolean")}); err != nil {
		return compiled, false, locate.Under(err, "when")
	}
	failure := r.Failure
	failure.Code = cmp.Or(failure.Code, "Server")
	compiled.raise, err = x.CompileFailure(failure)
	return compiled, true, err
}

func (l *leaf) Call(ctx context.Context, call service.Call) (*service.Message, error) {
	out, err := l.Service.Call(ctx, call)
	rules := l.rules[call.Operation]
	if err != nil || rules == nil {
		return out, err
	}
	d := l.Describe()
	result, e := run.Decode(d.Name, d.Operation(call.Operation), out)
	if e != nil {
		return nil, e
	}
	input, _ := call.Input.Value() // a request that does not fit was passed on all the same
	for _, r := range rules {
		if e := r.judge(input, result); e != nil {
			e.Service, e.Operation, e.Attempts = d.Name, call.Operation, 1
			return nil, e
		}
	}
	return out, nil
}

func (r rule) judge(input, result schema.Value) *service.Exception {
	matched, err := r.matches(input, result)
	if err == nil && matched.Text() == "false" {
		return nil
	}
	var e *service.Exception
	if err == nil {
		e, err = r.raise(input, result)
	}
	if err != nil { // the service has answered, and what it said is not known
		return &service.Exception{Kind: service.Fault, Outcome: service.Unknown, Cause: fmt.Sprintf("rule %d of faults: %v", r.number, err),
			Fault: &service.FaultInfo{Code: service.CodeExpression}}
	}
	if r.Code == "" && e.Cause == e.Fault.Code {
		e.Cause = fmt.Sprintf("the reply reports an error, by rule %d of faults", r.number)
	}
	if e.Kind = cmp.Or(r.Kind, service.Fault); e.Kind != service.Fault {
		e.Outcome, e.Fault = service.Unknown, nil
	}
	e.Outcome = cmp.Or(r.Outcome, e.Outcome)
	return e
}
