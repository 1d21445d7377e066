package script

import (
	"context"
	"slices"
	"strings"

	"github.com/quern-dev/quern/runner/build"
	"github.com/quern-dev/quern/runner/commit"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/state"
)

// recovery returns, as comments, what a run sends to settle the entries that other runs have left in its journals.
// A script must not send that: without the locks, it cannot tell a dead run's entries from a live one's.
func recovery(ctx context.Context, session *recording, c *connect.Connection, config build.Config) (string, error) {
	locks, names := build.Locks(config.Graph, config.Datasets, session.dialect.Server.Schema)
	rehearsal := newRecording(session.warehouse, &output{}, nil)
	schemas, err := commit.ReadSchemas(ctx, rehearsal, names)
	if err != nil {
		return "", err
	}
	for _, schema := range schemas {
		actual, err := c.Schema(ctx, schema.Name)
		if err != nil {
			return "", err
		}
		schema.Journal = actual.Journal
	}
	if !slices.ContainsFunc(schemas, func(schema *state.Schema) bool { return schema.Journal != nil }) {
		return "", nil
	}
	protocol := commit.For(session.dialect, commit.Run{
		Space: config.Space.Name, Schemas: names, Locks: locks, Creating: config.Creating, Log: execute.NoLog, Warn: func(string, ...any) {},
	})
	defer protocol.Disconnect()
	err = protocol.Prepare(ctx, rehearsal)
	statements := strings.TrimSpace(rehearsal.out.text())
	if err != nil || statements == "" {
		return "", err
	}
	return comment("Another run has not finished. If it has died, a run now cleans up after it, and then plans afresh:\n"+statements) + "\n", nil
}
