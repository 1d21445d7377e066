package tree

import (
	"slices"

	"github.com/quern-dev/quern/dialects/types"
)

// Query is one SELECT, or with Union set, the UNION ALL of several whose items line up.
type Query struct {
	Union []*Query

	Distinct bool
	Items    []Item
	From     *Source
	Joins    []Join
	// Where and Having are joined with AND.
	Where   []*Expr
	GroupBy []*Expr
	Having  []*Expr
	OrderBy []Order
	Limit   *int64
	Offset  int64
}

// Item is a result column, or an assignment to a column.
type Item struct {
	Name string
	Expr *Expr
}

// Outputs returns the items that name and type the query's result.
func (q *Query) Outputs() []Item {
	if q.Union != nil {
		return q.Union[0].Outputs()
	}
	return q.Items
}

// Sources returns what the query reads from, in order.
func (q *Query) Sources() []*Source {
	var sources []*Source
	if q.From != nil {
		sources = append(sources, q.From)
	}
	for _, join := range q.Joins {
		sources = append(sources, join.Source)
	}
	return sources
}

// Clauses returns the query's expressions, apart from its items.
func (q *Query) Clauses() []*Expr {
	exprs := appendOrder(slices.Concat(q.Where, q.GroupBy, q.Having), q.OrderBy)
	for _, join := range q.Joins {
		if join.On != nil {
			exprs = append(exprs, join.On)
		}
	}
	for _, source := range q.Sources() {
		if source.Elements != nil {
			exprs = append(exprs, source.Elements)
		}
	}
	return exprs
}

// Exprs returns all the query's own expressions.
func (q *Query) Exprs() []*Expr {
	exprs := q.Clauses()
	for _, item := range q.Items {
		exprs = append(exprs, item.Expr)
	}
	return exprs
}

// JoinKind is a join's keyword.
type JoinKind string

// The joins. A source of elements is always left joined, with no condition.
const (
	InnerJoin JoinKind = "JOIN"
	LeftJoin  JoinKind = "LEFT JOIN"
	RightJoin JoinKind = "RIGHT JOIN"
	FullJoin  JoinKind = "FULL JOIN"
	CrossJoin JoinKind = "CROSS JOIN"
)

// Join adds a source to a query.
type Join struct {
	Kind   JoinKind
	Source *Source
	On     *Expr
}

// Source is one use of a table, of a CTE, or of the elements of a JSON array.
// Columns point at it, so reading a table twice takes two.
type Source struct {
	// Alias is a wish: the printer makes it unique, and leaves it out where it adds nothing.
	Alias    string
	Table    *Table
	CTE      *CTE
	Elements *Expr
	// Spelled is a dialect's template for this source of elements, in place of its usual one.
	Spelled *Expr
	// Series is a count of rows, numbered from 0 in the column n.
	Series int

	same *Source
}

// Identity returns the source that columns point at: s itself, or the one that s was copied from.
func (s *Source) Identity() *Source {
	if s.same != nil {
		return s.same
	}
	return s
}

// Column returns a reference to one of the source's columns.
func (s *Source) Column(column types.Column) *Expr {
	return &Expr{Op: Column, Source: s, Text: column.Name, Type: column.Type, NotNull: column.NotNull}
}

// Element returns the current element of a source of elements.
func (s *Source) Element() *Expr { return &Expr{Op: Element, Source: s.Identity(), Type: JSONType} }

// Ordinal returns the position of the current element.
func (s *Source) Ordinal() *Expr { return &Expr{Op: Ordinal, Source: s.Identity(), Type: IntegerType} }

// Table is a stored table, or one that lasts for the session.
type Table struct {
	Name      types.TableName
	Temporary bool
	// Rebuildable is true when a run could make its rows again, so that a new table needs no backups.
	Rebuildable bool
	// Updated is true when later runs update its rows in place, so that a new table leaves room for that.
	Updated bool
	// AsIs keeps a CTE from standing in for the table, as when a dataset reads its own target.
	AsIs bool
	// Snapshot, if set, is the id of the one to read.
	Snapshot int64
	// Partitioning, if set, is how a new table divides its files.
	Partitioning *Partitioning
}

// Partitioning divides a table's files by each of its entries.
type Partitioning []Partition

// Partition is a column's values, or a transform of them: year, month, day, hour, or with a Size, bucket or truncate.
type Partition struct {
	Column, Transform string
	Size              int
}

// CTE is a named query. The printer puts each that a statement reaches into one WITH clause,
// under a unique name and without the columns that nothing uses.
type CTE struct {
	Name  string
	Query *Query
	// Native is the user's own query, in place of Query.
	Native *NativeQuery
	// Fence keeps the engine from moving later work into the query, or its work past later filters.
	Fence bool
	// Cheap says that running the query for each use beats keeping its rows.
	Cheap bool
}

// NativeQuery is the user's own SELECT, with any leading WITH clause apart.
type NativeQuery struct {
	Recursive  bool
	With, Body []Part
}

// Insert adds a query's rows to the columns that its items name.
type Insert struct {
	Table Table
	Query *Query
}

// Merge applies the rows of Changes to Target. Changes is a table, and no two of its rows match one target row.
// Update and Delete take the rows that match; Insert takes rows that are known not to.
type Merge struct {
	Target, Changes *Source
	On              *Expr
	Delete, Insert  *MergeAction
	Updates         []MergeAction
	// Order, if set, names the columns of Changes by which to take its rows.
	Order []types.Column
}

// MergeAction is what to do for the changes that meet When.
type MergeAction struct {
	When *Expr
	Set  []Item
}
