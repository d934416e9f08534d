package wsdlx_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/testkit"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
	"github.com/sluice/sluice/wsdlx"
)

func Example() {
	amount := schema.NewRecord(schema.Field{Name: "amount", Type: schema.Builtin("decimal")})
	till := &service.Description{Name: "Till", Recovers: true,
		Operations: []*service.Operation{{Name: "pay", Input: amount, Output: amount, Repeat: service.Once}}}
	written := wsdlx.Write(till, wsdlx.WriteOptions{Address: "http://127.0.0.1:8080/Till"})

	document, _ := wsdlx.Read(context.Background(), "http://127.0.0.1:8080/Till?wsdl", wsdlx.ReadOptions{
		Fetch: func(context.Context, string) ([]byte, string, error) { return written, "", nil }})
	port, _ := document.Port("")
	for _, offer := range port.Description.Offers() {
		fmt.Println(offer.Name, offer.Input.FieldNames(), offer.Operation.Repeat == service.Once)
	}
	// Output:
	// pay [amount] true
	// pay_O [amount] true
	// pay_RT [amount timeout num_of_retries] true
}

func TestReadNamesTheCause(t *testing.T) {
	for content, cause := range map[string]string{
		"":                                     "it is not XML",
		"<!DOCTYPE html><html></html>":         "an HTML page",
		"<definitions>\n<a></b></definitions>": "line 2",
		"<!DOCTYPE definitions []><definitions/>": "DTD",
		"<description/>": "WSDL 2.0",
		"<schema/>":      "not <definitions>",
		`<definitions><import location="gone.wsdl"/></definitions>`: "gone.wsdl: no such file",
	} {
		path := filepath.Join(t.TempDir(), "a.wsdl")
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := wsdlx.Read(t.Context(), path, wsdlx.ReadOptions{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want an error with %q", content, err, cause)
		}
	}
}

func TestAnUnreadableOperationSparesTheOthers(t *testing.T) {
	dir := testkit.Files{"a.wsdl": testkit.WSDL(`<xs:import namespace="urn:gone" schemaLocation="gone.xsd"/>
		<xs:complexType name="Deep"><xs:sequence><xs:element name="x" xmlns:g="urn:gone" type="g:X"/></xs:sequence></xs:complexType>
		<xs:element name="good" type="xs:int"/><xs:element name="goodResponse" type="xs:int"/><xs:element name="bad" type="xs:int"/>
		<xs:element name="badResponse"><xs:complexType><xs:sequence><xs:element name="d" type="t:Deep"/></xs:sequence></xs:complexType></xs:element>`, "bad", "good")}.Write(t)
	document, err := wsdlx.Read(t.Context(), filepath.Join(dir, "a.wsdl"), wsdlx.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	port, err := document.Port("")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(port.Description.OperationNames(), port.Unreadable)
	if !strings.HasPrefix(got, "[good] [the operation bad cannot be read: the type X is in a schema that did not load") || !strings.Contains(got, "gone.xsd") {
		t.Errorf("got %s", got)
	}
}
