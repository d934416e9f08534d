package leaf

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/contract"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// maxDetail bounds the part of a body that becomes a fault's detail, all of which is searched for secrets.
const maxDetail = 64 << 10

// lost classifies a failure to get a complete reply.
func lost(ctx context.Context, failure *transport.Error) *service.Exception {
	e := &service.Exception{Kind: service.Unavailability, Outcome: service.NotExecuted, Cause: failure.Cause}
	if failure.Sent {
		e.Outcome = service.Unknown
	}
	if ctx.Err() != nil {
		if e = run.Interrupted(ctx, e.Outcome); e.Kind == service.Timeout && !failure.Sent {
			e.Cause = "no connection in time"
		}
	}
	if ctx.Err() != context.Canceled { // the socket's error would only tell of the interruption
		e.Err = failure.Err
	}
	return e
}

// problem returns the exception that another gateway sent as JSON, or nil.
func problem(resp *transport.Response) *service.Exception {
	if resp.Status < 400 || resp.ContentType().Media() != "application/problem+json" {
		return nil
	}
	v, err := schema.ParseJSON(resp.Body)
	if err != nil {
		return nil
	}
	e := contract.ReadException(v)
	if e != nil && e.Fault != nil {
		e.Fault.Sender = e.Fault.Sender || resp.Status < 500
	}
	return e
}

// ByStatus classifies a reply that is no success and has no fault in its body.
func ByStatus(op *service.Operation, resp *transport.Response) *service.Exception {
	e := Unusable(resp, "")
	switch status := resp.Status; {
	case status == http.StatusServiceUnavailable && op.Repeat == service.Once:
		// Some proxies answer 503 after passing the request on.
	case status == 301, status == 307, status == 308, status == 429, status == 503:
		e.Outcome = service.NotExecuted
	case status == http.StatusGatewayTimeout:
		e.Kind = service.Timeout
	case status/100 == 4:
		e.Kind, e.Outcome = service.Fault, service.Failed
		e.Fault = &service.FaultInfo{Code: strconv.Itoa(status), Sender: true}
		text := resp.Text()
		if len(text) > maxDetail {
			text = strings.ToValidUTF8(text[:maxDetail], "") + "..."
		}
		if v, err := schema.ParseJSON(text); err == nil && resp.ContentType().IsJSON() {
			e.Fault.Detail = v
		} else if text != "" {
			e.Fault.Detail = schema.StringValue(text)
		}
	}
	return e
}

// Unusable returns the exception for a reply that says nothing of what happened. why may be empty.
func Unusable(resp *transport.Response, why string) *service.Exception {
	cause := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", resp.Status, http.StatusText(resp.Status)))
	if media := resp.ContentType().Media(); resp.Body == "" {
		cause += " with an empty body"
	} else if media != "" {
		cause += fmt.Sprintf(" with %.80s", media)
	}
	if why != "" {
		cause += ": " + why
	}
	return &service.Exception{Kind: service.Unavailability, Outcome: service.Unknown, Cause: cause}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
