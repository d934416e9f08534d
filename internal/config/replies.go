package config

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/sluice/sluice/connector"
	"github.com/sluice/sluice/internal/faults"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// sentence matches plain words, which no expression is made of.
var sentence = regexp.MustCompile(`^[\pL\pN]+[,:]?( [\pL\pN]+[,.:!]?)+$`)

func (b *builder) failure(n *node) connector.Failure {
	f := connector.Failure{Code: n.Get("code").String(), Detail: b.template(n.Get("detail")), Sender: value(n.Get("sender"), parseBool)}
	if reason := n.Get("reason"); sentence.MatchString(reason.String()) {
		f.Reason = connector.Constant(schema.Builtin("string"), schema.StringValue(reason.Text))
	} else {
		f.Reason = b.template(reason)
	}
	return f
}

func (b *builder) rules(list *node) (rules []faults.Rule) {
	for _, n := range list.All() {
		r := faults.Rule{When: b.template(n.Get("when")), Kind: service.ExceptionKind(n.Get("kind").String()),
			Outcome: service.Outcome(n.Get("outcome").String()), Failure: b.failure(n)}
		if r.When == nil {
			r.When = unknown{}
		}
		if isFault := cmp.Or(r.Kind, service.Fault) == service.Fault; r.Outcome == service.Failed && !isFault || r.Outcome == service.NotExecuted && isFault {
			b.report.Error(n.Get("outcome"), errors.New("a Fault's outcome is failed or unknown, and that of the other kinds not-executed or unknown"))
		}
		if cmp.Or(r.Kind, service.Fault) != service.Fault && r.Code != "" {
			b.report.Warn(n.Get("code"), "only a Fault has a code, so neither renewOn nor retryOn can name this one")
		}
		rules = append(rules, r)
	}
	return rules
}
