package execute

import (
	"context"
	"sync"
)

// lane is one of the sessions on which a run's datasets go side by side. The goroutines of a run take turns:
// each holds one mutex all the time, except while it waits for a statement on its lane.
type lane struct {
	session Session
	// turn is nil where the goroutine must keep it.
	turn *sync.Mutex
}

type laneKey struct{}

// InLane returns a context under which a live session's statements go to a lane's session.
// The caller holds turn, which is unlocked while each of them is under way.
func InLane(ctx context.Context, session Session, turn *sync.Mutex) context.Context {
	return context.WithValue(ctx, laneKey{}, lane{session, turn})
}

// Alone returns a context under which the caller keeps its turn, so that no other lane starts a statement meanwhile.
func Alone(ctx context.Context) context.Context {
	if in := laneOf(ctx); in.turn != nil {
		return InLane(ctx, in.session, nil)
	}
	return ctx
}

// laneOf is zero outside a lane.
func laneOf(ctx context.Context) lane {
	found, _ := ctx.Value(laneKey{}).(lane)
	return found
}

// yield gives up the turn, until the result is called.
func (l lane) yield() (resume func()) {
	l.turn.Unlock()
	return l.turn.Lock
}
