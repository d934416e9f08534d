package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/sluice/sluice/gateway"
)

type serveCommand struct {
	Watch bool `help:"Reload when the config, or a file that it names, changes. SIGHUP always reloads."`
}

// ballast makes the collector run less often, unless the environment tunes it. A gateway holds so little
// that it would otherwise run every few hundred calls. The ballast is never touched, so it is not resident.
func ballast() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 12<<20)
}

func (c serveCommand) Run(in *invocation) error {
	defer runtime.KeepAlive(ballast())
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	logger := slog.New(slog.NewJSONHandler(in.stderr, nil))
	g, err := in.load(gateway.Options{Logger: logger})
	if err != nil {
		return err
	}
	defer g.Close()
	if len(g.Paths()) == 0 {
		return fmt.Errorf("%s: there is nothing to serve; list services under expose, as in  expose: [NAME]", in.config)
	}
	for _, warning := range g.Warnings() {
		logger.Warn(warning)
	}
	if c.Watch {
		go g.Watch(in.ctx)
	}
	go func() {
		for range hangups {
			g.Reload(in.ctx) // it logs its own error
		}
	}()
	ctx, drain := context.WithCancel(context.WithoutCancel(in.ctx))
	defer drain()
	context.AfterFunc(in.ctx, func() {
		logger.Info("stopping", "hint", "calls in flight may finish; a second signal ends the process at once")
		drain()
	})
	if err := g.ListenAndServe(ctx); err != nil {
		return err
	}
	logger.Info("stopped")
	return nil
}
