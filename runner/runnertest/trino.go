package runnertest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/quern-dev/quern/runner/warehouse"
)

var insertValues = regexp.MustCompile(`(?is)^\s*insert into ((?:"[^"]*"|[\w.])+)\s*(?:\(([^)]*)\))?\s*(values\b.*?)[\s;]*$`)

// withCasts casts each value of an INSERT … VALUES to its column's type, since Trino takes no text for a date.
func (p *Project) withCasts(session warehouse.Session, sql string) string {
	parts := insertValues.FindStringSubmatch(sql)
	if parts == nil {
		return sql
	}
	table, list, values := parts[1], "*", parts[3]
	if parts[2] != "" {
		list = parts[2]
	}
	columns, err := session.Describe(p.T.Context(), "select "+list+" from "+table)
	p.Must(err)
	var names, casts []string
	for _, column := range columns {
		name := `"` + strings.ReplaceAll(column.Name, `"`, `""`) + `"`
		names, casts = append(names, name), append(casts, fmt.Sprintf("cast(%s as %s)", name, column.Type.Native))
	}
	return fmt.Sprintf("insert into %s (%s) select %s from (%s) as given (%[2]s)", table, strings.Join(names, ", "), strings.Join(casts, ", "), values)
}
