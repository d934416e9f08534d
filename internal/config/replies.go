package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/sluice/sluice/connector"
	"github.com/sluice/sluice/internal/faults"
	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/session"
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
		rules = append(rules, r)
	}
	return rules
}

// bareLeaf makes a leaf with the options, before its faults and session, and says where it sends.
type bareLeaf func(service.LeafOptions) (service.Service, string, error)

// leaf builds a leaf with its faults and its session. Both leave it a leaf.
func (b *builder) leaf(name string, body *node, bare bareLeaf) (service.Service, error) {
	for _, key := range []string{"url", "wsdl", "openapi"} {
		for _, match := range secretReference.FindAllStringSubmatch(body.Get(key).String(), -1) {
			if b.secrets.t.Field(match[1]) != nil {
				b.report.Error(body.Get(key), fmt.Errorf("%s is not replaced in %s; send it under auth or headers, or as an input under with", match[0], key))
			}
		}
	}
	options := leafOptions(body)
	s, address, err := bare(options)
	if s == nil || err != nil {
		return nil, err
	}
	b.carryOver(s.Describe(), address, options, body)
	// A login may be an operation that only leaves out.
	whole, n := s, body.Get("session")
	if n != nil && len(options.Only) > 0 {
		options.Only = nil
		if whole, _, err = bare(options); err != nil {
			return nil, err
		}
	}
	rules, err := faults.Compile(b.rules(body.Get("faults")), whole.Describe().Operations)
	if s, whole = rules.Around(s), rules.Around(whole); n != nil && err == nil {
		home, _ := url.Parse(strings.TrimSpace(address))
		s, err = b.session(name, n, s, whole, home)
	}
	if s == nil || err != nil {
		return nil, err
	}
	b.sources[s.Describe()] = body
	b.healthCheck(s, address, body)
	return s, nil
}

// session puts a session around the leaf s. In its login, the leaf's own name means self, which has none.
func (b *builder) session(name string, n *node, s, self service.Service, home *url.URL) (service.Service, error) {
	if n.Get("login") == nil {
		return nil, nil
	}
	b.standIns[name] = self
	step, ok := b.step(n.Get("login"))
	if delete(b.standIns, name); !ok {
		return nil, nil
	}
	login, err := connector.New(name, connector.Pipe{Steps: []connector.Step{step}})
	if err != nil {
		b.fail(n.Get("login"), err)
		return nil, nil
	}
	o := session.Options{Login: login, URL: b.template(n.Get("url")), Home: home, AllowHosts: n.Get("allowHosts").Strings(),
		TTL: value(n.Get("ttl"), parseDuration), RenewOn: n.Get("renewOn").Strings()}
	o.With, _ = b.template(n.Get("with")).(connector.Record)
	o.Headers, _ = b.template(n.Get("headers")).(connector.Record)
	if step.Service == self && len(login.Describe().Operations) == 1 {
		o.Hide = login.Describe().Operations[0].Name
	}
	if o.TTL == 0 && len(o.RenewOn) == 0 {
		b.report.Warn(n, "with neither ttl nor renewOn, the session is never renewed")
	}
	s, err = session.Around(s, o)
	return s, locate.Under(err, "session")
}
