package testkit

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// WSDL returns a document/literal WSDL in the namespace urn:t (prefix t), with a port for each SOAP
// version, named Soap11 and Soap12. schema is the content of its schema, whose prefix is xs and whose
// elements are qualified. Each operation op uses the elements op and opResponse and the action urn:op.
func WSDL(schema string, operations ...string) string {
	each := func(format string) (all string) {
		for _, op := range operations {
			all += strings.ReplaceAll(format, "OP", op)
		}
		return all
	}
	var bindings, ports string
	for _, v := range []string{"11", "12"} {
		bindings += strings.ReplaceAll(`<binding name="SoapVV" type="t:T"><sVV:binding transport="http://schemas.xmlsoap.org/soap/http"/>`+
			each(`<operation name="OP"><sVV:operation soapAction="urn:OP"/><input><sVV:body use="literal"/></input><output><sVV:body use="literal"/></output></operation>`)+
			`</binding>`, "VV", v)
		ports += fmt.Sprintf(`<port name="Soap%s" binding="t:Soap%[1]s"><s%[1]s:address location="http://127.0.0.1:1/"/></port>`, v)
	}
	return `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s11="http://schemas.xmlsoap.org/wsdl/soap/"
  xmlns:s12="http://schemas.xmlsoap.org/wsdl/soap12/" xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:t" targetNamespace="urn:t">
<types><xs:schema targetNamespace="urn:t" elementFormDefault="qualified">` + schema + `</xs:schema></types>` +
		each(`<message name="OP"><part name="p" element="t:OP"/></message><message name="OPResponse"><part name="p" element="t:OPResponse"/></message>`) +
		`<portType name="T">` + each(`<operation name="OP"><input message="t:OP"/><output message="t:OPResponse"/></operation>`) + `</portType>` +
		bindings + `<service name="S">` + ports + `</service></definitions>`
}

// EchoWSDL returns a WSDL whose one operation, echo, takes and returns the type t:T of the schema.
func EchoWSDL(schema string) string {
	return WSDL(schema+`<xs:element name="echo" type="t:T"/><xs:element name="echoResponse" type="t:T"/>`, "echo")
}

// Validate checks XML against a schema file with xmllint. It reports false if xmllint does not accept the schema.
func Validate(t testing.TB, schemaPath string, documents Files) bool {
	t.Helper()
	args := []string{"--nonet", "--noout", "--schema", schemaPath}
	dir := documents.Write(t)
	for name := range documents {
		args = append(args, filepath.Join(dir, name))
	}
	out, err := exec.Command(Program(t, "xmllint"), args...).CombinedOutput()
	if strings.Contains(string(out), "failed to compile") {
		t.Logf("xmllint refuses the schema: %.600s", out)
		return false
	}
	for line := range strings.Lines(string(out)) {
		if err != nil && strings.Contains(line, " error ") {
			t.Errorf("%.400s", strings.TrimPrefix(line, dir))
		}
	}
	if err != nil {
		t.Errorf("xmllint: %v", err)
	}
	return true
}
