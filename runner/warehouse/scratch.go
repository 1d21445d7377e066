package warehouse

import "context"

type scratchKey struct{}

// WithScratch returns a context whose statements write only Quern's own rows, of which an engine need gather no statistics.
func WithScratch(ctx context.Context) context.Context {
	return context.WithValue(ctx, scratchKey{}, true)
}

// IsScratch reports whether a context comes from WithScratch.
func IsScratch(ctx context.Context) bool { return ctx.Value(scratchKey{}) != nil }
