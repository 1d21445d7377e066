// Package dialects turns SQL trees into an engine's text. It holds the one printer and standard SQL's spellings;
// each engine's folder starts from Standard and changes what differs. Nothing here opens a connection.
package dialects

import (
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Dialect is how one version of one engine spells things, and what it can do.
type Dialect struct {
	Server types.Server
	Capabilities
	Ranges
	Names
	Syntax
	Definitions
	// Versioning is nil where nothing cheap and exact shows which rows have changed.
	Versioning *Versioning
	// Tokens is nil where the engine keeps no version of each table.
	Tokens *Tokens
	// TimeTravel is nil where only a table's present rows can be read. It needs Tokens and Publishing.
	TimeTravel *TimeTravel
	// Publishing is nil where the engine has transactions.
	Publishing *Publishing
	Triggers   Triggers

	// TypeName spells a column's type, and CastName the target of a CAST.
	TypeName, CastName func(types.Type) string
	// Stored returns the type that a column created as t has when it is read back.
	Stored func(t types.Type) types.Type
	// TextLiteral quotes text. Literal spells any other value that is not NULL.
	TextLiteral func(string) string
	Literal     func(d *Dialect, t types.Type, text string) string
	// Functions spells each operation.
	Functions map[tree.Op]Spelling
	// InView, if set, respells an operation that is marked tree.MustRaise, where a view would not raise its error.
	InView Spelling
	// Align, if set, prepares one of the values that meet as type t in a CASE or a UNION.
	Align func(value *tree.Expr, t types.Type) *tree.Expr
	// SortKey, if set, returns what to sort, partition and group by, where the engine would misjudge the key itself.
	SortKey func(key *tree.Expr) *tree.Expr
	// ShowDefinition is set where a session may be slow to see another's DDL. Its query gives a table's or view's DDL.
	ShowDefinition func(types.TableName) string

	standIns StandIns
}

// StandIns returns the CTE to read in place of a table, always the same one, or nil to read the table.
type StandIns func(types.TableName) *tree.CTE

// With returns the dialect that prints queries with CTEs in place of some tables.
func (d *Dialect) With(standIns StandIns) *Dialect {
	changed := *d
	changed.standIns = standIns
	return &changed
}

// cteFor returns the CTE that a source reads, if it reads one.
func (d *Dialect) cteFor(source *tree.Source) *tree.CTE {
	if source.Table != nil && !source.Table.AsIs {
		return d.standIn(&source.Table.Name)
	}
	return source.CTE
}

func (d *Dialect) standIn(table *types.TableName) *tree.CTE {
	if table == nil || d.standIns == nil {
		return nil
	}
	return d.standIns(*table)
}

// Capabilities are what the compiler may count on. Each has one shared fallback.
type Capabilities struct {
	// Merge is false where changes are applied by DELETE, UPDATE and INSERT.
	Merge bool
	// UpdatesSlowly is true where many rows are deleted and inserted again in less time than they are updated.
	UpdatesSlowly bool
	// FullJoin is false where it is a left join plus the unmatched rows of the right side.
	FullJoin bool
	// ExistsPerRow is true where EXISTS in an INSERT runs once for each row, so that semi and anti joins are written as plain joins.
	ExistsPerRow bool
	// SeeksNullKeys is true where tree.SameKey joins as fast as equality. Elsewhere NULL keys get a branch of their own.
	SeeksNullKeys bool
	// SlowNullKeys lists the kinds of key for which that takes an index, and which a join must not test for NULL by themselves.
	SlowNullKeys []types.Kind
	// TransactionalDDL is false where DDL commits, so that it runs on a second connection and is journalled.
	TransactionalDDL bool
	// TemporaryTables is false where making one commits, so that work tables are ordinary ones.
	TemporaryTables bool
	// ReadsTemporaryOnce is true where a query can name a temporary table only once, so that shared rows go into an ordinary one.
	ReadsTemporaryOnce bool
	// CreateAs is true where a new table is best made by CREATE TABLE AS.
	CreateAs bool
	// InlinesTransitory is true where a view that is made and dropped in one transaction is cheaper than storing rows that are read once.
	InlinesTransitory bool
	// IndexesKeys is true where a keyed target gets an index on its key.
	IndexesKeys bool
	// PrefersBoundedText is true where text of unlimited length is slow or cannot be indexed.
	PrefersBoundedText bool
	// ComputesEarly is true where a select list may be worked out for rows that WHERE then drops.
	ComputesEarly bool
	// JoinsDistinct is false where StringAgg has no DISTINCT. An earlier query then keeps each text on one row of
	// its group, by RowNumber over the keys and the Sorted text, and makes it NULL on the others.
	JoinsDistinct bool
	// MixesOrders is false where all the StringAgg and JSONAgg of one SELECT must have the same OrderBy.
	// Each other order then gets a grouped query of its own, joined back by SameKey.
	MixesOrders bool
	// OrdersJSON is false where a JSONAgg rounds long numbers unless it is tree.ByPosition, so that rows are numbered first.
	OrdersJSON bool
	// NestsSubqueries is false where an expression for which HoldsSubquery is true can be neither a group key nor
	// inside an aggregate, and cannot itself take an aggregate or a window function. An earlier query then computes
	// the inner part.
	NestsSubqueries bool
	// NoRangeOffsets is true where a RANGE frame can have no distance, so that each is joined to its rows.
	NoRangeOffsets bool
	// ViewsKeepColumns is true where replacing a view can only add columns at its end.
	ViewsKeepColumns bool
	// ReadsSnapshot is true where all the statements of a transaction see the same rows.
	ReadsSnapshot bool
	// QueriesOnlyRead is true where no function that a query calls can change a table.
	QueriesOnlyRead bool
	// CachesResults is true where a query starts paid compute, unless the same one has been answered since its tables last changed.
	CachesResults bool
	// CheapChecksum is how many rows a checksum takes too little time over to be worth avoiding. It needs tree.RowHash.
	CheapChecksum int64
	// FewChanges is one in how many of a table's rows may change before it is quicker to work them all out than to follow those.
	FewChanges int64
	// SlowStatements is true where even the smallest write takes as long as a scan of a million rows, so that work tables and locks are costly.
	SlowStatements bool
	// ShufflesJoins is true where a join sends all the rows of both sides across the cluster, unless one is a small table.
	ShufflesJoins bool
	// CountsQuickly is true where counting all the rows of a table is quicker than stopping at some number.
	CountsQuickly bool
	// MaxColumns is the most that a table can have, and MaxRowText the most characters in all its bounded text, or 0.
	MaxColumns, MaxRowText int
}

// Syntax is where the grammar of queries departs from the standard.
type Syntax struct {
	// NoBooleans is true where a condition is not a value, and a value not a condition.
	NoBooleans bool
	// BackslashEscapes is true where a backslash in a string takes the next character with it.
	BackslashEscapes bool
	// LineComment starts a comment, as -- does. FlatComments is true where one /* comment */ cannot hold another.
	LineComment  string
	FlatComments bool
	// NullsOrder is how the engine sorts NULLs.
	NullsOrder NullsOrder
	// SharesSorts is true where two windows get one sort, wrongly, if the keys of a third begin those of both.
	SharesSorts bool
	// Top is true where a limit is TOP, or OFFSET and FETCH.
	Top bool
	// OffsetLeads is true where OFFSET goes before LIMIT.
	OffsetLeads bool
	// CastsNewColumns is true where CREATE TABLE AS casts every column, since a query has types that a table cannot.
	CastsNewColumns bool
	// WithLeads is true where WITH goes before INSERT, and FlatWith where one WITH cannot be inside another.
	WithLeads, FlatWith bool
	// Recursive is the word that a WITH needs for a recursive query, with its space.
	Recursive string
	// Fence ends a query that the engine must not merge with its neighbours. Where it is empty, a huge limit does.
	Fence string
	// Inlined goes before the parenthesis of a cheap CTE that is used twice.
	Inlined string
	// Elements is the source for the elements of array {0} under {alias}. JoinElements left joins {source}.
	Elements, JoinElements string
	// Series is the source of {count} rows under {alias}, or empty where the compiler must build one.
	Series string
	// UpdateJoin and DeleteJoin have {target}, {alias}, {changes}, {on}, {when} and, in the first, {set}.
	UpdateJoin, DeleteJoin string
	// QualifiesSet is true where an assigned column needs its table's alias.
	QualifiesSet bool
	// MergeHint follows the target of a MERGE, and MergeEnd the statement.
	MergeHint, MergeEnd string
	// OneUpdateBranch is true where a MERGE can have only one.
	OneUpdateBranch bool
	// AggregateHint follows the first SELECT of a statement that joins texts or arrays. A view cannot keep it.
	// AggregateSetting does the same from before the statement.
	AggregateHint, AggregateSetting string
	// UnhashedOperator is one on which a hash join loses rows. UnhashedSetting takes the place of AggregateSetting,
	// and also turns such joins off, where the user's own SQL has that operator.
	UnhashedOperator, UnhashedSetting string
	// alwaysUnhashed is set by OverUnknownViews.
	alwaysUnhashed bool
	// BatchEnd follows each statement of a script.
	BatchEnd string
	// ScriptEnd is a last statement that a script needs, if any.
	ScriptEnd string
}

// NullsOrder says what a sort key needs so that NULLs come last.
type NullsOrder uint8

// The ways to sort NULLs.
const (
	// NullsHigh has NULLS LAST, and needs it for descending keys.
	NullsHigh NullsOrder = iota
	// NullsBySetting has NULLS LAST, and always needs it.
	NullsBySetting
	// NullsLast sorts them last in both directions.
	NullsLast
	// NullsLow has no NULLS LAST, so an ascending key needs a second one.
	NullsLow
)

// Standard returns standard SQL, as far as it goes.
func Standard(server types.Server) *Dialect {
	return &Dialect{
		Server: server,
		Capabilities: Capabilities{
			Merge: true, FullJoin: true, SeeksNullKeys: true, TransactionalDDL: true, TemporaryTables: true,
			IndexesKeys: true, JoinsDistinct: true, MixesOrders: true, OrdersJSON: true, NestsSubqueries: true, FewChanges: 10, MaxColumns: 1000,
		},
		Ranges: Ranges{Dates: Years{1, 9999}, Timestamps: Years{1, 9999}, NonFiniteFloats: true, Nanoseconds: true, NULs: true},
		Names:  Names{Open: `"`, Close: `"`, MaxName: 128},
		Syntax: Syntax{
			Recursive:    "RECURSIVE ",
			JoinElements: "LEFT JOIN LATERAL {source} ON TRUE",
			UpdateJoin:   "UPDATE {target} AS {alias}\nSET{set}\nFROM {changes}\nWHERE {on}\n  AND {when}",
			DeleteJoin:   "DELETE FROM {target} AS {alias}\nUSING {changes}\nWHERE {on}\n  AND {when}",
			BatchEnd:     ";\n",
		},
		Definitions: standardDefinitions(),
		TypeName:    StandardTypeName,
		CastName:    StandardTypeName,
		Stored:      types.Type.Computed,
		TextLiteral: StandardTextLiteral,
		Literal:     StandardLiteral,
		Functions:   standardFunctions(),
	}
}

// Has reports whether the dialect can spell an operation.
func (d *Dialect) Has(op tree.Op) bool { return d.Functions[op] != nil }
