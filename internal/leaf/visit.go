package leaf

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice/sluice/internal/transport"
)

// Visit is what a session adds to an exchange. Each field may be nil.
type Visit struct {
	// URL replaces the leaf's.
	URL    *url.URL
	Header []transport.Field
	Jar    http.CookieJar
}

type visitKey struct{}

// In returns a context whose exchanges are part of the visit.
func (v Visit) In(ctx context.Context) context.Context { return context.WithValue(ctx, visitKey{}, v) }

func visitOf(ctx context.Context) Visit {
	v, _ := ctx.Value(visitKey{}).(Visit)
	return v
}

// dress adds the visit's headers and cookies to a request for u, and returns the cookies' values.
func (v Visit) dress(req *transport.Request, u *url.URL) (cookies []string) {
	for _, f := range v.Header {
		req.Header = transport.Set(req.Header, f)
	}
	if v.Jar == nil {
		return nil
	}
	var pairs []string
	for _, f := range req.Header {
		if strings.EqualFold(f.Name, "Cookie") {
			pairs = append(pairs, f.Value)
		}
	}
	for _, c := range v.Jar.Cookies(target(u, req)) {
		pairs, cookies = append(pairs, c.String()), append(cookies, c.Value)
	}
	if pairs != nil {
		req.Header = transport.Set(req.Header, transport.Field{Name: "Cookie", Value: strings.Join(pairs, "; ")})
	}
	return cookies
}

// remember keeps the cookies that a reply sets.
func (v Visit) remember(req *transport.Request, u *url.URL, resp *transport.Response) {
	if v.Jar != nil && resp != nil {
		v.Jar.SetCookies(target(u, req), (&http.Response{Header: resp.Header}).Cookies())
	}
}

func target(u *url.URL, req *transport.Request) *url.URL {
	path, _, _ := strings.Cut(req.Target, "?")
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: path}
}
