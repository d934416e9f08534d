package auth

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/sluice/sluice/internal/lease"
	"github.com/sluice/sluice/service"
)

const (
	// askEvery spaces the requests for one of the issuer's documents, which any unknown token causes.
	askEvery = time.Second
	// renewEvery is how long a key that the issuer has withdrawn stays in use.
	renewEvery = 5 * time.Minute
)

// Issuer is what is known of the OIDC issuer. It outlasts a config, so that a reload during the
// issuer's outage turns nobody away. The zero Issuer knows nothing.
type Issuer struct{ known atomic.Pointer[issuer] }

func (i *Issuer) of(o *OIDC) *issuer {
	for {
		known := i.known.Load()
		if known != nil && known.url == o.Issuer && (known.ca == o.CA || known.ca.Equal(o.CA)) {
			return known
		}
		i.known.CompareAndSwap(known, &issuer{url: o.Issuer, ca: o.CA, client: &http.Client{Timeout: 10 * time.Second,
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: o.CA}}}})
	}
}

type issuer struct {
	url       string
	ca        *x509.CertPool
	client    *http.Client
	documents sync.Map // of *lease.Holder[document], by URL
	keys      atomic.Pointer[oidc.RemoteKeySet]
	renewed   atomic.Pointer[time.Time]
}

type document struct {
	body []byte
	err  error
}

// RoundTrip fetches a JSON document, or repeats what came of that a moment ago.
func (i *issuer) RoundTrip(r *http.Request) (*http.Response, error) {
	holder, _ := i.documents.LoadOrStore(r.URL.String(), new(lease.Holder[document]))
	got, e := holder.(*lease.Holder[document]).Get(r.Context(), "the issuer", func(ctx context.Context) (document, time.Duration, *service.Exception) {
		began := time.Now()
		body, err := i.fetch(r.Clone(ctx))
		return document{body, err}, time.Since(began) + askEvery, nil
	})
	if e != nil {
		return nil, errors.Join(ErrNoIssuer, e)
	} else if got.Value.err != nil {
		return nil, errors.Join(ErrNoIssuer, got.Value.err)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(got.Value.body))}, nil
}

func (i *issuer) fetch(r *http.Request) ([]byte, error) {
	resp, err := i.client.Do(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if err == nil && (resp.StatusCode != http.StatusOK || !json.Valid(body)) {
		err = fmt.Errorf("the answer is %s, where 200 with JSON is expected", resp.Status)
	}
	return body, err
}

// discover returns a key set that holds no keys yet.
func (i *issuer) discover(ctx context.Context) (*oidc.RemoteKeySet, error) {
	client := &http.Client{Transport: i}
	var found struct {
		Keys string `json:"jwks_uri"`
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), i.url)
	if err == nil {
		err = provider.Claims(&found)
	}
	if err != nil {
		return nil, errors.Join(ErrNoIssuer, err)
	}
	return oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), found.Keys), nil
}

// verify returns the payload of a token that has the issuer's signature.
func (i *issuer) verify(ctx context.Context, token string) ([]byte, error) {
	if i.keys.Load() == nil {
		keys, err := i.discover(ctx)
		if err != nil {
			return nil, err
		}
		i.renewed.Store(new(time.Now()))
		i.keys.CompareAndSwap(nil, keys)
	}
	payload, err := i.keys.Load().VerifySignature(ctx, token)
	if last := i.renewed.Load(); err == nil && time.Since(*last) > renewEvery && i.renewed.CompareAndSwap(last, new(time.Now())) {
		go i.renew(token)
	}
	return payload, err
}

// renew replaces the keys if the issuer answers. A key set fetches only when it is given a token.
func (i *issuer) renew(token string) {
	if keys, err := i.discover(context.Background()); err == nil {
		if _, err := keys.VerifySignature(context.Background(), token); !errors.Is(err, ErrNoIssuer) {
			i.keys.Store(keys)
		}
	}
}
