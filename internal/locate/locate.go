// Package locate ties an error to the option that caused it. Constructors know nothing of YAML, so
// they name a path of config keys, and the config loader turns the path into a line and a column.
package locate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Error is a problem with the option at Path.
type Error struct {
	Path []string
	Err  error
}

func (e *Error) Error() string {
	if len(e.Path) == 0 {
		return e.Err.Error()
	}
	return strings.Join(e.Path, ".") + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf reports a problem with the option key.
func Errorf(key, format string, args ...any) error {
	return Under(fmt.Errorf(format, args...), key)
}

// Under puts path before the path of every problem in err. It returns nil for nil.
func Under(err error, path ...string) error {
	var errs []error
	for _, e := range Split(err) {
		errs = append(errs, &Error{Path: slices.Concat(path, e.Path), Err: e.Err})
	}
	return errors.Join(errs...)
}

// Split returns the single problems that err joins.
func Split(err error) []*Error {
	switch e := err.(type) {
	case nil:
		return nil
	case *Error:
		return []*Error{e}
	case interface{ Unwrap() []error }:
		var all []*Error
		for _, part := range e.Unwrap() {
			all = append(all, Split(part)...)
		}
		return all
	}
	return []*Error{{Err: err}}
}
