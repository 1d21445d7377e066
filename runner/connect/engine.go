// Package connect opens a project's connections, and caches what has been read of their schemas.
package connect

import (
	"slices"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Engine ties an engine's driver to its dialect.
type Engine struct {
	// Schemes are the URL schemes that name it.
	Schemes []string
	Connect warehouse.Connector
	// NewPool is set where signing in is slow or prompts a person. A run then connects through one pool.
	NewPool func() warehouse.Pool
	// LockStatements is nil where locks take none.
	LockStatements func(lock.Set) lock.Statements
	Dialect        func(types.Server) *dialects.Dialect
	// Baselines are the servers that a dialect's name stands for, each by its Product.
	Baselines []types.Server
	// Embedded is true when the database is a file that one process writes at a time.
	Embedded bool
}

// WithPools returns engines that each connect through a new pool, if they have one.
func WithPools(engines []Engine) (pooled []Engine, closeAll func()) {
	var pools []warehouse.Pool
	pooled = slices.Clone(engines)
	for i, engine := range engines {
		if engine.NewPool != nil {
			pool := engine.NewPool()
			pools = append(pools, pool)
			pooled[i].Connect = pool.Connect
		}
	}
	return pooled, func() {
		for _, pool := range pools {
			_ = pool.Close() // its connections hold nothing
		}
	}
}
