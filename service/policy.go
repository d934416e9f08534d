package service

import "time"

// NoTimeout, as a timeout's Default or Max, sets no limit.
const NoTimeout time.Duration = -1

// Policy configures a guard or a facade. The zero Policy has all the defaults.
type Policy struct {
	// Timeout bounds one attempt. It defaults to 10s within 100ms..60s.
	Timeout Setting[time.Duration]
	// Retry counts the attempts after the first. It defaults to 2 for a guard and to one per further
	// member for a facade, within 0..5.
	Retry Setting[int]
	// RetryOn lists the Faults to retry; see [FaultInfo.Matches].
	RetryOn []string
	Backoff Backoff
	// Hedge, unless zero, starts the next attempt beside one that has taken this long, if the operation may
	// be repeated. That counts as a retry. The first answer wins, and the other attempts are cancelled.
	Hedge time.Duration
	// Demote is for a facade.
	Demote Demotion
}

// Demotion moves a member behind the others when half of its last ten attempts were slow or failed.
// Now and then one call still tries it first, and three good ones in a row restore it.
type Demotion struct {
	SlowerThan time.Duration // zero turns demotion off
	Probe      time.Duration // the time between those calls; zero means 5s
}

// Setting is a value and the range within which op_RT may choose another. A nil field takes its
// default, moved as far as the others require.
type Setting[T int | time.Duration] struct {
	Default, Min, Max *T
}

// Backoff sets the waits between attempts, which are exponential with full jitter.
type Backoff struct {
	Base time.Duration // zero means 50ms
	Max  time.Duration // zero means 2s
	Off  bool          // wait only for a service's Retry-After
}

// Range is a Setting with every field decided. Default may lie outside it.
type Range[T int | time.Duration] struct {
	Default, Min, Max T
}

// Ranges are what a guard or facade publishes about its policy.
type Ranges struct {
	Timeout Range[time.Duration]
	Retry   Range[int]
}
