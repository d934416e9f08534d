package main

import (
	"context"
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
	ctx, drain := context.WithCancel(context.WithoutCancel(in.ctx))
	defer drain()
	context.AfterFunc(in.ctx, func() {
		logger.Info("stopping", "hint", "calls in flight may finish; a second signal ends the process at once")
		drain()
	})
	if err := g.Serve(ctx, listener); err != nil {
		return err
	}
	logger.Info("stopped")
	return nil
}
