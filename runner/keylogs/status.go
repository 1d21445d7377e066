package keylogs

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/workspace"
)

// status is how a log stands on the connection of its source.
type status struct {
	connection *connect.Connection
	installed  bool
	// obstacle is why a log that is not installed would be of no use.
	obstacle string
}

func statusOf(ctx context.Context, w *workspace.Workspace, warehouse string, log plan.KeyLog) (status, error) {
	c, err := w.Connections.Get(ctx, cmp.Or(log.Record.KeyLog.Connection, warehouse))
	if err != nil {
		return status{}, err
	}
	result, err := c.Collect(ctx, "SELECT "+log.Installed)
	if err != nil {
		return status{}, err
	}
	found := status{connection: c, installed: result.Rows[0][0].Valid}
	if !found.installed {
		result, err = c.Collect(ctx, "SELECT "+log.Obstacle)
		if err != nil {
			return status{}, err
		}
		found.obstacle = result.Rows[0][0].Text
	}
	if found.obstacle == "" && log.Replicating != "" {
		found.obstacle, err = replicaObstacle(ctx, c, log)
	}
	return found, err
}

// replicaObstacle is empty if the server is known to receive no replicated change that a run would miss.
func replicaObstacle(ctx context.Context, c *connect.Connection, log plan.KeyLog) (string, error) {
	channels, refusal := c.Collect(ctx, log.Replicating)
	switch {
	case refusal == nil && len(channels.Rows) > 0:
		return "the server is a replica, where changes fire no triggers", nil
	case !errors.Is(refusal, warehouse.ErrStatement):
		return "", refusal
	}
	shown, err := c.Collect(ctx, log.ReplicationShows)
	if err != nil || len(shown.Rows) > 0 {
		return "", err
	}
	return fmt.Sprintf("the user may not see whether the server is a replica, where changes fire no triggers: %v", refusal), nil
}

func (s status) describe(log plan.KeyLog) string {
	source := sourceOf(log.Record)
	switch {
	case s.obstacle != "":
		return source + " gets no triggers: " + s.obstacle
	case log.Recorded:
		return fmt.Sprintf("the triggers on %s are missing, disabled or out of date, and the next run will make them again", source)
	default:
		return fmt.Sprintf("the next run will put triggers on %s, and make a table %s.%s… for the keys that they note",
			source, log.Record.KeyLog.Schema, plan.KeyLogPrefix)
	}
}

// Describe says what a run would do about each log that is not in place, or cannot be relied on.
// The dataset that asks for them is on the connection warehouse.
func Describe(ctx context.Context, w *workspace.Workspace, warehouse string, logs []plan.KeyLog) (notes []string, _ error) {
	for _, log := range logs {
		found, err := statusOf(ctx, w, warehouse, log)
		if err != nil {
			return nil, err
		}
		if !found.installed || found.obstacle != "" {
			notes = append(notes, found.describe(log))
			continue
		}
		result, err := found.connection.Collect(ctx, "SELECT "+log.Obstacle)
		if err != nil {
			return nil, err
		}
		if obstacle := result.Rows[0][0]; obstacle.Valid {
			notes = append(notes, fmt.Sprintf("no run relies on the triggers on %s: %s", sourceOf(log.Record), obstacle.Text))
		}
	}
	return notes, nil
}

// PendingStatements returns the DDL that a run would send for the logs that are not in place, each marked with its connection.
func PendingStatements(ctx context.Context, w *workspace.Workspace, warehouse string, logs []plan.KeyLog) (pending []plan.Statement, _ error) {
	for _, log := range logs {
		found, err := statusOf(ctx, w, warehouse, log)
		if err != nil {
			return nil, err
		}
		if found.installed || found.obstacle != "" {
			continue
		}
		for _, statement := range log.Install {
			statement.Connection = found.connection.Name
			pending = append(pending, statement)
		}
	}
	return pending, nil
}
