package attempt_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/connector"
	"github.com/sluice/sluice/facade"
	"github.com/sluice/sluice/guard"
	"github.com/sluice/sluice/internal/attempt/attempttest"
	"github.com/sluice/sluice/internal/capacity"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

var trees = flag.Int("trees", 1500, "how many random trees to try")

// send is a leaf's own record of one request.
type send struct {
	leaf *flaky
	step string
	at   time.Time
	// ran means that the operation took effect, whatever was then reported.
	ran, answered, doubtful, ended bool
}

// world is one random tree, and what its leaves saw of the current call.
type world struct {
	t      *testing.T
	rand   *rand.Rand
	leaves []*flaky
	nodes  int

	mu    sync.Mutex
	sends []*send
}

// flaky is a leaf that fails at random.
type flaky struct {
	*attempttest.Leaf
	world *world
	rand  *rand.Rand
	fails float64
	retry int // the largest above it

	standsInForWrite bool // a facade above it has a member that is not idempotent
}

func (l *flaky) mark() service.Repeat { return l.Operations[0].Repeat }

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func (l *flaky) Call(ctx context.Context, call service.Call) (*service.Message, error) {
	w := l.world
	s := &send{leaf: l, step: call.Frame.IdempotencyKey("op"), at: time.Now()}
	w.mu.Lock()
	fate, takes := "ok", pick(l.rand, 0, 0, 5*ms, 70*ms, 400*ms)
	if l.rand.Float64() < l.fails {
		fate = pick(l.rand, "down", "down", "busy", "fault", "lost before", "lost after", "hang")
	}
	s.ran = fate == "ok" || fate == "lost after" || fate == "hang"
	w.sends = append(w.sends, s)
	w.mu.Unlock()

	if fate == "hang" {
		takes = time.Hour
	}
	err := after(takes, map[string]attempttest.Reply{"ok": attempttest.OK, "down": attempttest.Down, "fault": attempttest.Refuse,
		"lost before": attempttest.Lost, "lost after": attempttest.Lost,
		"busy": attempttest.Fail(service.Exception{Kind: service.Unavailability, Outcome: service.NotExecuted, RetryAfter: 300 * ms})}[fate])(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	e, known := errors.AsType[*service.Exception](err)
	s.ended, s.answered, s.doubtful = true, err == nil, err != nil && (!known || e.Outcome == service.Unknown)
	return nil, err
}

// node is a service with what the test knows of it.
type node struct {
	service.Service
	text   string
	leaves []*flaky
	// done reports whether the leaves' answers add up to a success.
	done func() bool
}

// caseOf is a selector's expression that always picks one case.
type caseOf string

func (c caseOf) Compile(connector.Scope, *schema.Field) (connector.Program, error) {
	return connector.Program{Field: schema.Field{Type: schema.Builtin("string")},
		Eval: func(*connector.Env) (schema.Value, error) { return schema.StringValue(string(c)), nil }}, nil
}

func (w *world) leaf(name string, retry int) node {
	r := w.rand
	var l *flaky
	if len(w.leaves) > 0 && r.IntN(4) == 0 {
		l = pick(r, w.leaves...)
	} else {
		mark := pick(r, service.Idempotent, service.Idempotent, service.Unmarked, service.Once)
		l = &flaky{Leaf: attempttest.New(name, mark), world: w, rand: rand.New(rand.NewPCG(r.Uint64(), 0)), fails: pick(r, 0.1, 0.5, 0.9)}
		l.Breaker = service.NewBreaker(service.BreakerOptions{Failures: 3, Probe: time.Second, Off: r.IntN(2) == 0})
		l.Capacity = service.NewCapacity(service.CapacityOptions{MaxConcurrent: pick(r, 0, 0, 1), RetryFloor: pick(r, 0, 0, 1)})
		w.leaves = append(w.leaves, l)
	}
	l.retry = max(l.retry, retry)
	return node{l, fmt.Sprintf("%s/%s", l.Name, [...]string{"idempotent", "unmarked", "once"}[l.mark()+1]), []*flaky{l}, func() bool {
		return slices.ContainsFunc(w.sends, func(s *send) bool { return s.leaf == l && s.answered })
	}}
}

func (w *world) grow(depth, retry int) node {
	r := w.rand
	w.nodes++
	name, kind := fmt.Sprint("N", w.nodes), pick(r, "guard", "guard", "facade", "facade", "pipe", "sequencer", "selector", "leaf")
	if depth == 0 || kind == "leaf" {
		return w.leaf(name, retry)
	}
	p, width, text := attempttest.Retry(r.IntN(4)), 1+r.IntN(3), kind
	if kind == "guard" || kind == "facade" {
		p.Backoff.Off, p.Hedge, p.RetryOn = r.IntN(2) == 0, pick(r, 0, 50*ms), pick(r, nil, nil, []string{"Fault"})
		p.Timeout.Default, p.Demote.SlowerThan = pick(r, nil, new(100*ms), new(time.Second)), pick(r, 0, 30*ms)
		retry = max(retry, *p.Retry.Default)
		text += fmt.Sprintf("{retry %d, hedge %v, retryOn %v}", *p.Retry.Default, p.Hedge, p.RetryOn)
	}
	if kind == "guard" {
		width = 1
	}
	var parts []node
	var members []service.Service
	var steps []connector.Step
	var cases []connector.Case
	var texts []string
	for i := range width {
		part := w.grow(depth-1, retry)
		step := connector.Step{Service: part.Service, As: fmt.Sprint(name, "_", i)}
		parts, members, texts = append(parts, part), append(members, part.Service), append(texts, part.text)
		steps, cases = append(steps, step), append(cases, connector.Case{Value: fmt.Sprint(i), Step: step})
	}
	n := node{text: text + "[" + strings.Join(texts, ", ") + "]"}
	for _, part := range parts {
		n.leaves = append(n.leaves, part.leaves...)
	}
	if kind == "facade" && slices.ContainsFunc(n.leaves, func(l *flaky) bool { return l.mark() != service.Idempotent }) {
		for _, l := range n.leaves {
			l.standsInForWrite = true
		}
	}
	one := func() bool { return slices.ContainsFunc(parts, func(p node) bool { return p.done() }) }
	all := func() bool { return !slices.ContainsFunc(parts, func(p node) bool { return !p.done() }) }
	signature := connector.Signature{Output: connector.Record{}}
	var err error
	switch kind {
	case "guard":
		n.Service, err = guard.New(name, members[0], p)
		n.done = one
	case "facade":
		n.Service, err = facade.New(name, members, p)
		n.done = one
	case "pipe":
		n.Service, err = connector.New(name, connector.Pipe{Steps: steps, Signature: signature})
		n.done = all
	case "sequencer":
		n.Service, err = connector.New(name, connector.Sequencer{Steps: steps, Signature: signature})
		n.done = all
	case "selector":
		i := r.IntN(width)
		n.Service, err = connector.New(name, connector.Selector{By: caseOf(cases[i].Value), Cases: cases, Signature: signature})
		n.done = parts[i].done
	}
	if err != nil {
		w.t.Fatalf("%s: %v", n.text, err)
	}
	return n
}

// call makes one call, judges it by the leaves' records, and returns its outcome.
func (w *world) call(root node) service.Outcome {
	w.sends = nil
	h := pick(w.rand, service.Handling{}, service.Handling{}, service.Handling{Mode: service.ModeO},
		service.Handling{Mode: service.ModeRT}, service.Handling{Mode: service.ModeRT, Retries: new(w.rand.IntN(6))})
	deadline := time.Now().Add(pick(w.rand, 120*ms, 2*time.Second, time.Minute))
	ctx, cancel := context.WithDeadline(w.t.Context(), deadline)
	defer cancel()
	_, err := run.NewTarget(root.Service, root.Describe().Operations[0]).Call(ctx, run.Begin(run.Origin{}), nil, h)
	synctest.Wait()

	broken := func(format string, args ...any) {
		var log strings.Builder
		for _, s := range w.sends {
			fmt.Fprintf(&log, "\n%s %s at step %.4s: ran %t, answered %t, doubtful %t", s.at.Format("04:05.000"), s.leaf.Name, s.step, s.ran, s.answered, s.doubtful)
		}
		w.t.Fatalf("%s\n%s in mode %d: %v%s", fmt.Sprintf(format, args...), root.text, h.Mode, err, &log)
	}
	if time.Now().After(deadline) {
		broken("the call ended %v late", time.Since(deadline))
	}
	var changed, completed, doubtful, replaced bool
	for i, s := range w.sends {
		most, attempts := 1+s.leaf.retry, 1
		if h.Mode == service.ModeO {
			most = 1
		} else if h.Retries != nil {
			most = 1 + *h.Retries
		}
		for _, earlier := range w.sends[:i] {
			if earlier.step != s.step {
				continue
			} else if earlier.leaf == s.leaf {
				attempts++
			}
			if mark := earlier.leaf.mark(); earlier.ran && (mark == service.Once || mark == service.Unmarked && h.Mode != service.ModeRT) {
				broken("a step that ran on %s was sent again", earlier.leaf.Name)
			}
		}
		if attempts > most {
			broken("%s had more than %d attempts", s.leaf.Name, most)
		} else if !s.ended || capacity.Busy(s.leaf.Capacity) != 0 {
			broken("a send to %s outlives the call", s.leaf.Name)
		}
		writes := s.leaf.mark() != service.Idempotent
		changed, completed, doubtful = changed || writes && s.ran, completed || writes && s.answered, doubtful || s.doubtful
		// A step also completes when an idempotent member answers in place of one that writes.
		replaced = replaced || s.answered && s.leaf.standsInForWrite
	}
	outcome := service.Outcome("ok")
	if err != nil {
		outcome = err.Outcome
	}
	if !map[service.Outcome]bool{"ok": root.done(), service.NotExecuted: !changed, service.Failed: !changed,
		service.Partial: completed || replaced && doubtful, service.Unknown: doubtful && !completed}[outcome] {
		broken("the outcome %s is not true", outcome)
	}
	return outcome
}

// TestRandomTreesKeepTheRules leaves goroutines to synctest, which fails a test that ends with one blocked.
func TestRandomTreesKeepTheRules(t *testing.T) {
	outcomes := map[service.Outcome]int{}
	for seed := 0; seed < *trees && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := &world{t: t, rand: rand.New(rand.NewPCG(uint64(seed), 0))}
				root := w.grow(1+seed%4, 0)
				for range 12 {
					outcomes[w.call(root)]++
				}
			})
		})
	}
	t.Log(outcomes)
}
