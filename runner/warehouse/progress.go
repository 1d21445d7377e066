package warehouse

import "context"

// Progress is how far a running statement has got.
type Progress struct {
	// Queued is true while it waits its turn. Percent is 0 until the engine knows how much there is to do.
	Queued  bool
	Percent int
	// Rows is how many it has read.
	Rows int64
}

type progressKey struct{}

// WithProgress returns a context whose statements tell of their progress, on an engine that reports any.
// The calls come from another goroutine, and end before the statement returns.
func WithProgress(ctx context.Context, tell func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, tell)
}

// ProgressOf returns the function that WithProgress was given, or nil.
func ProgressOf(ctx context.Context) func(Progress) {
	tell, _ := ctx.Value(progressKey{}).(func(Progress))
	return tell
}
