package schema

import "cmp"

// Limits bound the work of decoding one message. A zero field takes its default.
type Limits struct {
	// Depth bounds the nesting of JSON. The default is 512.
	Depth int
	// Values bounds the values, each of which takes far more memory than its text. The default is 2,000,000.
	Values int
	// Expansion bounds the bytes that XML's references add by naming one element or attachment many
	// times. The default is 64 MiB.
	Expansion int
}

func (l Limits) settled() Limits {
	return Limits{cmp.Or(l.Depth, 512), cmp.Or(l.Values, 2_000_000), cmp.Or(l.Expansion, 64<<20)}
}
