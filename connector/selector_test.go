package connector_test

import (
	"testing"

	"github.com/sluice/sluice/connector"
)

func TestSelectorByBareName(t *testing.T) {
	w := &world{TB: t}
	def := selector{By: w.cel("branch"), Cases: cases(w.leaf("A", `get(x) = {}`), w.leaf("B", `get(x) = {}`))}
	c := w.build("C", def)
	w.offers(c, "get(branch x)")
	w.answers(c, "get", `{"branch":"2","x":"v"}`, `{}`, `B.get{"x":"v"}`)
	w.fails(c, "get", `{"branch":"3","x":"v"}`, `sender's NoCase...C has no case for "3"`)

	def.Default = &step{Service: w.leaf("Other", `get(branch) = {}`)}
	c = w.build("C", def)
	w.answers(c, "get", `{"branch":"1","x":"v"}`, `{}`, `A.get{"x":"v"}`)
	w.answers(c, "get", `{"branch":"3"}`, `{}`, `Other.get{"branch":"3"}`)
}

func TestSelectorByExpression(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", selector{By: w.cel("100 / amount < 1"), Cases: []connector.Case{
		{Value: "true", Step: step{Service: w.leaf("Large", `pay(amount:decimal) = {}`)}},
		{Value: "false", Step: step{Service: w.leaf("Small", `pay(amount:decimal) = {}`)}},
	}})
	w.offers(c, "pay(amount:decimal)")
	w.answers(c, "pay", `{"amount":100.01}`, `{}`, `Large.pay{"amount":100.01}`)
	w.answers(c, "pay", `{"amount":100}`, `{}`, `Small.pay{"amount":100}`)
	w.fails(c, "pay", `{"amount":0}`, "receiver's Expression...by: division by zero")
}

func TestSelectorWithoutBy(t *testing.T) {
	w := &world{TB: t}
	s := w.build("S", selector{Cases: cases(w.leaf("A", `get() = {}`), w.leaf("B", `get() = {}`))})
	w.offers(s, "get(condition)")
	w.answers(s, "get", `{"condition":"1"}`, `{}`, `A.get{}`)

	single := w.leaf("P", `p() branch:int = {"branch":2}`)
	for _, second := range []step{{Service: s}, {Inline: pipe{Steps: steps(s)}}} {
		c := w.build("C", pipe{Steps: []step{{Service: single}, second}})
		w.offers(c, "get()")
		w.answers(c, "get", `{"condition":"1"}`, `{}`, `P.p{}`, `B.get{}`)
		w.answers(c, "invoke", lists("p get", "", ""), `{"result":[]}`, `P.p{}`, `B.get{}`)
	}

	c := w.build("C", pipe{Steps: steps(w.leaf("P", `p() x y = {"x":"2","y":"2"}`), s)})
	w.offers(c, "get(condition)")
	w.answers(c, "get", `{"condition":"1"}`, `{}`, `P.p{}`, `A.get{}`)
}

func TestSelectorMergesOperations(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", selector{Cases: cases(
		w.leaf("A", `get(id a) n:int x = {"n":1,"x":"A"}`, `put(id) = {}`),
		w.leaf("B", `get(id b:int) n:decimal y = {"n":1.5,"y":"B"}`, `drop() = {}`))})
	w.offers(c, "get(condition id a? b:int?) n:decimal x? y?", "put(condition id)", "drop(condition)")
	w.answers(c, "get", `{"condition":"1","id":"i","a":"a","b":1}`, `{"n":1,"x":"A"}`, `A.get{"id":"i","a":"a"}`)
	w.answers(c, "get", `{"condition":"2","id":"i","b":1}`, `{"n":1.5,"y":"B"}`, `B.get{"id":"i","b":1}`)
	w.fails(c, "get", `{"condition":"2","id":"i"}`, "sender's Input...b: a value is required, for the step B")
	w.fails(c, "put", `{"condition":"2","id":"i"}`, `sender's NoCase...the case for "2": B has no operation put`)
}

func TestSelectorSignature(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", selector{
		Cases:     cases(w.leaf("A", `a() n:int = {"n":1}`), w.leaf("B", `b() n:int = {"n":2}`)),
		Signature: signature{Name: "pick", Input: fields("factor:int"), Output: w.record("n", "n * factor", "from", "condition")},
	})
	w.offers(c, "pick(factor:int condition) n:long from")
	w.answers(c, "pick", `{"factor":3,"condition":"2"}`, `{"n":6,"from":"2"}`, `B.b{}`)
	w.answers(c, "invoke", lists("b", "3", "2"), `{"result":["6","2"]}`, `B.b{}`)
}

func TestNumericCasesMatchBySize(t *testing.T) {
	for _, typ := range []string{"decimal", "double"} {
		w := &world{TB: t}
		c := w.build("C", selector{By: w.cel("n"), Signature: signature{Input: fields("n:" + typ)}, Cases: []connector.Case{
			{Value: "1.50", Step: step{Service: w.leaf("A", `get() = {}`)}},
			{Value: "10", Step: step{Service: w.leaf("B", `get() = {}`)}},
			{Value: "0", Step: step{Service: w.leaf("Z", `get() = {}`)}},
		}})
		for n, want := range map[string]string{"1.5": "A", "15e-1": "A", "10.00": "B", "1E1": "B", "0.0": "Z", "-0.0": "Z"} {
			w.answers(c, "get", `{"n":`+n+`}`, `{}`, want+".get{}")
		}
		w.fails(c, "get", `{"n":1}`, `sender's NoCase...no case for "1"`)
	}
}

func TestWrongSelectors(t *testing.T) {
	w := &world{TB: t}
	a := w.leaf("A", `get() r:int = {}`)
	number := func(values ...string) selector {
		def := selector{By: w.cel("n"), Signature: signature{Input: fields("n:decimal")}}
		for _, v := range values {
			def.Cases = append(def.Cases, connector.Case{Value: v, Step: step{Service: a}})
		}
		return def
	}
	for want, def := range map[string]selector{
		"cases: a selector needs at least one case": {},
		"cases.1.0: the case 1 has the same value":  number("1", "1.0"),
		"cases.one: ":                                   number("one"),
		"by: by must yield one simple value":            {By: w.cel("[1]"), Cases: cases(a)},
		"cases.2: the cases' results differ in type: r": {Cases: cases(a, w.leaf("B", `get() r:{x} = {}`))},
		"default.when: a case is picked by its value":   {Cases: cases(a), Default: &step{Service: a, When: w.cel("true")}},
	} {
		w.refuses(def, want)
	}
}
