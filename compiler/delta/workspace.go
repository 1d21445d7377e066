package delta

import (
	"cmp"
	"errors"
	"slices"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/rewrite"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// workspace stores the small tables that changes pass through, and finds rows by them.
type workspace struct {
	*load.Script
	// regions lists those that have been stored.
	regions []stored
	err     error
}

// stored is a table with a column for each of some values.
type stored struct {
	table   tree.Table
	columns []types.Column
	// filled is the position in the script of the statement that gives a work table its first rows.
	filled int
}

func (w *workspace) scan(s stored) *rel.Frame { return w.ScanTable(s.table, "", s.columns) }

// open returns a table's rows with all its columns.
func (w *workspace) open(s stored) selection {
	rows := w.scan(s)
	return selection{rows.Relation, rows.Refs(rel.IDs(rows.Columns)...)}
}

func (w *workspace) fail(err error) { w.err = cmp.Or(w.err, err) }

// selection is a relation and some values over its rows.
type selection struct {
	rows   *rel.Relation
	values []*tree.Expr
}

// output returns the plan that gives the values under some names.
func (s selection) output(names []string) *rel.Node {
	rows, items := s.rows.Fork(), make([]tree.Item, len(names))
	for i, name := range names {
		items[i] = tree.Item{Name: name, Expr: rows.Ref(rows.Define(name, s.values[i]))}
	}
	return rows.Output(items...)
}

// namesOf gives each of some values a column name of its own.
func namesOf(values []*tree.Expr) []string {
	taken, names := rel.Names{}, make([]string, len(values))
	for i, value := range values {
		wish := ""
		if value.Op == tree.Field {
			wish = value.Text
		}
		names[i] = taken.Claim(cmp.Or(wish, "value"), "_")
	}
	return names
}

// store puts the rows of some selections into a new work table, with a statement for each.
func (w *workspace) store(purpose, role string, selections ...selection) stored {
	names := namesOf(selections[0].values)
	s := stored{table: w.WorkTable(role)}
	for i, each := range selections {
		output := each.output(names)
		if i == 0 {
			s.columns = w.Keep(purpose, s.table, w.query(output))
			s.filled = len(w.Statements) - 1
		} else {
			w.insert(purpose, s, each, nil)
		}
		for j, item := range output.Op().(rel.Output).Items {
			s.columns[j].NotNull = s.columns[j].NotNull && item.Expr.NotNull
		}
	}
	return s
}

// storeToJoin is store with statistics, which tell the engine to start from this table and to look up rows in the large ones.
func (w *workspace) storeToJoin(purpose, role string, selections ...selection) stored {
	s := w.store(purpose, role, selections...)
	w.Analyze(s.table, nil)
	return s
}

func (w *workspace) insert(purpose string, into stored, rows selection, onlyIf *plan.Condition) {
	query := w.query(rows.output(types.ColumnNames(into.columns)))
	w.Add(plan.Statement{Purpose: purpose, SQL: w.Insert(into.table, query), OnlyIf: onlyIf})
}

func (w *workspace) query(output *rel.Node) *tree.Query {
	w.admit(output)
	return rel.From(output.Input()).Query(output.Op().(rel.Output).Items...)
}

// admit notes a plan that names a work table twice, on an engine that cannot.
func (w *workspace) admit(output *rel.Node) {
	if !w.Dialect.ReadsTemporaryOnce {
		return
	}
	root := rewrite.ForDialect(w.Dialect, output)[0]
	uses, reads := map[*rel.Node]int{root: 1}, map[types.TableName]int{}
	for _, n := range slices.Backward(rel.Nodes(root)) {
		for _, input := range n.Inputs() {
			uses[input] = min(uses[input]+uses[n], 2)
		}
		if scan, scans := n.Op().(rel.Scan); scans && scan.Table.Temporary {
			reads[scan.Table.Name] += uses[n]
		}
	}
	for _, count := range reads {
		if count > 1 {
			w.err = errors.New("its steps read the same rows twice, which this engine cannot do with a work table")
		}
	}
}

// union returns the rows of some selections as one.
func union(label string, selections ...selection) selection {
	if len(selections) == 1 {
		return selection{selections[0].rows.Fork(), selections[0].values}
	}
	branches := make([]rel.Branch, len(selections))
	for i, each := range selections {
		rows := each.rows.Fork()
		values := make([]*tree.Expr, len(each.values))
		for j, value := range each.values {
			values[j] = value
			if value.Op != tree.Literal {
				values[j] = rows.Ref(rows.Define("value", value))
			}
		}
		branches[i] = rel.Branch{Relation: rows, Values: values}
	}
	rows, ids := selections[0].rows.Union(label, namesOf(selections[0].values), branches...)
	return selection{rows, rows.Refs(ids...)}
}

// defined returns the selection's rows with a field for each value.
func (s selection) defined() (*rel.Relation, []tree.FieldID) {
	rows, ids := s.rows.Fork(), make([]tree.FieldID, len(s.values))
	for i, value := range s.values {
		ids[i] = rows.Define("value", value)
	}
	return rows, ids
}
