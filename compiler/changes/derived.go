package changes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// A view or a transitory dataset keeps no rows from one run to the next, so it has no changes to publish.
// Its readers follow the tables behind it instead, with its query as a part of their own plan.

// derivation is how such rows come from other tables. As a tracker, it follows only the definition.
type derivation struct {
	table  *types.Table
	digest string
	// tables are those that it reads. Columns has what it reads of each, where that is known.
	tables  []types.TableName
	columns map[types.TableName][]types.Column
	// volatile says why the same tables may give other rows.
	volatile string
	// alwaysStored is true for a transitory dataset that is never a view.
	alwaysStored bool
}

// derivationOf is nil for a table, and for someone else's view, whose own tables Quern may have no right to read.
func derivationOf(s *session, table *types.Table) *derivation {
	if found := s.Connection.Transitory[table.Name]; found != nil {
		// Stored rows follow from the tables only until something writes there.
		if !found.Inlined && s.snapshot != nil && !s.snapshot.IsSealed(table.Name) {
			return nil
		}
		return &derivation{table: table, digest: found.Digest(), tables: found.Reads, alwaysStored: !found.MayInline}
	}
	if !table.View || s.Dialect.ShowView == "" || !canTrack(s.Dialect) || s.ViewOwner(table.Name) == nil {
		return nil
	}
	view, sql, whyNot := readView(s, table)
	if view == nil {
		return &derivation{table: table, volatile: whyNot}
	}
	return &derivation{table: table, digest: dialects.Digest(sql), tables: view.Tables, columns: view.Columns}
}

// readView asks the server for a view's query, since someone may have replaced it.
func readView(s *session, table *types.Table) (view *source.View, sql, whyNot string) {
	ask := s.askOnce
	if s.snapshot == nil {
		ask = s.ask
	}
	query := viewQuery(s, table)
	if s.snapshot != nil && s.Dialect.Tokens != nil && s.snapshot.Answer(table.Name, query) == nil {
		readViewsAhead(s, table)
	}
	if row := ask("read the query of "+table.Name.Name, query, table.Name); len(row) > 0 {
		sql = row[len(row)-1].Text
	}
	view, whyNot = source.ReadView(s.Unit, table, sql)
	return view, sql, whyNot
}

func viewQuery(s *session, view *types.Table) string {
	name := view.Name
	name.Schema = cmp.Or(name.Schema, s.Connection.Home())
	return s.Dialect.About(cmp.Or(s.Dialect.ShowUnprotectedView, s.Dialect.ShowView), name)
}

func (d *derivation) since(last plan.Cursor) answer {
	if d.volatile != "" {
		return unknown("%s is a view, and %s", d.table.Name.Name, d.volatile)
	}
	return hasChanged(d.table, last, plan.Cursor{Version: plan.Version{Method: plan.ByDefinition, Digest: d.digest}}, "since it has been redefined")
}

// isStill reports whether none of the tables behind an input has changed.
func isStill(in *input, inputs []*input) bool {
	return in.isNothing() && (in.derived == nil || !slices.ContainsFunc(in.derived.tables, func(name types.TableName) bool {
		return !isStill(inputNamed(inputs, name), inputs)
	}))
}

// expanded returns a fork of some rows, with operators in place of its native queries and of its views.
func expanded(s *session, rows *rel.Frame, inputs []*input) (*rel.Frame, error) {
	const mostViews = 200
	node, whyNot := rel.Expand(rows.Node)
	views := 0
	var expand func(*rel.Node) *rel.Node
	expand = func(root *rel.Node) *rel.Node {
		return rel.Transform([]*rel.Node{root}, func(_, n *rel.Node) *rel.Node {
			scan, _ := n.Op().(rel.Scan)
			in := inputNamed(inputs, scan.Table.Name)
			if whyNot != "" || in == nil || in.derived == nil || in.derived.alwaysStored && isStill(in, inputs) {
				return n
			}
			views++
			var query *rel.Node
			query, whyNot = planOf(s, in.table, scan)
			if views > mostViews {
				whyNot = "it reads through too many views"
			}
			if whyNot != "" {
				return n
			}
			return expand(query)
		})[0]
	}
	node = expand(node)
	if whyNot == "" && views > 0 {
		node, whyNot = rel.Expand(node) // which looks for ties
	}
	if whyNot != "" {
		return nil, errors.New(whyNot)
	}
	rows = rows.Fork()
	rows.Node = node
	return rows, nil
}

// planOf returns the operators for a scan of a view, or says why there are none.
func planOf(s *session, table *types.Table, scan rel.Scan) (query *rel.Node, whyNot string) {
	if !table.View {
		return nil, table.Name.Name + " is transitory, and all its rows have been worked out"
	}
	described := *table
	if !s.Dialect.CastsViewColumns { // so the engine may have given them other types than the compiler
		columns, err := s.Connection.DescribeAll(&tree.Source{Table: &tree.Table{Name: table.Name, AsIs: true}})
		if err != nil {
			return nil, err.Error()
		}
		described.Columns = columns
	}
	view, _, whyNot := readView(s, &described)
	if view != nil {
		query, whyNot = view.Plan(scan)
	}
	if whyNot != "" {
		return nil, fmt.Sprintf("%s is a view, and %s", table.Name.Name, whyNot)
	}
	return query, ""
}

// ReadersFollow reports whether every reader of a transitory dataset can refresh from the changes behind it, if it is left a view.
func ReadersFollow(u *unit.Unit, sources *source.Set, rows *rel.Frame, digest string) bool {
	s := &session{Unit: u, script: u.NewScript(), snapshot: u.Connection.Snapshot()}
	if !s.inRun() || u.Options.FullRefresh || sources.Landings.Pending() {
		return false
	}
	var record *plan.Record
	for _, reader := range u.Graph.LastingReaders(u.Dataset) {
		if !u.Options.Selected(reader) {
			continue
		}
		record = s.recordOf(reader)
		if !record.Follows || record.Cursors[u.Target.Name.String()].Version.Digest != digest {
			return false
		}
	}
	return record != nil && !slices.ContainsFunc(listInputs(s, sources, rows, true), func(in *input) bool {
		tracker := scanningTracker(s, in, true)
		if tracker == nil {
			return true
		}
		in.answer = tracker.since(cursorIn(record, in.table.Name.String()))
		return s.whyUseless(in) != ""
	})
}
