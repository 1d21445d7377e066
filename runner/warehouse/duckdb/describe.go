package duckdb

import (
	"context"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// Describe prepares the query, which takes half the time of running DESCRIBE. Only that spells every type in full, so it has the last word.
func (s *session) Describe(ctx context.Context, sql string) ([]types.Column, error) {
	if s.Ready(ctx) == nil && !s.InTransaction() {
		if columns := s.conn.preparedColumns(ctx, sql); columns != nil {
			return columns, nil
		}
	}
	var columns []types.Column
	// On its own, DESCRIBE would also take a table's name, and run any statement after a semicolon.
	err := s.Each(ctx, "DESCRIBE "+base.Subquery(sql), func(row types.Row) {
		columns = append(columns, types.Column{Name: row[0].Text, Type: typeOf(row[1].Text)})
	})
	return columns, err
}

// preparedColumns is nil unless the text is one valid query, without parameters, whose columns all have plain types.
func (c *conn) preparedColumns(ctx context.Context, sql string) (columns []types.Column) {
	writable := c.db.addReading(1)
	defer c.db.addReading(-1)
	// Binding evaluates a table function's arguments, which only a transaction would keep a reader from writing with.
	if c.readOnly && writable || strings.ContainsRune(sql, 0) || c.setOptimizer(false) != nil {
		return nil
	}
	defer c.interruptWith(ctx)()
	var extracted mapping.ExtractedStatements
	defer mapping.DestroyExtracted(&extracted)
	if mapping.ExtractStatements(c.handle, sql, &extracted) != 1 {
		return nil
	}
	var statement mapping.PreparedStatement
	defer mapping.DestroyPrepare(&statement)
	if mapping.PrepareExtractedStatement(c.handle, extracted, 0, &statement) == mapping.StateError ||
		mapping.PreparedStatementType(statement) != mapping.StatementTypeSelect || mapping.NParams(statement) > 0 {
		return nil
	}
	for i := range mapping.PreparedStatementColumnCount(statement) {
		native := plainType(mapping.PreparedStatementColumnLogicalType(statement, i))
		if native == "" {
			return nil
		}
		columns = append(columns, types.Column{Name: mapping.PreparedStatementColumnName(statement, i), Type: typeOf(native)})
	}
	return columns
}

// plainType spells a type as DESCRIBE does, and frees it. It is empty for one that has parts, or a name of the user's.
func plainType(logical mapping.LogicalType) string {
	defer mapping.DestroyLogicalType(&logical)
	native, decode := readType(logical)
	if alias := mapping.LogicalTypeGetAlias(logical); decode == nil || alias != "" && alias != native {
		return ""
	}
	return native
}

// setOptimizer spares queries that are only prepared the optimizer. It stays off from one to the next, since switching takes as long as they do.
func (c *conn) setOptimizer(on bool) error {
	if c.unoptimized != on {
		return nil
	}
	sql := "SET SESSION enable_optimizer = false"
	if on {
		sql = "RESET SESSION enable_optimizer"
	}
	err := c.run(sql)
	if err == nil {
		c.unoptimized = !on
	}
	return err
}
