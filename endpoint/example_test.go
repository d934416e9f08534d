package endpoint_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/sluice/sluice/endpoint"
	"github.com/sluice/sluice/rest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

func Example() {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		fmt.Fprintf(w, "%q", user+" of "+r.Header.Get("X-Tenant"))
	}))
	defer server.Close()
	leaf, err := rest.New("Who", rest.Options{
		URL:        server.URL,
		Operations: []rest.Operation{{Name: "me", Output: schema.Builtin("string")}},
		Endpoint: endpoint.Options{
			Headers: map[string]string{"X-Tenant": "north"},
			Basic:   &endpoint.Basic{Username: "desk", Password: "s3cret"},
			TLS:     server.Client().Transport.(*http.Transport).TLSClientConfig,
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer leaf.Close()
	out, err := leaf.Call(context.Background(), service.Call{Operation: "me"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Value())
	// Output: {"result":"desk of north"} <nil>
}
