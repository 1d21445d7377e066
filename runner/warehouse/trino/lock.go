package trino

import "context"

// noLocks is the Locker until the lease is in place.
type noLocks struct{}

func (noLocks) TryLock(context.Context, []string, func(string) (string, error)) error { return nil }
func (noLocks) Release(context.Context) error                                         { return nil }
