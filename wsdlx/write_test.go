package wsdlx_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
	"github.com/sluice/sluice/wsdlx"
)

func TestFaultsOfOneNameGetMessagesThatJavaTellsApart(t *testing.T) {
	op := &service.Operation{Name: "pay", Input: schema.NewRecord(), Output: schema.NewRecord()}
	for _, space := range []string{"urn:a", "urn:b"} {
		op.Faults = append(op.Faults, schema.Field{Name: "Refused", XML: xml.Name{Space: space, Local: "Refused"}, Type: schema.NewRecord()})
	}
	written := string(wsdlx.Write(&service.Description{Name: "Till", Operations: []*service.Operation{op}}, wsdlx.WriteOptions{}))
	for _, name := range []string{"RefusedMessage", "RefusedMessage2"} {
		if !strings.Contains(written, `<wsdl:message name="`+name+`">`) {
			t.Errorf("no message %s in\n%s", name, written)
		}
	}
}
