package connector

import (
	"errors"

	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// output is a connector's result, computed from its environment.
type output struct {
	owner   string
	program Program
}

func compileOutput(owner string, e Expression, sc *scope) (*output, error) {
	p, err := e.Compile(sc, nil)
	if err == nil && (p.Field.Type.Kind != schema.Record || p.Field.Repeated) {
		err = errors.New("the output must be a record; give it a name, as in {result: ...}")
	}
	return &output{owner, p}, locate.Under(err, "output")
}

func (o *output) message(env *Env) (*service.Message, *service.Exception) {
	v, err := o.program.Eval(env)
	if err != nil {
		return nil, expressionFault(o.owner, "", locate.Under(err, "output"))
	}
	if v.Kind() != schema.Record {
		v = schema.RecordValue()
	}
	return service.NewMessage(o.program.Field.Type.Adapt(v)), nil
}
