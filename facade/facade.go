// Package facade owns the exception facade, which replaces a failed service by the next in priority.
//
// A facade has the operations and messages of its first member. It tries the members in order and wraps
// round, under the same rules as a guard.
package facade

import (
	"errors"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/attempt"
	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/service"
)

// Kind is the kind of a facade's description.
const Kind service.Kind = "facade"

// New returns a facade over members, the preferred one first. Their operations must have the same
// names and shapes; their namespaces, SOAP versions and kinds may differ.
func New(name string, members []service.Service, p service.Policy) (service.Service, error) {
	if len(members) == 0 || slices.Contains(members, nil) {
		return nil, locate.Errorf("services", "a facade needs at least one service")
	}
	var errs []error
	for i, m := range members[1:] {
		errs = append(errs, locate.Under(standsIn(m.Describe(), members[0].Describe()), "services", strconv.Itoa(i+1)))
	}
	if err := errors.Join(errs...); err != nil {
		_, policyErr := attempt.New(name, Kind, members[:1], p, 0)
		return nil, errors.Join(err, policyErr)
	}
	return attempt.New(name, Kind, members, p, len(members)-1)
}
