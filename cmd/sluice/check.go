package main

import (
	"fmt"

	"github.com/sluice/sluice/gateway"
)

type checkCommand struct{}

func (checkCommand) Run(in *invocation) error {
	g, err := in.load(gateway.Options{})
	if err != nil {
		return err
	}
	defer g.Close()
	for _, warning := range g.Warnings() {
		fmt.Fprintln(in.stderr, warning)
	}
	if len(g.Paths()) == 0 {
		fmt.Fprintf(in.stderr, "%s: warning: expose lists no service, so there is nothing to serve\n", in.config)
	}
	fmt.Fprintf(in.stdout, "%s: ok\n", in.config)
	return nil
}
