package compiler

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
)

var (
	fileName = regexp.MustCompile(`(?i)\.(csv|tsv|jsonl?|ndjson|parquet)(\.gz)?$`)
	sqlQuery = regexp.MustCompile(`(?i)^(select|with)\s`)
	sqlAlias = regexp.MustCompile(`(?i)^(.+)\s+as\s+([^()\s]+)$`)
)

// otherSource says what a name that fits no table seems to mean. It is empty if it means nothing else.
func (b *builder) otherSource(written string) string {
	connection, table, _ := strings.Cut(written, ".")
	_, remote := b.project.Connections[connection]
	switch {
	case strings.Contains(written, "://"):
		return "to read an API, write {url: …}"
	case fileName.MatchString(written):
		return fmt.Sprintf("to read a file, write {file: %s}", written)
	case sqlQuery.MatchString(written):
		return "to read a query, write {sql: …}"
	case remote && table != "":
		return fmt.Sprintf("to read from that connection, write {table: %s, connection: %s}", table, connection)
	}
	for _, space := range b.project.Spaces {
		if other := space.Dataset(written); other != nil && space != b.dataset.Space {
			return "a dataset of another space is written " + other.ID()
		}
	}
	return ""
}

// hintAtSQL helps with a field that is written as a SELECT list would have it. It reports whether it was.
func hintAtSQL(mistake *diag.Mistake, written string) bool {
	parts := sqlAlias.FindStringSubmatch(written)
	if parts != nil {
		mistake.WithHint("the name comes first: - %s: %s", parts[2], parts[1])
	}
	return parts != nil
}

// hintAtSiblings explains the mistakes in which one field reads another.
func hintAtSiblings(mistakes diag.List, fields []spec.Field) {
	for _, mistake := range mistakes {
		if slices.ContainsFunc(fields, func(f spec.Field) bool {
			computed := f.Expression.IsSet() || f.Function.IsSet() || f.Source.IsSet()
			return computed && strings.EqualFold(mistake.Message, fmt.Sprintf("unknown column %q", f.Name.Value))
		}) {
			mistake.WithHint("where and fields see only the source's columns; a filter or set step can read a field")
		}
	}
}
