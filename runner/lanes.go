package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/workspace"
)

// openLanes opens up to so many sessions for a space's datasets: one for the slot that the space has, and one for each that is free.
// They keep those slots until closeAll. There are none unless two could be opened.
func (j *job) openLanes(ctx context.Context, space *spec.Space, most int) (sessions []execute.Session, closeAll func()) {
	taken := 0
	for taken < most-1 && j.takeFreeSlot() {
		taken++
	}
	if taken == 0 {
		return nil, nil
	}
	forks, sessions := make([]*workspace.Workspace, taken+1), make([]execute.Session, taken+1)
	var opening sync.WaitGroup
	for i := range forks {
		forks[i] = j.workspace.Fork(j.connectOptions(nil, space.Connection.Value))
		forks[i].Connections.SetTag(runTag(space))
		opening.Go(func() {
			if c, err := forks[i].Connections.Get(ctx, space.Connection.Value); err == nil { // the server may allow fewer
				sessions[i] = forks[i].Session(c)
			}
		})
	}
	opening.Wait()
	closeAll = func() {
		for _, fork := range forks {
			fork.Close()
		}
		for range taken {
			<-j.slots
		}
	}
	sessions = slices.DeleteFunc(sessions, func(session execute.Session) bool { return session == nil })
	if len(sessions) < 2 {
		closeAll()
		return nil, nil
	}
	return sessions, closeAll
}

func (j *job) takeFreeSlot() bool {
	select {
	case j.slots <- struct{}{}:
		return true
	default:
		return false
	}
}
