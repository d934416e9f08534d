package transport

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Settable reports whether a request may have a header of this name. Those that frame a message or
// govern its connection are the client's own.
func Settable(name string) bool {
	return httpguts.ValidHeaderFieldName(name) && !slices.Contains([]string{"content-length", "transfer-encoding", "content-encoding",
		"accept-encoding", "connection", "keep-alive", "upgrade", "te", "trailer", "expect"}, strings.ToLower(name))
}
