package guard_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/sluice/sluice/guard"
	"github.com/sluice/sluice/rest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// A 503 says that the operation did not run, so a guard may repeat even a POST.
func Example() {
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer busy.Close()
	till, err := rest.New("Till", rest.Options{URL: busy.URL,
		Operations: []rest.Operation{{Name: "pay", Method: "POST", Path: "/pay", Input: schema.NewRecord()}}})
	if err != nil {
		log.Fatal(err)
	}
	defer till.Close()

	guarded, err := guard.New("SafeTill", till, service.Policy{Retry: service.Setting[int]{Default: new(1)}})
	if err != nil {
		log.Fatal(err)
	}
	_, err = guarded.Call(context.Background(), service.Call{Operation: "pay"})
	e := err.(*service.Exception)
	fmt.Println(e.Kind, e.Outcome, "after", e.Attempts, "attempts:", e.Stopped)
	// Output: Unavailability not-executed after 2 attempts: no retries are left
}
