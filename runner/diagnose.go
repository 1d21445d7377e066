package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
)

// firstFailure returns the first record error that would fail a run. It counts the other kinds on the way.
func (x *executor) firstFailure(sites []plan.Statement) error {
	for _, site := range sites {
		if site.Into != nil {
			if err := x.send(site); err != nil {
				return err
			}
		} else if found, err := x.query(x.connection, site); err != nil {
			return err
		} else if len(found.Rows) > 0 {
			return recordError(site.Step, found)
		}
	}
	return nil
}

// recordError words the first row of an Errors statement: a total, a reason, a value and any columns of the key.
func recordError(step string, found types.Result) error {
	const keyStart = 3
	row, place := found.Rows[0], ""
	if len(row) > keyStart {
		place = ", in the row " + strings.TrimSpace(listRows(types.Result{Columns: found.Columns[keyStart:], Rows: []types.Row{row[keyStart:]}}))
	}
	return verdictError{fmt.Errorf("%s: %s: %q%s", step, row[1].Text, excerpt(row[2].Text), place)}
}

// diagnose finds the step and the value that a statement failed on. The transaction is gone by now,
// so the datasets that it held are worked out again as queries. Where that finds nothing, the engine's own error stands.
func (s *spaceRun) diagnose(dataset *spec.Dataset, undone []*spec.Dataset, cause error) error {
	w := s.sandbox(s.ctx)
	defer w.disconnect()
	w.sources = s.sources
	options := s.options
	options.Purpose, options.Selected = compiler.Exploring, func(other *spec.Dataset) bool { return slices.Contains(undone, other) }
	queries, err := compiler.New(w.graph(), w, options).Preview(dataset, compiler.PreviewOptions{Lazy: true})
	if err != nil {
		return cause
	}
	found := newExecutor(w.connections[dataset.Space.Connection.Value]).firstFailure(queries.Errors)
	if errors.As(found, new(verdictError)) {
		return found
	}
	return cause
}
