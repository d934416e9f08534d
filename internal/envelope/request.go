package envelope

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/contract"
	"github.com/sluice/sluice/internal/xmlscan"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// Request turns a request for a published operation into a call of its base operation. The body of op_O
// or op_RT becomes that of op by cutting and renaming, with no decoding.
func (e *Envelope) Request(o *contract.Offered) (service.Call, error) {
	call := service.Call{Operation: o.Operation.Name}
	if o.Spelling != o.Base {
		wrapper := e.First.Tag()
		handling, err := e.takeHandling(o, &wrapper)
		if err != nil {
			return call, err
		}
		call.Handling = o.Call(handling).Handling
		if !o.Wraps {
			wrapper.Name = o.Base.In.Wrapper
			e = e.replaceFirst(wrapper.Element())
		} else if e, err = e.unwrapped(wrapper); err != nil {
			return call, err
		}
	}
	call.Input = service.NewEncodedMessage(&Message{Envelope: e, Shape: o.Base.In, request: true})
	return call, nil
}

// takeHandling cuts op_RT's own two inputs out of the wrapper, and returns them as a record.
func (e *Envelope) takeHandling(o *contract.Offered, wrapper *xmlscan.Tag) (schema.Value, error) {
	if o.Mode != service.Requested {
		return schema.RecordValue(), nil
	}
	var members []schema.Member
	var kept strings.Builder
	inner, from := wrapper.Inner, 0
	start := strings.LastIndexByte(e.First.Raw, '<') - len(inner)
	for s := e.First.Open(); s.Child(); {
		name, at := s.Name.Local, s.From-start
		if name != o.Timeout && name != o.Retries {
			s.Skip()
			continue
		} else if len(members) == 2 {
			return schema.Value{}, fmt.Errorf("%s appears twice", name)
		}
		element := s.Capture()
		v, err := schema.Builtin("int").DecodeXML(e.source(element, o.Base.In.Use))
		if err == nil && v.Kind() != schema.Null {
			v, err = schema.Builtin("int").Check(v)
		}
		if err != nil {
			return v, fmt.Errorf("%s: %w", name, err)
		}
		members = append(members, schema.Member{Name: name, Value: v})
		kept.WriteString(inner[from:at])
		from = at + len(element.Raw)
	}
	if from > 0 {
		wrapper.Inner = kept.String() + inner[from:]
	}
	return schema.RecordValue(members...), nil
}

// unwrapped returns the envelope with the wrapper's children in its place.
func (e *Envelope) unwrapped(wrapper xmlscan.Tag) (*Envelope, error) {
	var children []xmlscan.Element
	for s := wrapper.Element().Open(); s.Child(); {
		if len(children) == maxParts {
			return nil, fmt.Errorf("the message has more than %d parts", maxParts)
		}
		children = append(children, s.Capture().Tag().Element())
	}
	unwrapped := e.replaceFirst(children...)
	unwrapped.firstInside = xml.Name{}
	return unwrapped, nil
}
