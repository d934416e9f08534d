// Package auth finds out who a caller is, and how often it may call.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
)

// AdminRole is the role that an admin listener beyond loopback asks for.
const AdminRole = "admin"

// ErrRefused means that the credentials are wrong. It does not say which part.
var ErrRefused = errors.New("the credentials are not valid")

// Caller is who has proved its name.
type Caller struct {
	Name  string
	Roles []string
	// Rate, unless zero, holds for it in place of the gateway's.
	Rate Rate
	// Unlisted marks a certificate that the config does not name. Any other proof counts before it.
	Unlisted bool
}

// HasAny reports whether the caller has one of the roles. "*" stands for any caller.
func (c *Caller) HasAny(roles []string) bool {
	return c != nil && slices.ContainsFunc(roles, func(role string) bool { return role == "*" || slices.Contains(c.Roles, role) })
}

// Token is a caller with a fixed secret.
type Token struct {
	Caller
	Secret string
}

// Authenticator knows the callers of one config. The zero Authenticator knows none.
type Authenticator struct {
	Tokens []Token
	// Certificates are callers by the common name of a client certificate that the listener has verified.
	Certificates []Caller
	OIDC         *OIDC
}

// Empty reports whether it knows no caller and no issuer.
func (a *Authenticator) Empty() bool { return len(a.Tokens)+len(a.Certificates) == 0 && a.OIDC == nil }

// Request returns the caller that a request's HTTP credentials prove, or nil if it has none.
func (a *Authenticator) Request(r *http.Request, issuer *Issuer) (*Caller, error) {
	caller, err := a.header(r, issuer)
	if caller == nil && r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		name := r.TLS.VerifiedChains[0][0].Subject.CommonName
		if i := slices.IndexFunc(a.Certificates, func(c Caller) bool { return c.Name == name }); i >= 0 {
			return &a.Certificates[i], nil
		} else if err == nil {
			return &Caller{Name: "certificate " + name, Unlisted: true}, nil
		}
	}
	return caller, err
}

// Anchored reports whether one of the verified chains ends in one of the authorities.
func Anchored(chains [][]*x509.Certificate, authorities *x509.CertPool) bool {
	return authorities != nil && slices.ContainsFunc(chains, func(chain []*x509.Certificate) bool {
		_, err := chain[len(chain)-1].Verify(x509.VerifyOptions{Roots: authorities, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
		return err == nil
	})
}

func (a *Authenticator) header(r *http.Request, issuer *Issuer) (*Caller, error) {
	header := r.Header.Get("Authorization")
	if header == "" {
		return nil, nil
	} else if name, password, ok := r.BasicAuth(); ok {
		return a.find(func(t *Token) bool { return equal(t.Secret, password) && t.Name == name })
	}
	scheme, token, _ := strings.Cut(header, " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") {
		return nil, ErrRefused
	}
	caller, err := a.find(func(t *Token) bool { return equal(t.Secret, token) })
	if err != nil && a.OIDC != nil && strings.Count(token, ".") == 2 {
		return a.OIDC.verify(r.Context(), token, issuer)
	}
	return caller, err
}

func (a *Authenticator) find(matches func(*Token) bool) (*Caller, error) {
	for i := range a.Tokens {
		if matches(&a.Tokens[i]) {
			return &a.Tokens[i].Caller, nil
		}
	}
	return nil, ErrRefused
}

// equal compares in a time that tells nothing of either text, not even its length.
func equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// Address names a caller that has not authenticated: by its IP address, or its network in IPv6.
func Address(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	if ip := net.ParseIP(host); ip != nil && ip.To4() == nil {
		host = ip.Mask(net.CIDRMask(64, 128)).String()
	}
	return "address " + host
}
