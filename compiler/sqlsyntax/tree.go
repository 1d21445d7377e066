package sqlsyntax

// Statement is a parsed text.
type Statement struct {
	Text   string
	Tokens []Token
	// Query is nil for a fragment. Its leading WITH clause has the tokens before Body.
	Query *Query
	// Tables are the names that stand where a table does, in order, apart from those of CTEs.
	Tables []*Source
	// Sources are the tables, and all else that a FROM clause lists or joins.
	Sources []*Source
	// CTEs are all that it defines, at any depth.
	CTEs []*CTE
	// Unknown is the first thing that the parser does not know. If there is one, only Tables and the outermost WITH are whole.
	Unknown *Error
}

// Range is the tokens from First up to, but not including, End.
type Range struct{ First, End int }

// Bytes returns where some tokens start and end in the text.
func (s *Statement) Bytes(r Range) (start, end int) {
	start = s.Tokens[r.First].Start
	return start, max(start, s.Tokens[max(r.End-1, 0)].End)
}

// Written returns the text of some tokens.
func (s *Statement) Written(r Range) string {
	start, end := s.Bytes(r)
	return s.Text[start:end]
}

// Name is one part of a dotted name.
type Name struct {
	Text   string
	Quoted bool
}

// Texts returns the parts of a dotted name without their quotes.
func Texts(path []Name) []string {
	texts := make([]string, len(path))
	for i, name := range path {
		texts[i] = name.Text
	}
	return texts
}

// Query is a SELECT, a VALUES list, a set operation, or another query in parentheses. It has one of Select, Rows and Operands.
type Query struct {
	With      []*CTE
	Recursive bool
	// Body is all that follows the WITH clause.
	Body Range

	Select *Select
	Rows   [][]*Expr
	// Operator is union, intersect or except. It is empty for one operand.
	Operator    string
	All, ByName bool
	Operands    []*Query

	OrderBy       []Order
	Limit, Offset *Expr
	// LooseLimit is true for PERCENT and WITH TIES.
	LooseLimit bool
}

// CTE is one definition of a WITH clause.
type CTE struct {
	Range
	Name    Name
	Columns []Name
	Query   *Query
	// Recursive is true if it reads itself.
	Recursive bool
}

// Select is one SELECT, without the order and limit that its Query has.
type Select struct {
	Distinct   bool
	DistinctOn []*Expr
	Items      []*Item
	From       []*Source
	// FromRange has the tokens after the word FROM.
	FromRange              Range
	Where, Having, Qualify *Expr
	// GroupBy lists the keys, those inside grouping sets too. Grouped is true even where it lists none.
	GroupBy             []*Expr
	Grouped, GroupByAll bool
	// Sets are its groupings, as positions in GroupBy. A plain list has one. It is nil for WITH ROLLUP, or if there are too many.
	Sets    [][]int
	Windows []*Window
	// top is true if the limit stands before the list.
	top bool
}

// Item is an entry of a select list: an expression, or with a nil Expr a star.
type Item struct {
	Range
	Expr  *Expr
	Alias Name
	// Qualifier comes before a star, and Exclude and Replace after it.
	Qualifier, Exclude []Name
	Replace            []*Item
}

// Source is an entry of a FROM clause. It has one of Path, Query, Function and Join.
type Source struct {
	// Range covers a table's name.
	Range
	Path []Name
	// CTE is the one that Path names, if it names one.
	CTE      *CTE
	Query    *Query
	Function *Expr
	Join     *Join
	Alias    Name
	Columns  []Name
	// Lateral is true if it is marked as reading the sources before it.
	Lateral bool
	// NoAlias is true where it cannot have one, as after TABLE.
	NoAlias bool
}

// Join is two sources and how they meet. Kind is inner, left, right, full, cross, semi or anti.
type Join struct {
	Kind        string
	Left, Right *Source
	On          *Expr
	Using       []Name
	Natural     bool
}

// Order is a sort key. Nulls is first, last or empty.
type Order struct {
	// Range has the key with its direction.
	Range
	Expr       *Expr
	Descending bool
	Nulls      string
}

// Window is an OVER clause, or an entry of a WINDOW clause. Base names the one that it adds to.
type Window struct {
	Name, Base  Name
	PartitionBy []*Expr
	OrderBy     []Order
	Frame       Range
}

// Kind is what an expression is.
type Kind uint8

// The kinds of expression.
const (
	// Constant is a literal. Embedded is {{ … }}, and Column a dotted name.
	Constant Kind = iota
	Embedded
	Column
	// Call has the function's name in Name. A cast is a call too.
	Call
	// Subquery gives a value, or the values for IN, ANY or ALL. Exists tests for rows.
	Subquery
	Exists
	And
	Or
	Not
	// Comparison has its operator in Name, such as =, in, like or "is distinct from". Its Args are what it compares.
	Comparison
	// Operation is operands with other operators between them, whose precedence is the engine's business.
	Operation
	// Enclosed is anything else that holds together: parentheses, CASE, or a list in brackets. Its Name is its first token.
	Enclosed
)

// Expr is a scalar expression.
type Expr struct {
	Range
	Kind Kind
	Name string
	Path []Name
	// Args are all the expressions directly inside it, in order, apart from those of Over.
	Args  []*Expr
	Query *Query
	// Operators are those of an Operation, in lower case.
	Operators []string
	// Negated marks NOT IN, IS NOT and their like.
	Negated bool
	// Star marks count(*). Modified marks a call with more than DISTINCT and arguments, such as FILTER or ORDER BY.
	Star, Distinct, Modified bool
	// Over starts at the token OverAt.
	Over   *Window
	OverAt int
}

// Bare returns the expression without the parentheses around it.
func (e *Expr) Bare() *Expr {
	for e.Kind == Enclosed && e.Name == "(" && len(e.Args) == 1 {
		e = e.Args[0]
	}
	return e
}

// Conjuncts splits a condition, which may be nil, at its outermost ANDs.
func (e *Expr) Conjuncts() (all []*Expr) {
	if e == nil {
		return nil
	} else if e.Bare().Kind != And {
		return []*Expr{e.Bare()}
	}
	for _, arg := range e.Bare().Args {
		all = append(all, arg.Conjuncts()...)
	}
	return all
}

// Exprs returns the keys of a window, which may be nil.
func (w *Window) Exprs() (all []*Expr) {
	if w == nil {
		return nil
	}
	all = append(all, w.PartitionBy...)
	for _, key := range w.OrderBy {
		all = append(all, key.Expr)
	}
	return all
}
