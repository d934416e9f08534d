package config

import "github.com/sluice/sluice/internal/yamltree"

var (
	credential  = &shape{What: "text, which may hold secrets.NAME", Scalar: func(string) bool { return true }}
	credentials = &shape{What: "a map of names to texts", Values: credential}
)

func certificateKeys(cert func(string, *shape, string) yamltree.Key) []yamltree.Key {
	return []yamltree.Key{
		cert("cert", text, "It gives the certificate and its chain in PEM: a file, or secrets.NAME."),
		key("key", text, "The private key in PEM, likewise. The default is to find it beside the certificate."),
	}
}

// accessKeys are those by which either leaf reaches its server and proves who it is.
func accessKeys() []yamltree.Key {
	return []yamltree.Key{
		key("headers", credentials, "HTTP headers for every request. A value may hold secrets.NAME."),
		key("forward", texts, "The caller's HTTP headers to pass on."),
		key("auth", &shape{What: "a map with basic, bearer or oauth2", OneOf: []string{"basic", "bearer", "oauth2"}, Keys: []yamltree.Key{
			key("basic", record(
				required("username", text, "It is the user's name."),
				required("password", credential, "It is the password, best as secrets.NAME."),
			), "HTTP Basic authentication."),
			key("bearer", text, "A fixed bearer token, best as secrets.NAME."),
			key("oauth2", record(
				required("tokenUrl", text, "It is where tokens are issued."),
				required("clientId", text, "It is the client's id."),
				required("clientSecret", credential, "It is the client's secret, best as secrets.NAME."),
				key("scopes", texts, "The scopes to ask for."),
				key("params", credentials, "Further fields of the token request, such as audience."),
			), "Bearer tokens by the client credentials grant."),
		}}, "The Authorization header."),
		key("tls", record(append(certificateKeys(key),
			key("ca", text, "The authorities to trust in place of the system's, in PEM: a file, or secrets.NAME."),
			key("serverName", text, "The name that the server's certificate must have. The default is the URL's host."),
		)...), "A private CA and a client certificate."),
		key("proxy", text, "The URL of an HTTP proxy."),
	}
}

// securityKeys are those for a SOAP leaf's own headers.
func securityKeys() []yamltree.Key {
	return []yamltree.Key{
		key("addressing", &shape{What: "true, false or 2004/08", Scalar: boolean.Scalar, Words: []string{"2004/08"}}, "Adds WS-Addressing 1.0 headers, or those of the 2004 submission."),
		key("security", record(
			key("usernameToken", record(
				required("username", text, "It is the user's name."),
				required("password", credential, "It is the password, best as secrets.NAME."),
				key("digest", boolean, "Sends the password's digest in place of its text."),
			), "Adds a UsernameToken."),
			key("timestamp", &shape{What: duration.What + ", true or false", Scalar: func(s string) bool { return duration.Scalar(s) || boolean.Scalar(s) }},
				"Adds a Timestamp that expires after this long. True means 5m, which is the default with sign."),
			key("sign", record(append(certificateKeys(required),
				key("hash", oneOf("sha256", "sha512", "sha1"), "The hash of the signature and its digests. The default is sha256."),
			)...), "Signs the Body, the tokens and the WS-Addressing headers."),
		), "Adds a WS-Security header, made afresh for each attempt."),
	}
}
