package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/diff"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/connect"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/secret"
	"github.com/quern-dev/quern/runner/selection"
	"github.com/quern-dev/quern/runner/workspace"
)

// MaxSamples is the most rows that a diff shows of each kind of difference.
const MaxSamples = 1000

// DiffRequest says what to compare.
type DiffRequest struct {
	// Names and Exclude are as for a run.
	Names, Exclude []string
	// Against is the other environment. If it is empty, that is the one which this one defers to.
	Against string
	// Samples is the most rows to show of those added, of those removed, and for each changed column.
	Samples int64
}

// Diff is how this environment's tables differ from another's.
type Diff struct {
	Environment string      `json:"environment"`
	Against     string      `json:"against"`
	Tables      []TableDiff `json:"tables"`
}

// DiffStatus says how a table compares.
type DiffStatus string

// The statuses. A table that is not built here is listed only if it was named, or its definition has changed.
const (
	Same     DiffStatus = "same"
	Differs  DiffStatus = "different"
	New      DiffStatus = "new"
	NotBuilt DiffStatus = "not_built"
)

// TableDiff is how one table differs. Before is the other environment, and after is this one.
type TableDiff struct {
	Dataset string `json:"dataset"`
	Table   string `json:"table"`
	// Against is the table that it was compared with.
	Against string     `json:"against,omitempty"`
	Status  DiffStatus `json:"status" enum:"same,different,new,not_built"`
	// Key is empty if whole rows were compared, so that one which has changed counts as removed and added.
	Key        []string     `json:"key"`
	RowsBefore int64        `json:"rows_before"`
	RowsAfter  int64        `json:"rows_after"`
	Added      int64        `json:"added"`
	Removed    int64        `json:"removed"`
	Changed    int64        `json:"changed"`
	Columns    []ColumnDiff `json:"columns"`
	// AddedRows and RemovedRows are samples, without the withheld columns.
	AddedRows   []Row    `json:"added_rows"`
	RemovedRows []Row    `json:"removed_rows"`
	Notes       []string `json:"notes,omitempty"`
	// Own is false for the table of a write step, or of rejected rows.
	Own bool `json:"-"`
}

// ColumnDiff is a column of either table. One that a table lacks has no type there.
type ColumnDiff struct {
	Name string `json:"name"`
	// Was is its name before, if that differs.
	Was        string `json:"was,omitempty"`
	TypeBefore string `json:"type_before,omitempty"`
	TypeAfter  string `json:"type_after,omitempty"`
	// Changed counts the paired rows whose value differs.
	Changed  int64         `json:"changed"`
	Withheld bool          `json:"withheld,omitempty"`
	Samples  []ValueChange `json:"samples,omitempty"`
}

// ValueChange is one row's value in a column, before and after.
type ValueChange struct {
	Key    Row     `json:"key"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

// Compare compares the tables of some datasets with another environment's.
func Compare(ctx context.Context, shared workspace.Shared, request DiffRequest) (*Diff, error) {
	peers, err := peersOf(shared, request)
	if err != nil {
		return nil, err
	}
	w := workspace.New(shared, shared.ReadOnly())
	defer w.Close()
	graph := w.Graph(ctx)
	chosen, err := shared.Selector().Select(ctx, graph, selection.Criteria{Names: request.Names, Exclude: request.Exclude})
	if err != nil {
		return nil, err
	}
	// What has changed is followed by its definition, so that a secure_as counts before any run has recorded it.
	changed, err := shared.Selector().Select(ctx, graph, selection.Criteria{Changed: w.Changed(ctx, graph)})
	if err != nil {
		return nil, err
	}
	c := w.NewCompiler(graph, compiler.Options{Purpose: compiler.Comparing, Now: time.Now(), Selected: changed.Has})
	result := &Diff{Environment: shared.Project.Environment, Against: peers[0].Name, Tables: []TableDiff{}}
	seen := map[[2]string]bool{}
	for _, dataset := range chosen.Wanted() {
		tables, err := workspace.Call(ctx, c, func(c *compiler.Compiler) ([]compiler.TableDiff, error) {
			return c.Diff(dataset, peers, request.Samples)
		})
		if err != nil {
			return nil, c.FailureOf(dataset, err)
		}
		for i, table := range tables {
			place := [2]string{dataset.Space.Connection.Value, table.After.String()}
			if seen[place] || !table.Built && len(request.Names) == 0 && !changed.Has(dataset) {
				continue
			}
			seen[place] = true
			found := newTableDiff(dataset, table, i == 0 && !dataset.Transitory)
			if table.Plan != nil {
				connection := w.Connections.Opened(dataset.Space.Connection.Value)
				err = comparer{connection, w.Executor(connection), shared.Redactor, &found}.follow(ctx, table.Plan)
			}
			if err != nil {
				return nil, fault.Wrap(dataset.ID(), err)
			}
			result.Tables = append(result.Tables, found)
		}
	}
	return result, nil
}

// peersOf returns the environments to compare with, or why the request cannot be met.
func peersOf(shared workspace.Shared, request DiffRequest) ([]spec.Peer, error) {
	switch project := shared.Project; {
	case len(shared.Mistakes) > 0:
		return nil, shared.Mistakes.Err()
	case request.Samples < 0 || request.Samples > MaxSamples:
		return nil, fault.New(fault.ErrInvalid, "the number of samples must be from 0 to %d", MaxSamples)
	case request.Against == "" && project.Deferred == nil:
		return nil, fault.New(fault.ErrInvalid, "there is nothing to compare with: choose an environment that has defer, or name one to compare against")
	case request.Against == "":
		return project.Deferred, nil
	case request.Against == project.Environment:
		return nil, fault.New(fault.ErrInvalid, "%s is this environment: compare against another", request.Against)
	case !slices.Contains(project.Environments, request.Against):
		return nil, fault.NotFound("environment", request.Against, project.Environments)
	}
	peers, err := shared.Project.Peers(spec.Text{Value: request.Against})
	return peers, fault.AsMistakes(err)
}

func newTableDiff(dataset *spec.Dataset, table compiler.TableDiff, own bool) TableDiff {
	found := TableDiff{
		Dataset: dataset.ID(), Table: table.After.String(), Against: table.Before.String(), Status: Same, Own: own,
		Key: []string{}, Columns: []ColumnDiff{}, AddedRows: []Row{}, RemovedRows: []Row{},
	}
	switch {
	case !table.Built:
		found.Status = NotBuilt
	case table.Before == types.TableName{}:
		found.Status = New
	case table.Plan == nil:
		found.Notes = []string{"both environments read this one table"}
	}
	return found
}

// comparer follows one table's plan.
type comparer struct {
	connection *connect.Connection
	executor   *execute.Executor
	redactor   *secret.Redactor
	found      *TableDiff
}

func (c comparer) follow(ctx context.Context, p *diff.Plan) (err error) {
	defer c.cleanUp(ctx, &p.Survey, &err)
	if err := c.executor.Run(ctx, p.Survey.Statements); err != nil {
		return err
	}
	found, count := c.found, c.executor.Count
	var samples map[plan.Slot]types.Result
	byKey := p.ByKey(c.executor.Slot)
	if byKey != nil {
		samples, err = c.do(ctx, byKey)
	}
	keyed := byKey != nil && diff.Paired(c.executor.Slot)
	if err == nil && !keyed {
		samples, err = c.do(ctx, p.ByValues)
	}
	if err != nil {
		return err
	}
	found.RowsBefore, found.RowsAfter, found.Added, found.Removed = count(diff.RowsBefore), count(diff.RowsAfter), count(diff.Added), count(diff.Removed)
	found.AddedRows, found.RemovedRows = c.wholeRows(samples[diff.Added]), c.wholeRows(samples[diff.Removed])
	for i, column := range p.Columns {
		found.Columns = append(found.Columns, c.column(column, samples[diff.ChangedIn(i)]))
		if keyed {
			found.Columns[i].Changed = count(diff.ChangedIn(i))
		}
	}
	if keyed {
		found.Key, found.Changed = p.Key, count(diff.Changed)
	} else if p.Key != nil {
		found.Notes = append(found.Notes, "the key is repeated in one of the tables, so whole rows are compared")
	}
	reshaped := slices.ContainsFunc(found.Columns, func(column ColumnDiff) bool { return column.Reshaping() != "" })
	if found.Status == Same && (reshaped || found.Added+found.Removed+found.Changed > 0) {
		found.Status = Differs
	}
	return nil
}

// do sends some work's statements, and reads the samples of what they have counted.
func (c comparer) do(ctx context.Context, work *diff.Work) (samples map[plan.Slot]types.Result, err error) {
	if work.InTransaction {
		if err := c.connection.Begin(ctx); err != nil {
			return nil, err
		}
		defer func() { err = cmp.Or(err, c.connection.Session.Rollback(context.WithoutCancel(ctx))) }()
	}
	defer c.cleanUp(ctx, work, &err)
	samples, err = map[plan.Slot]types.Result{}, c.executor.Run(ctx, work.Statements)
	for _, sample := range work.Samples {
		if err == nil && c.executor.Count(sample.Of) > 0 {
			samples[sample.Of], err = collect(ctx, c.connection, sample.SQL, sample.Columns)
		}
	}
	return samples, err
}

// cleanUp drops some work's tables, even after a cancel. An earlier error stays.
func (c comparer) cleanUp(ctx context.Context, work *diff.Work, err *error) {
	*err = cmp.Or(*err, c.executor.Run(context.WithoutCancel(ctx), work.Cleanup))
}

func (c comparer) column(column diff.Column, sample types.Result) ColumnDiff {
	found := ColumnDiff{Name: column.Name, Withheld: column.Withheld}
	if column.After != nil {
		found.TypeAfter = column.After.Type.String()
	}
	if column.Before != nil {
		found.TypeBefore = column.Before.Type.String()
		if !strings.EqualFold(column.Before.Name, column.Name) {
			found.Was = column.Before.Name
		}
	}
	for _, row := range sample.Rows {
		key := len(row) - 2
		change := ValueChange{Key: c.row(sample.Columns[:key], row), Before: c.value(row[key]), After: c.value(row[key+1])}
		excerpts(change.Before, change.After)
		found.Samples = append(found.Samples, change)
	}
	return found
}

func (c comparer) wholeRows(sample types.Result) []Row {
	rows := []Row{}
	for _, row := range sample.Rows {
		rows = append(rows, c.row(sample.Columns, row))
	}
	return rows
}

func (c comparer) row(columns []types.Column, values types.Row) Row {
	row := Row{}
	for i, column := range columns {
		row[column.Name] = c.value(values[i])
		excerpts(row[column.Name])
	}
	return row
}

func (c comparer) value(value types.Value) *string {
	value.Text = c.redactor.Text(value.Text)
	return cell(value)
}
