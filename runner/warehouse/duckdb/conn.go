package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

const beginReadOnlySQL = "BEGIN TRANSACTION READ ONLY"

// conn is a base.Conn on one DuckDB connection.
type conn struct {
	db       *database
	handle   mapping.Connection
	readOnly bool
	// keepOpen is true for a server's session, after which the file stays open for a moment.
	keepOpen bool
	// used is true once it has run anything but queries, which may have changed the database or left a setting behind.
	used bool
	// inReadOnlyTransaction is true while a read-only session is in a transaction.
	inReadOnlyTransaction bool
	// unoptimized is true from the describing of a query until the next statement.
	unoptimized bool
}

// run runs one of the package's own short statements.
func (c *conn) run(sql string) error {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if mapping.Query(c.handle, sql, &result) == mapping.StateError {
		return errors.New(mapping.ResultError(&result))
	}
	return nil
}

// beginReadOnly starts a read-only transaction, which is what keeps a reader from changing a file that writers share.
func (c *conn) beginReadOnly() error {
	c.db.addReading(1)
	c.inReadOnlyTransaction = true
	return cmp.Or(c.setOptimizer(true), c.run(beginReadOnlySQL))
}

func (c *conn) endReadOnly(sql string) error {
	defer c.db.addReading(-1)
	c.inReadOnlyTransaction = false
	return c.run(sql)
}

// interruptWith interrupts whatever the connection is doing when ctx ends, until done is called.
func (c *conn) interruptWith(ctx context.Context) (done func()) {
	returned, interruptsStopped := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interruptsStopped)
		for { // starting a statement clears an earlier interrupt
			mapping.Interrupt(c.handle)
			select {
			case <-returned:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() {
		close(returned)
		if !stop() {
			<-interruptsStopped
		}
	}
}

// beginStatement readies the connection for one statement, which is interrupted when ctx ends. Call endStatement afterwards.
func (c *conn) beginStatement(ctx context.Context) (endStatement func() error, err error) {
	err = c.setOptimizer(true)
	done := c.interruptWith(ctx)
	ownTransaction := err == nil && c.readOnly && !c.inReadOnlyTransaction
	if ownTransaction {
		err = c.beginReadOnly()
	}
	return func() error {
		done()
		if ownTransaction {
			return c.endReadOnly("COMMIT") // which keeps temporary tables, and rolls back after an error
		}
		return nil
	}, err
}

func (c *conn) Exec(ctx context.Context, sql string) (rows int64, err error) {
	switch {
	case c.readOnly && !c.inReadOnlyTransaction && sql == beginReadOnlySQL:
		return 0, c.beginReadOnly()
	case c.inReadOnlyTransaction && (sql == "COMMIT" || sql == "ROLLBACK"):
		return 0, c.endReadOnly(sql)
	}
	endStatement, err := c.beginStatement(ctx)
	defer func() { err = cmp.Or(err, endStatement()) }()
	if err != nil {
		return 0, err
	}
	statement, err := c.prepare(sql)
	if err != nil {
		return 0, err
	}
	defer mapping.DestroyPrepare(&statement)
	return execute(statement)
}

// execute runs a statement to its end and returns the rows that it wrote.
func execute(statement mapping.PreparedStatement) (int64, error) {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if bindings.ExecutePrepared(statement, &result) == mapping.StateError {
		return 0, errors.New(mapping.ResultError(&result))
	}
	if mapping.ResultReturnType(result) == mapping.ResultTypeQueryResult || mapping.ColumnType(&result, 0) != mapping.TypeBigInt {
		return 0, nil
	}
	return firstCount(result), nil
}

// firstCount reads the first cell of a result, which is a BIGINT. It is 0 without rows.
func firstCount(result mapping.Result) int64 {
	chunk := mapping.FetchChunk(result)
	defer mapping.DestroyDataChunk(&chunk)
	if chunk.Ptr == nil || mapping.DataChunkGetSize(chunk) == 0 {
		return 0
	}
	return valueAt[int64](mapping.VectorGetData(mapping.DataChunkGetVector(chunk, 0)), 0)
}

var statementsWithoutEffect = []mapping.StatementType{mapping.StatementTypeSelect, mapping.StatementTypeTransaction}

// prepare returns the last statement of sql, having run those before it: DuckDB itself expands a PIVOT into several.
func (c *conn) prepare(sql string) (statement mapping.PreparedStatement, err error) {
	if strings.ContainsRune(sql, 0) {
		return statement, errors.New("the statement holds a NUL character, at which DuckDB would cut it")
	}
	var extracted mapping.ExtractedStatements
	defer mapping.DestroyExtracted(&extracted)
	count := mapping.ExtractStatements(c.handle, sql, &extracted)
	if count == 0 {
		return statement, errors.New(cmp.Or(mapping.ExtractStatementsError(extracted), "Parser Error: there is no statement"))
	}
	for i := mapping.IdxT(0); err == nil; i++ {
		state := mapping.PrepareExtractedStatement(c.handle, extracted, i, &statement)
		if state != mapping.StateError && !slices.Contains(statementsWithoutEffect, mapping.PreparedStatementType(statement)) {
			c.db.noteUse(c)
		}
		switch {
		case state == mapping.StateError:
			err = errors.New(mapping.PrepareError(statement))
		case c.readOnly && mapping.PreparedStatementType(statement) == mapping.StatementTypeTransaction:
			err = errors.New("a read-only session cannot run transaction statements")
		case i == count-1:
			return statement, nil
		default:
			_, err = execute(statement)
		}
		mapping.DestroyPrepare(&statement)
	}
	return statement, err
}

func (c *conn) Open(ctx context.Context, sql string) (base.Cursor, error) {
	endStatement, err := c.beginStatement(ctx)
	r := &cursor{endStatement: endStatement}
	if err == nil {
		err = r.start(c, sql)
	}
	if err != nil {
		_ = r.Close(true) // the first error is the cause
		return nil, err
	}
	return r, nil
}

// start runs a statement. A query streams, and DuckDB turns the types that have no decoder here into text.
func (r *cursor) start(c *conn, sql string) (err error) {
	r.statement, err = c.prepare(sql)
	if err != nil {
		return err
	}
	run := bindings.ExecutePrepared
	if mapping.PreparedStatementType(r.statement) == mapping.StatementTypeSelect {
		run = bindings.ExecutePreparedStreaming
		for i := range mapping.PreparedStatementColumnCount(r.statement) {
			r.addColumn(mapping.PreparedStatementColumnName(r.statement, i), mapping.PreparedStatementColumnLogicalType(r.statement, i))
		}
		if slices.ContainsFunc(r.decoders, func(d decoder) bool { return d == nil }) {
			mapping.DestroyPrepare(&r.statement)
			r.statement, err = c.prepare(r.castToText(sql))
			if err != nil {
				return err
			}
		}
	}
	if run(r.statement, &r.result) == mapping.StateError {
		return errors.New(mapping.ResultError(&r.result))
	}
	if mapping.ResultReturnType(r.result) != mapping.ResultTypeQueryResult {
		r.columns, r.decoders = nil, nil
		return nil
	}
	// The result has the last word on its types: running a statement may bind it again.
	declared := r.columns
	r.columns, r.decoders = nil, nil
	for i := range mapping.ColumnCount(&r.result) {
		r.addColumn(mapping.ColumnName(&r.result, i), mapping.ColumnLogicalType(&r.result, i))
		if r.decoders[i] == nil {
			return fmt.Errorf("the statement ran, but its column %s can be shown only if it is cast to VARCHAR", r.columns[i].Name)
		}
	}
	if r.cast {
		r.columns = declared
	}
	r.builder = base.NewRowBuilder(len(r.columns))
	r.vectors = make([]vector, len(r.columns))
	return nil
}

func (r *cursor) addColumn(name string, logical mapping.LogicalType) {
	defer mapping.DestroyLogicalType(&logical)
	native, decode := readType(logical)
	r.columns, r.decoders = append(r.columns, types.Column{Name: name, Type: typeOf(native)}), append(r.decoders, decode)
}

// castToText wraps a query, whose order DuckDB keeps.
func (r *cursor) castToText(sql string) string {
	r.cast = true
	columns := make([]string, len(r.decoders))
	for i, decode := range r.decoders {
		columns[i] = fmt.Sprint("#", i+1)
		if decode == nil {
			columns[i] += "::VARCHAR"
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + base.Subquery(sql)
}

func (c *conn) Close() error {
	c.db.mutex.Lock()
	defer c.db.mutex.Unlock()
	c.db.release(c)
	return nil
}
