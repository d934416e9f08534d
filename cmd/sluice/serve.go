package main

import (
	"fmt"
	"log/slog"
	"net"

	"github.com/sluice/sluice/gateway"
)

type serveCommand struct{}

func (serveCommand) Run(in *invocation) error {
	logger := slog.New(slog.NewJSONHandler(in.stderr, nil))
	g, err := in.load(gateway.Options{Logger: logger})
	if err != nil {
		return err
	}
	defer g.Close()
	if len(g.Paths()) == 0 {
		return fmt.Errorf("%s: there is nothing to serve; list services under expose, as in  expose: [NAME]", in.config)
	}
	listener, err := net.Listen("tcp", g.Listen())
	if err != nil {
		return fmt.Errorf("%w; set another address with  listen: HOST:PORT  in %s", err, in.config)
	}
	for _, warning := range g.Warnings() {
		logger.Warn(warning)
	}
	logger.Info("listening", "url", "http://"+listener.Addr().String(), "services", g.Paths())
	if err := g.Serve(in.ctx, listener); err != nil {
		return err
	}
	logger.Info("stopped")
	return nil
}

type checkCommand struct{}

func (checkCommand) Run(in *invocation) error {
	g, err := in.load(gateway.Options{})
	if err != nil {
		return err
	}
	for _, warning := range g.Warnings() {
		fmt.Fprintln(in.stderr, warning)
	}
	if len(g.Paths()) == 0 {
		fmt.Fprintf(in.stderr, "%s: warning: expose lists no service, so there is nothing to serve\n", in.config)
	}
	fmt.Fprintf(in.stdout, "%s: ok\n", in.config)
	return nil
}
