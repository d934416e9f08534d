package session_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/attempt/attempttest"
	"github.com/sluice/sluice/internal/session"
	"github.com/sluice/sluice/service"
)

func start(t *testing.T, ttl time.Duration, logins ...attempttest.Reply) (s service.Service, login, leaf *attempttest.Leaf) {
	t.Helper()
	login, leaf = attempttest.New("Login", service.Idempotent, logins...), attempttest.New("Leaf", service.Once, attempttest.OK)
	s, err := session.Around(leaf, session.Options{Login: login, TTL: ttl})
	if err != nil {
		t.Fatal(err)
	}
	return s, login, leaf
}

func TestALoginHoldsForItsTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, login, _ := start(t, time.Hour, attempttest.OK)
		for _, step := range []struct {
			wait   time.Duration
			logins int
		}{{0, 1}, {time.Hour - time.Second, 1}, {time.Second, 2}, {time.Minute, 2}} {
			time.Sleep(step.wait)
			attempttest.Call(t.Context(), t, s, service.Handling{}, "ok")
			login.Received(t, step.logins)
		}
	})
}

func TestTheLoginOutlivesTheCallerThatBeganIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, login, leaf := start(t, 0, func(ctx context.Context) error {
			time.Sleep(5 * time.Second)
			return ctx.Err()
		})
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go attempttest.Call(impatient, t, s, service.Handling{}, "Timeout not-executed")
		synctest.Wait()
		attempttest.Call(t.Context(), t, s, service.Handling{}, "ok")
		login.Received(t, 1)
		leaf.Received(t, 1)
	})
}

func TestALoginThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, login, leaf := start(t, 0, attempttest.Hang, attempttest.OK)
		attempttest.Call(t.Context(), t, s, service.Handling{}, "Timeout not-executed")
		leaf.Received(t, 0)
		attempttest.Call(t.Context(), t, s, service.Handling{}, "ok")
		login.Received(t, 2)
	})
}
