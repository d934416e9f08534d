package gateway

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/httpbody"
	"github.com/sluice/sluice/internal/limits"
)

// read returns the request's body, or refuses the request. The caller must defer release.
func (x *exchange) read() (string, bool) {
	body, err := httpbody.Read(x.r.Body, x.r.ContentLength, x.r.Header.Get("Content-Encoding"), x.limits.Body, x.reserve)
	if err == nil && len(body) > httpbody.Small && !x.reserveValues(body) {
		err = httpbody.ErrNoRoom
	}
	switch {
	case errors.Is(err, httpbody.ErrTooLarge):
		x.discard()
		x.refuse(http.StatusRequestEntityTooLarge, fmt.Errorf("the request is too large: the size limit is %s", limits.Size(x.limits.Body)))
	case errors.Is(err, httpbody.ErrNoRoom):
		x.discard()
		x.shed(http.StatusServiceUnavailable, time.Second, "the large requests in flight are past their limit of "+limits.Size(x.limits.Buffered), nil)
	case errors.Is(err, os.ErrDeadlineExceeded):
		x.refuse(http.StatusRequestTimeout, fmt.Errorf("the request did not arrive within the limit of %s", x.limits.Read))
	case err != nil:
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // without the addresses
		}
		x.refuse(http.StatusBadRequest, fmt.Errorf("the request's body cannot be read: %w", err))
	}
	return body, err == nil
}

func (x *exchange) reserve(bytes int64) bool {
	x.reserved += bytes
	return x.buffered.Add(bytes) <= x.limits.Buffered
}

// valueSize is about what a value takes while it is decoded and checked, however short its text.
const valueSize = 256

// reserveValues takes room for the values that the body may become, going by its punctuation. It asks
// for no more than there is, so that a request within the limits is served if it comes alone.
func (x *exchange) reserveValues(body string) bool {
	var values int
	if x.face == faceJSON {
		values = strings.Count(body, ",") + strings.Count(body, "[") + strings.Count(body, "{")
	} else {
		values = strings.Count(body, "<") - strings.Count(body, "</") + strings.Count(body, "=")
	}
	return x.reserve(min(int64(min(values, x.limits.Values))*valueSize, x.limits.Buffered-x.reserved))
}

func (x *exchange) release() {
	if x.reserved > 0 {
		x.buffered.Add(-x.reserved)
		x.reserved = 0
	}
}

// discard gives up on a body. Most clients read no answer before they have sent everything, and a close
// would reset them, so the rest is passed over for a bounded time, unless the client waits for leave to send.
func (x *exchange) discard() {
	x.release()
	if x.r.Header.Get("Expect") == "" && http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(2*time.Second)) == nil {
		io.Copy(io.Discard, x.r.Body)
	}
	x.w.Header().Set("Connection", "close")
}
