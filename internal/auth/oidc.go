package auth

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/sluice/sluice/internal/lease"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// ErrNoIssuer means that a token cannot be judged now, because its issuer does not answer.
var ErrNoIssuer = errors.New("the token's issuer cannot be reached")

// OIDC accepts the JWTs of one issuer. It is discovered on first use, so that its outage does not stop a start.
type OIDC struct {
	Issuer, Audience string
	// RolesClaim names the claim with the roles, with dots for nesting.
	RolesClaim string
	Client     *http.Client

	verifier lease.Holder[*oidc.IDTokenVerifier]
}

func (o *OIDC) verify(ctx context.Context, raw string) (*Caller, error) {
	verifier, e := o.verifier.Get(ctx, "discovery", func(ctx context.Context) (*oidc.IDTokenVerifier, time.Duration, *service.Exception) {
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, o.Client), o.Issuer)
		if err != nil {
			return nil, 0, &service.Exception{Err: err}
		}
		return provider.Verifier(&oidc.Config{ClientID: o.Audience}), 0, nil
	})
	if e != nil {
		return nil, errors.Join(ErrNoIssuer, e.Err)
	}
	token, err := verifier.Value.Verify(ctx, raw)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, errors.New("the token has expired")
	}
	var claims json.RawMessage
	if err != nil || token.Claims(&claims) != nil {
		return nil, ErrRefused
	}
	all, _ := schema.ParseJSON(string(claims))
	roles := all.Get(o.RolesClaim) // a claim's own name may have dots, as a URL does
	if roles.Kind() == schema.Absent {
		roles = all
		for name := range strings.SplitSeq(o.RolesClaim, ".") {
			roles = roles.Get(name)
		}
	}
	caller := &Caller{Name: "oidc " + token.Subject}
	if roles.Kind() == schema.String {
		caller.Roles = strings.Fields(roles.Text())
	}
	for role := range roles.Items() {
		caller.Roles = append(caller.Roles, role.Text())
	}
	return caller, nil
}
