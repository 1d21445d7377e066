package load

import (
	"fmt"
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
)

// Merge returns the one statement that saves some entries, and removes those that have no document.
func (l Ledger) Merge(entries []Entry) string {
	d := l.Dialect
	rows := make([]string, len(entries))
	for i, e := range entries {
		rows[i] = fmt.Sprintf("(%s, %s, %s, %s)", d.TextLiteral(e.ID), d.TextLiteral(e.Table), d.TextLiteral(e.Dataset), d.TextLiteral(string(e.Document)))
	}
	return fmt.Sprintf(`MERGE INTO %s AS stored
USING (VALUES
  %s
) AS saved (id, table_name, dataset, document) ON stored.id = saved.id
WHEN MATCHED AND saved.document = '' THEN DELETE
WHEN MATCHED THEN UPDATE SET version = %[3]d, document = saved.document
WHEN NOT MATCHED AND saved.document <> '' THEN
  INSERT (id, table_name, dataset, version, document) VALUES (saved.id, saved.table_name, saved.dataset, %[3]d, saved.document)`,
		d.TableName(l.Table), strings.Join(rows, ",\n  "), plan.RecordVersion)
}
