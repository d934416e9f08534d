package auth

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/sluice/sluice/schema"
)

// ErrNoIssuer means that a token cannot be judged now, because its issuer does not answer.
var ErrNoIssuer = errors.New("the token's issuer cannot be reached")

// OIDC accepts the JWTs of one issuer. It is discovered on first use, so that its outage does not stop a start.
type OIDC struct {
	Issuer, Audience string
	// RolesClaim names the claim with the roles, with dots for nesting.
	RolesClaim string
	// CA, unless nil, replaces the system's authorities.
	CA *x509.CertPool
}

// signature is the key set for one token. It keeps its error, of which the verifier keeps only the text.
type signature struct {
	issuer *issuer
	err    error
}

func (s *signature) VerifySignature(ctx context.Context, token string) (payload []byte, err error) {
	payload, s.err = s.issuer.verify(ctx, token)
	return payload, s.err
}

func (o *OIDC) verify(ctx context.Context, raw string, known *Issuer) (*Caller, error) {
	signed := &signature{issuer: known.of(o)}
	token, err := oidc.NewVerifier(o.Issuer, signed, &oidc.Config{ClientID: o.Audience, SupportedSigningAlgs: []string{
		oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA}}).Verify(ctx, raw)
	if errors.Is(signed.err, ErrNoIssuer) {
		return nil, signed.err
	}
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, errors.New("the token has expired")
	}
	var claims json.RawMessage
	if err != nil || token.Claims(&claims) != nil {
		return nil, ErrRefused
	}
	if token.Subject == "" { // all such callers would share one rate and one set of idempotency keys
		return nil, errors.New("the token has no subject")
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
