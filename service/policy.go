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
