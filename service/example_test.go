package service_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// greeter is a leaf written in Go.
type greeter struct{ description service.Description }

func (g *greeter) Describe() *service.Description { return &g.description }

func (g *greeter) Call(_ context.Context, call service.Call) (*service.Message, error) {
	in, err := call.Input.Value()
	if err != nil {
		return nil, err
	}
	text := schema.StringValue("Hello, " + in.Get("name").Text())
	return service.NewMessage(schema.RecordValue(schema.Member{Name: "text", Value: text})), nil
}

// Any type with Describe and Call can be guarded, composed and served.
func Example() {
	var s service.Service = &greeter{service.Description{Name: "Greeter", Operations: []*service.Operation{{
		Name:   "greet",
		Input:  schema.NewRecord(schema.Field{Name: "name", Type: schema.Builtin("string")}),
		Output: schema.NewRecord(schema.Field{Name: "text", Type: schema.Builtin("string")}),
		Repeat: service.Idempotent,
	}}}}
	in := schema.RecordValue(schema.Member{Name: "name", Value: schema.StringValue("Ada")})
	out, err := s.Call(context.Background(), service.Call{Operation: "greet", Input: service.NewMessage(in)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Value())
	// Output: {"text":"Hello, Ada"} <nil>
}
