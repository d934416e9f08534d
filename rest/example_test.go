package rest_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/sluice/sluice/rest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%q]", r.URL.Path) }))
	defer server.Close()
	text := schema.Builtin("string")
	leaf, err := rest.New("Files", rest.Options{URL: server.URL, Operations: []rest.Operation{{Name: "list", Path: "/folders/{id}",
		Input: schema.NewRecord(schema.Field{Name: "id", Type: text}), Output: &schema.Type{Kind: schema.List, Item: &schema.Field{Type: text}}}}})
	if err != nil {
		log.Fatal(err)
	}
	defer leaf.Close()
	input := schema.RecordValue(schema.Member{Name: "id", Value: schema.StringValue("7")})
	out, err := leaf.Call(context.Background(), service.Call{Operation: "list", Input: service.NewMessage(input)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Value())
	// Output: {"result":["/folders/7"]} <nil>
}
