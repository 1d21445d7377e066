package workspace

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
)

// Fewer queries than worthLookingAhead are described sooner than a second connection is opened.
const worthLookingAhead, mostLookers = 50, 3

// lookahead has queries described on further connections, while the compiler is busy with earlier datasets.
// An answer is used only for the very text that it was given to, and only if it is no error.
type lookahead struct {
	asked   map[question]*foreseen
	waiting chan *foreseen
}

// foreseen is a query that the compiler is likely to ask about. Whoever takes it first has it described.
type foreseen struct {
	question
	taken atomic.Bool
	// answer is sent the columns, or nil.
	answer chan []types.Column
}

// InTurn yields some ordered datasets for the caller to compile, and meanwhile has the queries of the next ones described.
// To have such next ones, it yields a query as soon as what it reads has been yielded. Other datasets keep their order.
func (c *Compiler) InTurn(ctx context.Context, datasets []*spec.Dataset) iter.Seq[*spec.Dataset] {
	waves, queries := inWaves(c.graph, datasets)
	if queries < worthLookingAhead {
		return slices.Values(datasets)
	}
	return func(yield func(*spec.Dataset) bool) {
		ahead := &lookahead{asked: map[question]*foreseen{}, waiting: make(chan *foreseen, len(datasets))}
		c.world.ahead = ahead
		defer ahead.start(ctx, c.world.workspace)()
		for _, wave := range waves {
			clear(ahead.asked)
			c.world.ctx = ctx
			for _, dataset := range wave[1:] {
				ahead.add(question{dataset.Space.Connection.Value, c.compiler.Foresee(dataset)})
			}
			for _, dataset := range wave {
				if !yield(dataset) {
					return
				}
			}
		}
	}
}

// inWaves groups ordered datasets so that none needs another of its own group. It counts the queries that can be foreseen.
func inWaves(graph *compiler.Graph, datasets []*spec.Dataset) (waves [][]*spec.Dataset, queries int) {
	if !slices.ContainsFunc(datasets, func(dataset *spec.Dataset) bool { return compiler.CanForesee(graph, dataset) }) {
		return nil, 0
	}
	// after has the first wave in which a dataset's readers can be.
	after, lastOther := map[*spec.Dataset]int{}, 0
	for _, dataset := range datasets {
		wave := 0
		for _, needed := range graph.Upstream(dataset) {
			wave = max(wave, after[needed])
		}
		if !compiler.CanForesee(graph, dataset) {
			wave = max(wave, lastOther)
			lastOther = wave
		} else if wave < len(waves) {
			queries++
		}
		if wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave], after[dataset] = append(waves[wave], dataset), wave+1
	}
	return waves, queries
}

func (l *lookahead) start(ctx context.Context, w *Workspace) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var lookers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostLookers) { // the compiler mostly waits for them, so it needs no core of its own
		lookers.Go(func() { l.look(ctx, w.Fork(connect.Options{})) })
	}
	return func() {
		cancel()
		close(l.waiting)
		lookers.Wait()
	}
}

// look describes queries until there are no more. If it cannot connect, it leaves them to the compiler's own connection.
func (l *lookahead) look(ctx context.Context, w *Workspace) {
	defer w.Close()
	for query := range l.waiting {
		connection, err := w.Connections.Get(ctx, query.connection)
		if err != nil {
			return
		}
		if query.taken.Swap(true) {
			continue
		}
		columns, err := connection.Session.Describe(ctx, query.sql)
		if err != nil {
			columns = nil
		}
		query.answer <- columns
	}
}

func (l *lookahead) add(q question) {
	if q.sql != "" && l.asked[q] == nil {
		l.asked[q] = &foreseen{question: q, answer: make(chan []types.Column, 1)}
		l.waiting <- l.asked[q]
	}
}

// take returns the columns of a query, or nil if the caller must have it described itself. The lookahead may be nil.
func (l *lookahead) take(ctx context.Context, q question) []types.Column {
	if l == nil {
		return nil
	}
	query := l.asked[q]
	delete(l.asked, q)
	if query == nil || !query.taken.Swap(true) {
		return nil
	}
	select {
	case columns := <-query.answer:
		return columns
	case <-ctx.Done():
		return nil
	}
}
