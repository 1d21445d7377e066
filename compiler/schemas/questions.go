package schemas

import (
	"errors"
	"fmt"

	"github.com/quern-dev/quern/compiler/lower"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

var (
	// ErrWaiting means that a question cannot be asked until the queued statements have been executed.
	ErrWaiting = errors.New("a question waits for statements to be executed")
	// ErrUnbuilt means that some rows cannot be had until a run has built them.
	ErrUnbuilt = errors.New("it reads a dataset on another connection that has not been built; run that first")
)

// StandIn is what questions read in place of a table that is not yet as its plan would leave it. It has either Plan or Query.
type StandIn struct {
	Table *types.Table
	// Plan gives the rows of a dataset's table.
	Plan func() *rel.Node
	// Query gives the rows in the server's dialect, or nil to read the table itself. It may queue the statements that make them.
	Query func() (*tree.Query, error)
	// Transitory tables never exist outside a run. Missing is true when the table does not exist at all.
	Transitory, Missing bool
}

// Queue notes statements that the compiler's caller must execute before any further question is asked.
func (c *Connection) Queue(statements []plan.Statement) { c.queued = append(c.queued, statements...) }

// Ask runs a small query that reads some tables.
func (c *Connection) Ask(purpose, sql string, tables []types.TableName) (types.Result, error) {
	if c.queued != nil {
		return types.Result{}, ErrWaiting
	}
	return c.warehouse.Ask(plan.Statement{Kind: plan.Read, Purpose: purpose, SQL: sql}, tables)
}

// NewFields returns an empty set of fields, whose queries are in the plans' dialect.
func (c *Connection) NewFields() *rel.Fields { return rel.NewFields(lower.For(c.Dialect)) }

// Runnable prints a query of the server's dialect so that it can run now, with the stand-ins in place of their tables.
// With fenced, no filter of the query is tried on rows that such a table would never have held.
func (c *Connection) Runnable(query *tree.Query, fenced bool) (string, error) {
	var failure error
	sql, err := c.withStandIns(c.ServerDialect(), fenced, func(standIn *StandIn) *tree.Query {
		rows, err := c.rowsOf(standIn)
		failure = errors.Join(failure, err)
		return rows
	}).Select(query)
	return sql, errors.Join(failure, err)
}

// rowsOf returns a stand-in's query in the server's dialect.
func (c *Connection) rowsOf(standIn *StandIn) (*tree.Query, error) {
	if standIn.Plan != nil {
		return c.lowerStandIn(standIn.Plan()), nil
	}
	return standIn.Query()
}

// WithTransitory prints a query with the transitory datasets that it reads inside it.
func (c *Connection) WithTransitory(query *tree.Query, fenced bool) (string, error) {
	return c.withStandIns(c.Dialect, fenced, func(standIn *StandIn) *tree.Query {
		if !standIn.Transitory {
			return nil
		}
		return lower.Query(c.Dialect, standIn.Plan())
	}).SelectForClient(query)
}

// withStandIns returns a dialect that reads a query in place of each table for whose stand-in rows gives one.
func (c *Connection) withStandIns(dialect *dialects.Dialect, fenced bool, rows func(*StandIn) *tree.Query) *dialects.Dialect {
	if len(c.StandIns) == 0 {
		return dialect
	}
	made := map[types.TableName]*tree.CTE{}
	return dialect.With(func(name types.TableName) *tree.CTE {
		if _, asked := made[name]; !asked && c.StandIns[name] != nil {
			made[name] = nil
			if query := rows(c.StandIns[name]); query != nil {
				made[name] = &tree.CTE{Name: c.foreign.serverName(name.Name), Query: query, Fence: fenced && query.Union == nil}
			}
		}
		return made[name]
	})
}

// Describe asks for the columns of a query in the server's dialect. It needs no rows, so a stand-in has only NULLs.
func (c *Connection) Describe(query *tree.Query) ([]types.Column, error) {
	columns, err := c.describe(query)
	return c.foreign.translate(columns), err
}

// DescribeAll asks for the columns of a native query or of a view.
func (c *Connection) DescribeAll(source *tree.Source) ([]types.Column, error) {
	columns, err := c.describe(c.allOf(source))
	c.foreign.noteColumns(source, columns)
	return c.foreign.translate(columns), err
}

// TextToDescribe returns what DescribeAll would send. It is empty if that would fail.
func (c *Connection) TextToDescribe(source *tree.Source) string {
	sql, err := c.overNulls(c.allOf(source))
	if err != nil {
		return ""
	}
	return sql
}

func (c *Connection) allOf(source *tree.Source) *tree.Query {
	star := &tree.Expr{Op: tree.Native, Parts: []tree.Part{{Text: "*"}}}
	return &tree.Query{Items: []tree.Item{{Expr: star}}, From: c.foreign.serverSource(source)}
}

// overNulls prints a query with a row of NULLs for each stand-in.
func (c *Connection) overNulls(query *tree.Query) (string, error) {
	return c.withStandIns(c.ServerDialect(), false, func(standIn *StandIn) *tree.Query {
		nulls := &tree.Query{}
		for _, column := range c.ServerColumns(standIn.Table.Columns) {
			nulls.Items = append(nulls.Items, tree.Item{Name: column.Name, Expr: tree.Null(column.Type)})
		}
		return nulls
	}).Select(query)
}

func (c *Connection) describe(query *tree.Query) ([]types.Column, error) {
	sql, err := c.overNulls(query)
	if err != nil {
		return nil, Refuse(err)
	}
	columns, err := c.warehouse.Describe(sql)
	if errors.As(err, new(Refusal)) {
		err = fmt.Errorf("%s refuses this: %w", c.ServerDialect().Server.Product, err)
	}
	return columns, err
}
