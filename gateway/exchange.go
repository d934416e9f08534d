package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/envelope"
	"github.com/sluice/sluice/internal/hop"
	"github.com/sluice/sluice/internal/httpbody"
	"github.com/sluice/sluice/internal/routes"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/service"
)

// face is the format in which a caller speaks.
type face string

const (
	faceSOAP face = "soap"
	faceJSON face = "json"
)

// exchange is one request and its answer. It holds what the two faces share.
type exchange struct {
	*Gateway
	w           http.ResponseWriter
	r           *http.Request
	began       time.Time
	contentType httpbody.ContentType
	face        face
	version     envelope.Version
	service     string
	operation   *routes.Operation // nil until it is known
	frame       *run.Frame        // nil until the call is made
}

func (g *Gateway) begin(w http.ResponseWriter, r *http.Request, s *routes.Service, f face) *exchange {
	x := &exchange{Gateway: g, w: w, r: r, began: time.Now(), face: f, version: envelope.SOAP11,
		contentType: httpbody.ContentType(r.Header.Get("Content-Type"))}
	if x.contentType.Media() == "application/soap+xml" {
		x.version = envelope.SOAP12
	}
	if s != nil {
		x.service = s.Name
	}
	return x
}

// read returns the request's body, or refuses the request.
func (x *exchange) read() (string, bool) {
	body, err := httpbody.Read(x.r.Body, x.r.ContentLength, x.r.Header.Get("Content-Encoding"), x.options.MaxBody, nil)
	switch {
	case errors.Is(err, httpbody.ErrTooLarge):
		x.refuseOversized()
	case err != nil:
		x.refuse(http.StatusBadRequest, fmt.Errorf("the request's body cannot be read: %w", bare(err)))
	}
	return body, err == nil
}

// bare takes the addresses out of a network error.
func bare(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

func (x *exchange) refuseOversized() {
	// Most clients read no answer before they have sent everything, and a close would reset them. So
	// the rest is discarded, for a bounded time, unless the client waits for leave to send.
	if x.r.Header.Get("Expect") == "" && http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(2*time.Second)) == nil {
		io.CopyN(io.Discard, x.r.Body, 4*x.options.MaxBody+64<<20)
	}
	x.w.Header().Set("Connection", "close")
	limit := strconv.FormatInt(x.options.MaxBody, 10) + " bytes"
	if x.options.MaxBody%(1<<20) == 0 {
		limit = strconv.FormatInt(x.options.MaxBody>>20, 10) + " MiB"
	}
	x.refuse(http.StatusRequestEntityTooLarge, fmt.Errorf("the request is too large: the size limit is %s", limit))
}

// call makes the call, under the deadline and whatever a gateway in front has left of its own.
func (x *exchange) call(call service.Call) (*service.Message, *service.Exception) {
	op, deadline := x.operation, x.options.Deadline
	var budget hop.Budget
	if header := x.r.Header.Get(hop.BudgetHeader); header != "" {
		if budget = hop.ParseBudget(header); budget.Left > 0 {
			deadline = min(deadline, budget.Left)
		}
		if op.Mode == service.ModeDefault && slices.Contains(op.Forms, budget.Handling.Mode) {
			call.Handling = budget.Handling
		}
	}
	x.frame = x.newFrame(op, x.r.Header, budget.Allowance)
	ctx := x.r.Context()
	if op.Operation.Repeat == service.Once {
		// To stop halfway would leave a payment in doubt, or its second half undone.
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	return op.Target.Call(ctx, x.frame, call.Input, call.Handling)
}

// refuse answers a request that is not passed on. Of the statuses, SOAP keeps only those that are about HTTP.
func (x *exchange) refuse(status int, cause error) {
	if x.face == faceSOAP && (status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge) {
		status = 0
	}
	x.answerException(status, run.Reject(x.service, x.operationName(), service.CodeInput, cause))
}

// fail answers with an exception.
func (x *exchange) fail(e *service.Exception) { x.answerException(0, e) }

// answerException answers with the status, or with the exception's own if that is 0.
func (x *exchange) answerException(status int, e *service.Exception) {
	if x.frame == nil {
		x.frame = run.Begin(run.Origin{Secrets: x.secrets})
	}
	e = x.frame.Hide(e)
	var own int
	var payload envelope.Payload
	if x.face == faceSOAP {
		own, payload = envelope.RenderFault(e, x.frame.CallID(), envelope.Rendering{Version: x.version, Relay: x.relays()})
	} else {
		own, payload = renderProblem(status, e, x.frame.CallID())
	}
	if e.RetryAfter > 0 {
		x.w.Header().Set("Retry-After", strconv.Itoa(int((e.RetryAfter+time.Second-1)/time.Second)))
	}
	x.answer(cmp.Or(status, own), payload, e)
}

// relays reports whether the operation stands for a SOAP service's own, whose headers then pass through.
func (x *exchange) relays() bool {
	return x.operation != nil && x.operation.Operation.Wire != nil && !x.operation.Base.Ends
}

func (x *exchange) operationName() string {
	if x.operation == nil {
		return ""
	}
	return x.operation.Name
}

// answer writes the reply and logs the call. e is nil for a success.
func (x *exchange) answer(status int, payload envelope.Payload, e *service.Exception) {
	total, most := x.frame.Sends()
	header := x.w.Header()
	if payload.ContentType != "" {
		header["Content-Type"] = []string{payload.ContentType}
	}
	header["Content-Length"] = []string{strconv.Itoa(len(payload.Body))}
	header[hop.CallIDHeader] = []string{x.frame.CallID()}
	report := hop.Report{Attempts: most, Exhausted: e != nil && e.Exhausted, Once: e != nil && e.Repeat == service.Once}
	header[hop.ReportHeader] = []string{report.String()}
	if !x.options.QuietCalls {
		x.log(status, total, e)
	}
	x.w.WriteHeader(status)
	io.WriteString(x.w, payload.Body)
}

func (x *exchange) log(status, attempts int, e *service.Exception) {
	level := slog.LevelInfo
	attrs := append(make([]slog.Attr, 0, 12),
		slog.String("callId", x.frame.CallID()), slog.String("service", x.service), slog.String("operation", x.operationName()),
		slog.String("face", string(x.face)), slog.Int("status", status), slog.Int("attempts", attempts),
		slog.Float64("ms", float64(time.Since(x.began).Microseconds())/1000))
	if e != nil {
		attrs = append(attrs, slog.String("kind", string(e.Kind)), slog.String("outcome", string(e.Outcome)),
			slog.String("at", e.Service), slog.String("reason", e.Reason()))
		if e.Err != nil {
			attrs = append(attrs, slog.String("error", e.Err.Error()))
		}
		if e.Kind != service.Fault || e.Outcome == service.Unknown || e.Outcome == service.Partial {
			level = slog.LevelWarn
		}
	}
	x.options.Logger.LogAttrs(x.r.Context(), level, "call", attrs...)
}
