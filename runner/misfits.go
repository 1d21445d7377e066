package runner

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
)

// checked passes on another connection's rows, and stops at a value that its column's type only pretends to hold.
func checked(feed *plan.Feed, rows types.Stream) types.Stream {
	var lax []int
	for i, column := range feed.Columns {
		if kind := column.Type.Kind; kind == types.Boolean || kind.IsMoment() {
			lax = append(lax, i)
		}
	}
	if lax == nil {
		return rows
	}
	return func(yield func(types.Row, error) bool) {
		for row, err := range rows {
			for _, i := range lax {
				if err == nil && row[i].Valid {
					row[i].Text, err = fitted(feed.Columns[i], row[i].Text)
				}
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func fitted(column types.Column, text string) (string, error) {
	const way = "read it through a sql source that selects"
	if column.Type.Kind != types.Boolean {
		if len(text) >= len(types.DateLayout) && (text[4:8] == "-00-" || text[7:10] == "-00") {
			return "", fmt.Errorf("%s holds %s, which is no date; %s NULL in its place", column.Name, text, way)
		}
		return text, nil
	}
	switch text {
	case "1", "true":
		return "true", nil
	case "0", "false":
		return "false", nil
	}
	return "", fmt.Errorf("%s is declared as a boolean, but holds %s; %s %[1]s + 0", column.Name, text, way)
}
