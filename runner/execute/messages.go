package execute

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/warehouse"
)

// Explain adds to a statement's error what it was for, or what to do about it.
func Explain(statement plan.Statement, err error) error {
	applies := statement.Failure != "" && (!statement.ProvesUnique || errors.Is(err, warehouse.ErrRepeated))
	if err != nil && applies && !fault.IsTransient(err) && !errors.Is(err, ErrRestart) {
		return fault.Explained(fmt.Errorf("%s: %w", statement.Failure, err))
	}
	return fault.Wrap(statement.Purpose, err)
}

// Text returns a statement's SQL, or for a bulk load a comment that says where its rows come from.
func Text(dialect *dialects.Dialect, statement plan.Statement) string {
	feed := statement.Feed
	if feed == nil {
		return statement.SQL
	}
	origin := "the analysis of each text of:\n" + feed.Texts
	switch {
	case feed.Source != nil && feed.Source.URL != nil:
		origin = "the rows of the URL"
	case feed.Source != nil && feed.Source.Collection != nil:
		origin = "the documents of " + feed.Source.Collection.Name.Value + " on " + feed.Source.Collection.Connection.Value
	case feed.Source != nil:
		origin = "the rows of " + excerpt(strings.Join(feed.Files, ", "))
	case feed.Connection != "":
		origin = "the rows of this query on " + feed.Connection + ":\n" + feed.Query
	}
	return Comment("Quern bulk loads " + dialect.TableName(feed.Table) + " with " + origin)
}

// Comment turns each line of a text into a SQL comment.
func Comment(text string) string {
	return "-- " + strings.NewReplacer("\r", " ", "\n", "\n-- ").Replace(text)
}

// recordError words the first row of an Errors statement: a total, a reason, a value and any columns of the key.
func recordError(step string, found types.Result) error {
	const keyStart = 3
	row, where := found.Rows[0], ""
	if len(row) > keyStart {
		where = ", in the row " + strings.TrimSpace(listRows(types.Result{Columns: found.Columns[keyStart:], Rows: []types.Row{row[keyStart:]}}))
	}
	return fault.Explained(fmt.Errorf("%s: %s: %q%s", step, row[1].Text, excerpt(row[2].Text), where))
}

// listRows shows rows one to a line, as name=value.
func listRows(result types.Result) string {
	const mostColumns = 12
	var text strings.Builder
	for _, row := range result.Rows {
		cells := make([]string, 0, len(row))
		for i, cell := range row[:min(len(row), mostColumns)] {
			name, value := result.Columns[i].Name, excerpt(cell.Text)
			switch {
			case strings.EqualFold(name, "quern_rows"):
				cells = append(cells, "in "+value+" rows")
				continue
			case !cell.Valid:
				value = "NULL"
			case result.Columns[i].Type.Kind == types.Text:
				value = strconv.Quote(value)
			}
			cells = append(cells, name+"="+value)
		}
		text.WriteString("\n  " + strings.Join(cells, ", "))
	}
	return text.String()
}

func excerpt(value string) string {
	const longest = 200
	if len(value) <= longest {
		return value
	}
	return strings.ToValidUTF8(value[:longest], "") + "…"
}
