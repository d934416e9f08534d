package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/service"
)

// Export says where spans go, by OTLP over HTTP.
type Export struct {
	// Endpoint is the collector's URL. If it is empty, OpenTelemetry's environment variables decide.
	Endpoint string
	Headers  map[string]string
	// Sample is the share of new traces to record. A caller's decision holds for its own. Nil leaves it to the environment.
	Sample *float64
}

// EndpointVariable returns the name of the environment variable that names a collector, if one does.
func EndpointVariable() string {
	for _, name := range []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"} {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

// NewProvider returns the provider for an export, or nil if nothing names a collector. Failed exports go to the log.
func NewProvider(ctx context.Context, e Export, log *slog.Logger) (*sdk.TracerProvider, error) {
	var exporting []otlptracehttp.Option
	if u, err := url.Parse(e.Endpoint); e.Endpoint != "" && err == nil {
		if u.Path == "" || u.Path == "/" {
			u.Path = "/v1/traces"
		}
		exporting = append(exporting, otlptracehttp.WithEndpointURL(u.String()))
	} else if name := EndpointVariable(); name == "" || os.Getenv("OTEL_SDK_DISABLED") == "true" {
		return nil, nil
	} else if u, err := url.Parse(os.Getenv(name)); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New(name + " must be an http or https URL")
	}
	if len(e.Headers) > 0 {
		exporting = append(exporting, otlptracehttp.WithHeaders(e.Headers))
	}
	exporter, err := otlptracehttp.New(ctx, exporting...)
	if err != nil {
		return nil, err
	}
	who, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "sluice")), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	var secrets []string
	for _, value := range e.Headers {
		secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:]) // also without a scheme, such as Bearer
	}
	options := []sdk.TracerProviderOption{sdk.WithBatcher(logged{exporter, log, secret.NewHider(secrets...)}, sdk.WithBatchTimeout(time.Second)), sdk.WithResource(who)}
	if e.Sample != nil {
		options = append(options, sdk.WithSampler(sdk.ParentBased(sdk.TraceIDRatioBased(*e.Sample))))
	}
	return sdk.NewTracerProvider(options...), nil
}

// logged keeps an exporter's errors from OpenTelemetry's global handler, which would print them as plain
// text, with any secret that the collector echoes.
type logged struct {
	sdk.SpanExporter
	log   *slog.Logger
	hider secret.Hider
}

func (l logged) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if err := l.SpanExporter.ExportSpans(ctx, spans); err != nil {
		l.log.Warn("spans were lost", "spans", len(spans), "error", l.hider.Text(err.Error()))
	}
	return nil
}

// Tracer implements run.Tracer with OpenTelemetry.
type Tracer struct {
	tracer trace.Tracer
}

// NewTracer returns a tracer that records through the provider.
func NewTracer(p trace.TracerProvider) *Tracer {
	return &Tracer{p.Tracer("github.com/sluice/sluice")}
}

// Serve begins the span of a request, under the caller's if it sent one. A span of the program that
// mounts the gateway comes first.
func (t *Tracer) Serve(ctx context.Context, header http.Header, name, callID string) (context.Context, func(*service.Exception)) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(header))
	}
	return t.start(ctx, name, trace.SpanKindServer, attribute.String("sluice.call_id", callID))
}

// Start implements run.Tracer.
func (t *Tracer) Start(ctx context.Context, s run.Span) (context.Context, func(*service.Exception)) {
	kind := trace.SpanKindInternal
	attributes := []attribute.KeyValue{attribute.String("sluice.kind", string(s.Kind)), attribute.String("sluice.step", s.Path)}
	if s.Attempt > 0 {
		kind, attributes = trace.SpanKindClient, append(attributes, attribute.Int("sluice.attempt", s.Attempt))
	}
	return t.start(ctx, s.Service+"."+s.Operation, kind, attributes...)
}

func (t *Tracer) start(ctx context.Context, name string, kind trace.SpanKind, attributes ...attribute.KeyValue) (context.Context, func(*service.Exception)) {
	ctx, span := t.tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return ctx, func(e *service.Exception) {
		if e != nil {
			span.SetStatus(codes.Error, e.Reason())
			span.SetAttributes(attribute.String("sluice.exception.kind", string(e.Kind)), attribute.String("sluice.exception.outcome", string(e.Outcome)))
		}
		span.End()
	}
}

// Context implements run.Tracer.
func (t *Tracer) Context(ctx context.Context) (parent, state string) {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"], carrier["tracestate"]
}
