package facade_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sluice/sluice/facade"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// branch is a leaf that is either up or down.
type branch struct {
	service.Description
	up bool
}

func (b *branch) Describe() *service.Description { return &b.Description }

func (b *branch) Call(context.Context, service.Call) (*service.Message, error) {
	if !b.up {
		fmt.Println(b.Name, "is down")
		return nil, &service.Exception{Kind: service.Unavailability, Outcome: service.NotExecuted}
	}
	fmt.Println(b.Name, "answers")
	return nil, nil
}

func Example() {
	operations := []*service.Operation{{Name: "withdraw", Input: schema.NewRecord()}}
	primary := &branch{service.Description{Name: "BB4", Operations: operations}, false}
	backup := &branch{service.Description{Name: "BB4backup", Operations: operations}, true}

	f, err := facade.New("RBB4", []service.Service{primary, backup}, service.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := f.Call(context.Background(), service.Call{Operation: "withdraw"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// BB4 is down
	// BB4backup answers
}
