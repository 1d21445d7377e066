package snowflaketest

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	shownSchema = regexp.MustCompile(`^SHOW (TABLES|COLUMNS) IN SCHEMA "(\w+)"\."(\w+)"$`)
	shownColumn = regexp.MustCompile(`^(\w+) (\w+)(?:\((\d+)\))?(?: (\S+))?$`)
)

// Named answers with rows of text under some column names.
func Named(names []string, rows ...[]string) *Reply {
	reply := Texts(rows...)
	reply.Columns = nil
	for _, name := range names {
		reply.Columns = append(reply.Columns, Column{Name: name, Type: "text"})
	}
	return reply
}

// Show answers SHOW TABLES and SHOW COLUMNS, and is nil for any other statement.
// A table is written "PUBLIC.T: ID NUMBER, NAME TEXT(5) en-ci". It may start with another database, and " transient" may follow its name.
func Show(tables []string, sql string) *Reply {
	asked := shownSchema.FindStringSubmatch(sql)
	if asked == nil {
		return nil
	}
	var stored, columns [][]string
	for _, table := range tables {
		table, found := strings.CutPrefix(table, strings.TrimPrefix(asked[2]+"."+asked[3]+".", "DB."))
		if !found {
			continue
		}
		name, definitions, _ := strings.Cut(table, ": ")
		kind := "TABLE"
		if bare, transient := strings.CutSuffix(name, " transient"); transient {
			name, kind = bare, "TRANSIENT"
		}
		stored = append(stored, []string{name, kind, "0"})
		for definition := range strings.SplitSeq(definitions, ", ") {
			parts := shownColumn.FindStringSubmatch(definition)
			columns = append(columns, []string{name, parts[1], describeType(parts[2], parts[3], parts[4])})
		}
	}
	if asked[1] == "TABLES" {
		return Named([]string{"name", "kind", "retention_time"}, stored...)
	}
	return Named([]string{"table_name", "column_name", "data_type"}, columns...)
}

func describeType(name, length, collation string) string {
	sizes := `"precision":0,"scale":9`
	switch {
	case name == "NUMBER":
		name, sizes = "FIXED", `"precision":38,"scale":0`
	case length != "":
		sizes = `"length":` + length
	}
	return fmt.Sprintf(`{"type":%q,%s,"nullable":true,"collation":%q}`, name, sizes, collation)
}
