package soap_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/sluice/sluice/internal/testkit"
	"github.com/sluice/sluice/service"
	"github.com/sluice/sluice/soap"
	"github.com/sluice/sluice/wsdlx"
)

func Example() {
	contract := httptest.NewServer(testkit.Answer(200, "text/xml", testkit.WSDL(
		`<xs:element name="now"><xs:complexType/></xs:element><xs:element name="nowResponse" type="xs:time"/>`, "now")))
	defer contract.Close()
	endpoint := httptest.NewServer(testkit.AnswerSOAP(`<nowResponse xmlns="urn:t">12:00:00</nowResponse>`))
	defer endpoint.Close()

	ctx := context.Background()
	document, err := wsdlx.Read(ctx, contract.URL, wsdlx.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	clock, err := soap.New("Clock", soap.Options{WSDL: document, URL: endpoint.URL})
	if err != nil {
		log.Fatal(err)
	}
	defer clock.Close()
	out, err := clock.Call(ctx, service.Call{Operation: "now"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Value())
	// Output: {"nowResponse":"12:00:00"} <nil>
}
