package connector_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sluice/sluice/service"
)

// lists returns invoke's input, each list given as words. A lone _ is the empty text.
func lists(operation, param, condition string) string {
	input := map[string][]string{}
	for name, words := range map[string]string{"operation": operation, "param": param, "condition": condition} {
		for word := range strings.FieldsSeq(words) {
			input[name] = append(input[name], strings.TrimPrefix(word, "_"))
		}
	}
	text, _ := json.Marshal(input)
	return string(text)
}

// bank has the shape of the paper's: a pipe into a selector of pipes into selectors.
func (w *world) bank() service.Service {
	branch := func(name string) service.Service {
		return w.recovering(name, `balance(account) balance:decimal = {"balance":100}`, `withdraw(account amount:decimal) balance:decimal = {"balance":79.50}`)
	}
	bank := func(name, first, second string) service.Service {
		return w.build("Via"+name, pipe{Steps: steps(w.recovering(name, `getbranch(account) branch:int = {"branch":2}`),
			w.build("In"+name, selector{By: w.cel("branch"), Cases: cases(branch(first), branch(second))}))})
	}
	return w.build("C6", pipe{Steps: steps(w.recovering("ATM", `getbank(card pin:int) bank:int account = {"bank":2,"account":"a7"}`),
		w.build("C5", selector{By: w.cel("bank"), Cases: cases(bank("B1", "BB1", "BB2"), bank("B2", "BB3", "BB4"))}))})
}

func TestInvokeBank(t *testing.T) {
	w := &world{TB: t}
	c := w.bank()
	w.offers(c, "balance(card pin:int) balance:decimal", "withdraw(card pin:int amount:decimal) balance:decimal")
	w.answers(c, "invoke", lists("getbank_RT getbranch_RT withdraw_O", "c 1234 500 2 700 3 20.50", ""), `{"result":["79.50"]}`,
		`ATM.getbank_RT{"card":"c","pin":1234} 500ms x2`, `B2.getbranch_RT{"account":"a7"} 700ms x3`, `BB4.withdraw_O{"account":"a7","amount":20.50}`)
	w.answers(c, "invoke", lists("getbank getbranch_RT balance", "c 1234 _ 1", ""), `{"result":["100"]}`,
		`ATM.getbank{"card":"c","pin":1234}`, `B2.getbranch_RT{"account":"a7"} x1`, `BB4.balance{"account":"a7"}`)
}

func TestWrongListsCallNothing(t *testing.T) {
	w := &world{TB: t}
	c := w.bank()
	for want, input := range map[string]string{
		"the list operation has 0 items, and ends before the step ATM":  `{}`,
		`has no operation "withdrw"; did you mean "withdraw"`:           lists("getbank getbranch withdrw", "c 1 5", ""),
		"the list operation has 2 items, and ends before":               lists("getbank getbranch", "c 1", ""),
		"the list operation has 4 items, but the orchestration takes 3": lists("getbank getbranch balance balance", "c 1", ""),
		"the list param has 2 items, and ends before the input amount":  lists("getbank getbranch withdraw", "c 1", ""),
		"the list param has 3 items, but the orchestration takes 2":     lists("getbank getbranch balance", "c 1 a9", ""),
		"the list condition has 1 items, but the orchestration takes 0": lists("getbank getbranch balance", "c 1", "1"),
		`param 3, for BB1.withdraw: amount: ...much`:                    lists("getbank getbranch withdraw", "c 1 much", ""),
		`param 3, for B1.getbranch: timeout: ...soon`:                   lists("getbank getbranch_RT balance", "c 1 soon 1", ""),
	} {
		w.fails(c, "invoke", input, "sender's Invoke: C6.invoke..."+want)
	}
}

func TestInvokeConditions(t *testing.T) {
	w := &world{TB: t}
	inner := selector{By: w.cel("kind"), Cases: cases(w.leaf("A", `a(x) = {}`), w.leaf("B", `b() = {}`))}
	outer := w.build("Outer", selector{Cases: cases(w.build("Inner", inner)), Default: &step{Service: w.leaf("D", `d() = {}`)}})
	w.answers(outer, "invoke", lists("b", "", "1 2"), `{"result":[]}`, `B.b{}`)
	w.answers(outer, "invoke", lists("d", "", "other"), `{"result":[]}`, `D.d{}`)

	c := w.build("C", pipe{Steps: []step{{Inline: inner}, {Inline: inner}}})
	w.answers(c, "invoke", lists("a b", "v", "1 2"), `{"result":[]}`, `A.a{"x":"v"}`, `B.b{}`)
	w.fails(c, "invoke", lists("a b", "v", "1"), "sender's Invoke...the list condition has 1 items")
	w.fails(c, "invoke", lists("a b", "v", "1 3"), `sender's Invoke...no case for "3"`)
	w.fails(c, "invoke", lists("a a", "v v", "1 2"), `sender's Invoke...B has no operation "a"`)
}

func TestInvokePinnedStep(t *testing.T) {
	for _, c := range []struct{ pin, name, param, called string }{
		{"get", "get", "", "R.get{}"},
		{"get", "get_RT", "500 1", "R.get_RT{} 500ms x1"},
		{"get", "put", "", ""},
		{"get_O", "get_O", "", "R.get_O{}"},
		{"get_O", "get", "", "R.get_O{}"},
		{"get_O", "get_RT", "500 1", ""},
		{"get_RT", "get_RT", "500 1", "R.get_RT{} 500ms x1"},
	} {
		w := &world{TB: t}
		s := w.build("C", pipe{Steps: []step{{Service: w.recovering("R", `get() = {}`, `put() = {}`), Operation: c.pin}}})
		if c.called == "" {
			w.fails(s, "invoke", lists(c.name, c.param, ""), "sender's Invoke...the step R is pinned to "+c.pin)
		} else {
			w.answers(s, "invoke", lists(c.name, c.param, ""), `{"result":[]}`, c.called)
		}
	}
}

func TestInvokeStructuredValues(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", pipe{Steps: steps(w.leaf("A", `a(p:{x:int} tags:[string] n:int?) q:{y:decimal} none? ns:[int] = {"ns":[1],"q":{"y":0.10}}`))})
	w.answers(c, "invoke", lists("a", `{"x":1} ["t"] _`, ""), `{"result":["{\"y\":0.10}","","[1]"]}`, `A.a{"p":{"x":1},"tags":["t"]}`)
	w.fails(c, "invoke", lists("a", `{"z":1} ["t"] _`, ""), "sender's Invoke...param 1, for A.a: p.z: no such field")
	w.fails(c, "invoke", lists("a", `{"x":1} [ _`, ""), "sender's Invoke...param 2, for A.a: tags")
}

func TestInvokeCasesOfDifferentAmounts(t *testing.T) {
	w := &world{TB: t}
	short, long := w.leaf("Short", `op(a) = {}`), w.leaf("Long", `op(a b) = {}`)
	first, last := w.leaf("First", `get() k:int j:int = {"k":2,"j":2}`), w.leaf("Last", `end(z) = {}`)
	by := func(name string, services ...service.Service) service.Service {
		return w.build("By"+name, selector{By: w.cel(name), Cases: cases(services...)})
	}
	for _, choice := range []service.Service{by("k", short, long), by("k", long, by("j", short, long)), by("k", by("j", long, short), by("j", short, long))} {
		c := w.build("C", pipe{Steps: steps(first, choice, last)})
		w.answers(c, "invoke", lists("get op end", "1 2 3", ""), `{"result":[]}`, `First.get{}`, `Long.op{"a":"1","b":"2"}`, `Last.end{"z":"3"}`)
		w.fails(c, "invoke", lists("get op end", "1 2", ""), `sender's Invoke...the case for "2": it takes another number`, `First.get{}`)
		w.fails(c, "invoke", lists("get op end", "1 2 3 4", ""), "sender's Invoke...the list param has 4 items")
	}
}

func TestInvokeParamsAreVisibleToExpressions(t *testing.T) {
	w := &world{TB: t}
	inner := w.build("Inner", pipe{Steps: steps(w.leaf("A", `a(card) = {}`))})
	c := w.build("C", pipe{Steps: steps(inner), Signature: signature{Output: w.record("card", "request.card")}})
	w.answers(c, "invoke", lists("a", "c1", ""), `{"result":["c1"]}`, `A.a{"card":"c1"}`)

	swapped := w.build("Swapped", selector{By: w.cel("k"), Signature: signature{Output: w.record("x", "x")},
		Cases: cases(w.leaf("A", `op(x y) = {}`), w.leaf("B", `op(y x) = {}`))})
	c = w.build("C", pipe{Steps: steps(w.leaf("K", `get() k = {"k":"2"}`), swapped)})
	w.answers(c, "invoke", lists("get op", "Y X", ""), `{"result":["X"]}`, `K.get{}`, `B.op{"y":"Y","x":"X"}`)
}

func TestInvokeYieldsItsName(t *testing.T) {
	w := &world{TB: t}
	c := w.build("C", pipe{Steps: steps(w.leaf("A", `invoke(x) = {}`))})
	w.answers(c, "invoke", `{"x":"1"}`, `{}`, `A.invoke{"x":"1"}`)
	w.answers(c, "invoke_", lists("invoke", "1", ""), `{"result":[]}`, `A.invoke{"x":"1"}`)
}
