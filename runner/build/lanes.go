package build

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
)

// lanes are more sessions on a run's connection, on which independent work goes side by side.
// Only their statements overlap: each lane's goroutine holds turn for all else, so the compiler and the report need no locks.
type lanes struct {
	sessions []execute.Session
	close    func()
	turn     sync.Mutex
	// running is true while work is on the lanes.
	running bool
}

// run calls work for each position, once those that it comes after have ended. It starts no more once work has returned false.
func (l *lanes) run(ctx context.Context, after [][]int, work func(ctx context.Context, lane execute.Session, position int) bool) {
	started, ended := make([]bool, len(after)), make([]bool, len(after))
	next := func() int {
		for i, earlier := range after {
			if !started[i] && !slices.ContainsFunc(earlier, func(j int) bool { return !ended[j] }) {
				return i
			}
		}
		return -1
	}
	goesOn, progress := true, sync.NewCond(&l.turn)
	var workers sync.WaitGroup
	l.running = true
	for _, session := range l.sessions {
		workers.Go(func() {
			l.turn.Lock()
			defer l.turn.Unlock()
			for goesOn && slices.Contains(started, false) {
				i := next()
				if i < 0 {
					progress.Wait()
					continue
				}
				started[i] = true
				succeeded := work(execute.InLane(ctx, session, &l.turn), session, i)
				ended[i], goesOn = true, goesOn && succeeded
				progress.Broadcast()
			}
		})
	}
	workers.Wait()
	l.running = false
}

// each is run for work that may fail, and returns the first failure. Without lanes that are free, it goes one by one.
func (l *lanes) each(ctx context.Context, after [][]int, work func(ctx context.Context, position int) error) (failure error) {
	try := func(ctx context.Context, _ execute.Session, position int) bool {
		err := func() (err error) {
			defer fault.Recover(&err)
			return work(ctx, position)
		}()
		failure = cmp.Or(failure, err)
		return err == nil
	}
	if l.sessions != nil && !l.running {
		l.run(ctx, after, try)
		return failure
	}
	for i := range after {
		if !try(ctx, nil, i) {
			break
		}
	}
	return failure
}

// open opens the lanes for some datasets, unless they are open or the run may not have two.
// A space with before statements has none, since those may change a setting of their own session.
func (l *lanes) open(ctx context.Context, config Config, datasets int) bool {
	if l.sessions == nil && config.OpenLanes != nil && config.Space.Before == nil && datasets > 1 {
		l.sessions, l.close = config.OpenLanes(ctx, datasets)
	}
	return l.sessions != nil
}

func (l *lanes) disconnect() {
	if l.sessions != nil {
		l.close()
	}
	l.sessions = nil
}

// dependencies gives, for each of some datasets, the positions of the earlier ones that must end before it starts:
// those that it reads, also through datasets that do not run, and those with which it shares a table that either writes.
func dependencies(config Config, home string, datasets []*spec.Dataset) [][]int {
	after, positions := make([][]int, len(datasets)), map[*spec.Dataset]int{}
	readers, writers := map[string][]int{}, map[string][]int{}
	for i, dataset := range datasets {
		seen := map[*spec.Dataset]bool{}
		for upstream := config.Graph.Upstream(dataset); len(upstream) > 0; upstream = upstream[1:] {
			if position, runs := positions[upstream[0]]; runs {
				after[i] = append(after[i], position)
			} else if !seen[upstream[0]] {
				seen[upstream[0]], upstream = true, slices.Concat(upstream, config.Graph.Upstream(upstream[0]))
			}
		}
		for _, table := range config.Graph.Targets(dataset, home) {
			name := strings.ToLower(table.String())
			after[i], writers[name] = slices.Concat(after[i], readers[name], writers[name]), append(writers[name], i)
		}
		for _, table := range config.Tables[dataset] {
			name := strings.ToLower(table.String())
			after[i], readers[name] = append(after[i], writers[name]...), append(readers[name], i)
		}
		after[i], positions[dataset] = slices.DeleteFunc(after[i], func(j int) bool { return j == i }), i
	}
	return after
}
