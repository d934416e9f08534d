package connector_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/sluice/sluice/connector"
	"github.com/sluice/sluice/guard"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

func TestInputsComeFromWithThenNearestResultThenCaller(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", pipe{Steps: []step{
		{Service: w.leaf("A", `a(id) x y z = {"x":"A","y":"A","z":"A"}`)},
		{Service: w.leaf("B", `b() x y = {"x":"B","y":"B"}`)},
		{Service: w.leaf("D", `d(x y z own) ok:boolean = {"ok":true}`), With: w.record("x", "A.x + y + request.id")},
	}})
	w.offers(c, "d(id own) ok:boolean")
	for _, input := range []string{`{"id":"1","own":"me"}`, `{"id":"1","own":"me","x":"mine","y":"mine","z":"mine"}`} {
		w.answers(c, "d", input, `{"ok":true}`, `A.a{"id":"1"}`, `B.b{}`, `D.d{"x":"AB1","y":"B","z":"A","own":"me"}`)
	}
}

func TestCallerCannotOverridePipedValue(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", pipe{Steps: steps(
		w.leaf("A", `a(account role?) account role? = {"account":"checked"}`), w.leaf("B", `b(account role?) = {}`))})
	w.answers(c, "b", `{"account":"mine","role":"admin"}`, `{}`, `A.a{"account":"mine","role":"admin"}`, `B.b{"account":"checked"}`)
}

func TestStepsShareCallerFields(t *testing.T) {
	w := &world{TB: t}
	a := w.leaf("A", `a(n:decimal id? note?) = {}`)
	c := w.build("C", pipe{Steps: steps(a, w.leaf("B", `b(n:int id note?) = {}`))})
	w.offers(c, "b(n:int id note?)")
	w.answers(c, "b", `{"n":2,"id":"i"}`, `{}`, `A.a{"n":2,"id":"i"}`, `B.b{"n":2,"id":"i"}`)
	w.refuses(pipe{Steps: steps(a, w.leaf("B", `b(n:boolean) = {}`))}, "steps.1: the caller's field n is needed as two types")
}

func TestFixedAndDefaultFields(t *testing.T) {
	w := &world{TB: t}
	b := w.leaf("B", `b(version unit) = {}`)
	in := b.Operations[0].Input.Fields
	in[0].Fixed, in[0].Default, in[1].Default = true, schema.StringValue("2"), schema.StringValue("kg")
	c := w.build("C", pipe{Steps: steps(w.leaf("A", `a() version:int = {"version":9}`), b)})
	w.offers(c, "b(unit?)")
	w.answers(c, "b", `{}`, `{}`, `A.a{}`, `B.b{"version":"2","unit":"kg"}`)
	w.answers(c, "invoke", lists("a b", "g", ""), `{"result":[]}`, `A.a{}`, `B.b{"version":"2","unit":"g"}`)
}

func TestValuesBindByShape(t *testing.T) {
	for _, c := range []struct{ from, value, to, sent, refusal string }{
		{from: "int", value: "7", to: "decimal", sent: "7"},
		{from: "int", value: "7", to: "long", sent: "7"},
		{from: "decimal", value: "1.50", to: "string", sent: `"1.50"`},
		{from: "boolean", value: "true", to: "string", sent: `"true"`},
		{from: "int", value: "7", to: "[string]", sent: `["7"]`},
		{from: "[int]", value: "[1,2]", to: "[string]", sent: `["1","2"]`},
		{from: "{x:int,y:int}", value: `{"x":1,"y":2}`, to: "{y,z?}", sent: `{"y":"2"}`},
		{from: "int?", value: "7", to: "int", sent: "7"},
		{from: "decimal", to: "int", refusal: "decimal does not fit int"},
		{from: "long", to: "int", refusal: "long does not fit int"},
		{from: "string", to: "date", refusal: "string does not fit date"},
		{from: "[int]", to: "int", refusal: "a list does not fit int"},
		{from: "{x:int}", to: "{x:int,y}", refusal: "y: this required field is missing"},
	} {
		t.Run(c.from+" to "+c.to, func(t *testing.T) {
			w := &world{TB: t}
			def := pipe{Steps: steps(w.leaf("A", "a() v:"+c.from+` = {"v":`+c.value+"}"), w.leaf("B", "b(v:"+c.to+") = {}"))}
			if c.refusal != "" {
				w.refuses(def, "steps.1: the piped v does not fit the input v of B.b: "+c.refusal)
				return
			}
			w.answers(w.build("C", def), "b", `{}`, `{}`, `A.a{}`, `B.b{"v":`+c.sent+"}")
		})
	}
}

func TestAbsentValueForRequiredInput(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", pipe{Steps: steps(w.leaf("A", `get() v? = {}`), w.leaf("B", `b(v) = {}`))})
	w.fails(c, "b", `{}`, "receiver's Expression...step B: the piped v: a value is required", `A.get{}`)
}

func TestWhen(t *testing.T) {
	w := &world{TB: t}
	list := step{Service: w.leaf("List", `get(n:int) price:decimal = {"price":10}`)}
	sale := step{Service: w.leaf("Sale", `get() price:decimal = {"price":8}`), When: w.cel("n > 5")}
	pay := step{Service: w.leaf("Pay", `pay(price:decimal) = {}`)}

	c := w.build("C", pipe{Steps: []step{list, sale, pay}})
	w.answers(c, "pay", `{"n":6}`, `{}`, `List.get{"n":6}`, `Sale.get{}`, `Pay.pay{"price":8}`)
	w.answers(c, "pay", `{"n":5}`, `{}`, `List.get{"n":5}`, `Pay.pay{"price":10}`)

	last := w.build("C", pipe{Steps: []step{list, sale}})
	w.answers(last, "get", `{"n":6}`, `{"price":8}`, `List.get{"n":6}`, `Sale.get{}`)
	w.answers(last, "get", `{"n":5}`, `{"price":10}`, `List.get{"n":5}`)

	each := w.build("C", sequencer{Steps: []step{list, sale}})
	w.offers(each, "get(n:int) List:{price:decimal} Sale:{price:decimal}?")
	w.answers(each, "get", `{"n":5}`, `{"List":{"price":10}}`, `List.get{"n":5}`)

	asked := w.build("C", pipe{Steps: []step{list, sale}, Signature: signature{Output: w.record("list", "List.price", "sale", "Sale.?price")}})
	w.answers(asked, "get", `{"n":6}`, `{"list":10,"sale":8}`, `List.get{"n":6}`, `Sale.get{}`)
	w.answers(asked, "get", `{"n":5}`, `{"list":10}`, `List.get{"n":5}`)

	sale.When = w.cel("n + 1")
	w.refuses(pipe{Steps: []step{list, sale}}, "steps.1.when: long does not fit boolean")
}

func TestSignatureAndStepNames(t *testing.T) {
	w := &world{TB: t}
	rates := w.leaf("Rates", `get(currency) rate:decimal = {"rate":1.10}`)
	c := w.build("C", pipe{
		Steps:     []step{{Service: rates, As: "from", With: w.record("currency", "'EUR'")}, {Service: rates, As: "to"}},
		Signature: signature{Name: "convert", Input: fields("sum:decimal"), Output: w.record("total", "sum * from.rate + to.rate", "unit", "currency")},
	})
	w.offers(c, "convert(sum:decimal currency) total:decimal unit")
	w.answers(c, "convert", `{"sum":0.1,"currency":"USD"}`, `{"total":1.210,"unit":"USD"}`, `Rates.get{"currency":"EUR"}`, `Rates.get{"currency":"USD"}`)
}

func TestWrongDefinitions(t *testing.T) {
	w := &world{TB: t}
	a, open := w.leaf("A", `a(count:int) total:int = {}`), w.leaf("Open", `one(size) = {}`, `two() = {}`)
	for want, def := range map[string]connector.Definition{
		"steps: a pipe needs at least one step":                     pipe{},
		"steps.0: a step needs one service":                         pipe{Steps: []step{{}}},
		`steps.0.call: Open has no operation "tow"`:                 pipe{Steps: []step{{Service: open, Operation: "tow"}}},
		`steps.0.with.cuont: A has no input "cuont"; did you mean`:  pipe{Steps: []step{{Service: a, With: w.record("cuont", "1")}}},
		`steps.0.with.szie: pipe has no input "szie"; did you mean`: pipe{Steps: []step{{Inline: pipe{Steps: steps(open)}, With: w.record("szie", "1")}}},
		"steps.0.with.count: string does not fit int":               pipe{Steps: []step{{Service: a, With: w.record("count", "'x'")}}},
		`steps.0.with.count: nothing is named "total"`:              pipe{Steps: []step{{Service: a, With: w.record("count", "total")}}},
		`steps.1.with.count: nothing is named "A"`:                  sequencer{Steps: []step{{Service: a}, {Service: a, As: "B", With: w.record("count", "A.total")}}},
		"steps.0.as: the name request":                              pipe{Steps: []step{{Service: a, As: "request"}}},
		"steps.1: two steps are named A":                            sequencer{Steps: steps(a, a)},
		"steps.1: two steps are named x":                            pipe{Steps: []step{{Service: a, As: "x"}, {Service: a, As: "x"}}},
		"steps.1: two steps are named Open":                         pipe{Steps: []step{{Service: a, As: "Open"}, {Service: open}}},
		"name: name is for a composite with one operation":          pipe{Steps: steps(open), Signature: signature{Name: "n"}},
		"output: the output must be a record":                       pipe{Steps: steps(a), Signature: signature{Output: w.cel("total")}},
		"in the operation two: nothing is named":                    pipe{Steps: steps(open), Signature: signature{Output: w.record("s", "size")}},
		"operations.t: expected one operation for each of the 1":    pipe{Steps: steps(open), Operations: []connector.Orchestration{{Name: "t"}}},
		`operations.t.0: Open has no operation "three"`:             pipe{Steps: steps(open), Operations: []connector.Orchestration{{Name: "t", Picks: []string{"three"}}}},
		"operations.one: there already is":                          pipe{Steps: steps(open), Operations: []connector.Orchestration{{Name: "one", Picks: []string{"two"}}}},
	} {
		w.refuses(def, want)
	}
}

func TestOpenSteps(t *testing.T) {
	w := &world{TB: t}
	log := w.recovering("Log", `log() = {}`)
	bank := w.leaf("Bank", `withdraw(amount:int) left:int = {"left":1}`, `deposit(amount:int) sum:int = {"sum":2}`, `close() = {}`)
	w.offers(w.build("None", pipe{Steps: []step{{Service: bank, Operation: "close"}, {Service: log}}}), "log()")

	one := w.build("One", pipe{Steps: []step{{Service: log}, {Service: bank, With: w.record("amount", "5")}}})
	w.offers(one, "withdraw() left:int", "deposit() sum:int", "close()")
	w.answers(one, "deposit", `{}`, `{"sum":2}`, `Log.log{}`, `Bank.deposit{"amount":5}`)
	w.answers(one, "close", `{}`, `{}`, `Log.log{}`, `Bank.close{}`)

	several := w.build("Several", pipe{Steps: steps(bank, log, bank),
		Operations: []connector.Orchestration{{Name: "transfer", Picks: []string{"withdraw", "deposit"}}}})
	w.offers(several, "transfer(amount:int) sum:int")
	w.answers(several, "transfer", `{"amount":3}`, `{"sum":2}`, `Bank.withdraw{"amount":3}`, `Log.log{}`, `Bank.deposit{"amount":3}`)
}

// The 2^64 orchestrations could never be enumerated.
func TestProductIsNeverEnumerated(t *testing.T) {
	w := &world{TB: t}
	var def pipe
	var names string
	var calls []string
	for range 64 {
		def.Steps = append(def.Steps, step{Service: w.leaf("A", `x() = {}`, `y() = {}`)})
		names, calls = names+" y", append(calls, "A.y{}")
	}
	c := w.build("C", def)
	w.offers(c)
	w.answers(c, "invoke", lists(names, "", ""), `{"result":[]}`, calls...)
}

func TestHandlingReachesSteps(t *testing.T) {
	w := &world{TB: t}
	r := w.recovering("R", `op() = {}`)
	c := w.build("C", pipe{Steps: []step{
		{Service: w.leaf("A", `a() timeout:int = {"timeout":1}`)},
		{Service: r},
		{Service: r, Operation: "op_O"},
		{Service: r, Operation: "op_RT", With: w.record("num_of_retries", "4")},
	}})
	w.offers(c, "op()")
	w.answers(c, "op", `{}`, `{}`, `A.a{}`, `R.op{}`, `R.op_O{}`, `R.op_RT{} x4`)
	w.answers(c, "op_O", `{}`, `{}`, `A.a_O{}`, `R.op_O{}`, `R.op_O{}`, `R.op_O{}`)
	w.answers(c, "op_RT", `{"timeout":500,"num_of_retries":2}`, `{}`, `A.a_RT{} 500ms x2`, `R.op_RT{} 500ms x2`, `R.op_O{}`, `R.op_RT{} 500ms x4`)
}

func TestSequencerUsesCallerInputAlone(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", sequencer{Steps: []step{
		{Service: w.leaf("A", `a(x) x = {"x":"A"}`)},
		{Service: w.leaf("B", `b(x y) n:int = {"n":1}`), As: "second"},
	}})
	w.offers(c, "b(x y) A:{x} second:{n:int}")
	w.answers(c, "b", `{"x":"1","y":"2"}`, `{"A":{"x":"A"},"second":{"n":1}}`, `A.a{"x":"1"}`, `B.b{"x":"1","y":"2"}`)
}

func TestNestedCompositeBindsLikeLeaf(t *testing.T) {
	w := &world{TB: t}
	inner := w.build("Inner", pipe{Steps: steps(w.leaf("B", `b(x y z) hidden = {"hidden":"B"}`), w.leaf("D", `d(hidden) r = {"r":"D"}`))})
	c := w.build("C", pipe{Steps: []step{
		{Service: w.leaf("A", `a() x hidden = {"x":"A","hidden":"A"}`)},
		{Service: inner, With: w.record("y", "'with'")},
		{Service: w.leaf("E", `e(r hidden) = {}`)},
	}})
	calls := []string{`A.a{}`, `B.b{"x":"A","y":"with","z":"me"}`, `D.d{"hidden":"B"}`, `E.e{"r":"D","hidden":"A"}`}
	w.offers(c, "e(z)")
	w.answers(c, "e", `{"z":"me"}`, `{}`, calls...)
	w.answers(c, "invoke", lists("a b d e", "me", ""), `{"result":[]}`, calls...)
}

func TestInlineDefinitionSeesStepScope(t *testing.T) {
	w := &world{TB: t}
	inner := pipe{Steps: []step{{Service: w.leaf("B", `b(text) r = {"r":"B"}`), With: w.record("text", "A.x + x + request.id")}}}
	c := w.build("C", pipe{
		Steps:     []step{{Service: w.leaf("A", `a(id) x = {"x":"A"}`)}, {Inline: sequencer{Steps: []step{{Inline: inner, As: "deep"}}}, As: "in"}},
		Signature: signature{Output: w.record("r", "in.deep.r")},
	})
	w.answers(c, "b", `{"id":"1"}`, `{"r":"B"}`, `A.a{"id":"1"}`, `B.b{"text":"AA1"}`)
	w.answers(c, "invoke", lists("a b", "1", ""), `{"result":["B"]}`, `A.a{"id":"1"}`, `B.b{"text":"AA1"}`)
	w.refuses(inner, `nothing is named "A"`)
}

func TestPartial(t *testing.T) {
	w := &world{TB: t}
	read, write, down := w.leaf("R", `get() = {}`), w.leaf("W", `put() = {}`), w.leaf("D", `getlast() = down`)
	w.fails(w.build("C", pipe{Steps: steps(read, down, write)}), "put", `{}`, "Unavailability (not-executed)", `R.get{}`, `D.getlast{}`)
	nested := w.build("N", pipe{Steps: steps(write, read)})
	c := w.build("C", sequencer{Steps: steps(nested, down)})
	calls := []string{`W.put{}`, `R.get{}`, `D.getlast{}`}
	w.fails(c, "getlast", `{}`, "Unavailability (partial)", calls...)
	w.fails(c, "invoke", lists("put get getlast", "", ""), "Unavailability (partial)", calls...)

	guarded, err := guard.New("G", w.build("C", pipe{Steps: steps(write, down)}), service.Policy{Backoff: service.Backoff{Off: true}})
	if err != nil {
		t.Fatal(err)
	}
	w.fails(guarded, "getlast_RT", `{}`, "(partial)", `W.put_RT{}`, `D.getlast_RT{}`)
}

func TestExpressionFaultNamesStepAndPath(t *testing.T) {
	w := &world{TB: t}
	a, b := step{Service: w.leaf("A", `get() zero:int = {"zero":0}`)}, w.leaf("B", `get(lines:[{n:int}]) = {}`)
	one, broken := w.record("n", "1"), w.record("n", "1 / zero")
	with := func(lines ...connector.Expression) connector.Record {
		return connector.Record{{Name: "lines", Value: connector.List(lines)}}
	}
	for want, def := range map[string]pipe{
		"step it: with.lines.1.n: division by zero": {Steps: []step{a, {Service: b, As: "it", With: with(one, broken)}}},
		"step B: with.lines: [0].n: ":               {Steps: []step{a, {Service: b, With: with(w.record("n", "zero + 3000000000"))}}},
		"step B: when: division by zero":            {Steps: []step{a, {Service: b, With: with(one), When: w.cel("1 / zero > 0")}}},
		"output.n: division by zero":                {Steps: []step{a}, Signature: signature{Output: broken}},
	} {
		w.fails(w.build("C", def), "get", `{}`, "receiver's Expression: C.get: Fault (failed): "+want, `A.get{}`)
	}
}

// echo costs nothing, so that a benchmark shows the pipe alone.
type echo struct{ *leaf }

func (echo) Call(_ context.Context, call service.Call) (*service.Message, error) {
	return call.Input, nil
}

func BenchmarkPipe(b *testing.B) {
	for _, n := range []int{10, 100} {
		b.Run(fmt.Sprint(n, "steps"), func(b *testing.B) {
			w := &world{TB: b}
			var def pipe
			for i := range n {
				def.Steps = append(def.Steps, step{Service: echo{w.leaf(fmt.Sprint("S", i), `get(n:int) n:int`)}})
			}
			c := w.build("C", def)
			call := service.Call{Operation: "get", Input: service.NewMessage(schema.RecordValue(schema.Member{Name: "n", Value: schema.IntValue(1)}))}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.Call(b.Context(), call); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
