package trino

import (
	"fmt"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func addTimeTravel(d *dialects.Dialect) {
	d.TimeTravel = &dialects.TimeTravel{
		AsOf: " FOR VERSION AS OF ", File: types.Column{Name: "$path", Type: tree.TextType}, ChangedFiles: changedFiles,
	}
}

func changedFiles(d *dialects.Dialect, table types.TableName, earlier, later int64, limit int) string {
	at := func(id int64) string { return d.TableName(tree.Table{Name: table, Snapshot: id}) }
	return fmt.Sprintf(`SELECT file, sum(earlier) AS earlier, sum(later) AS later
FROM (
  SELECT "$path" AS file, count(*) AS earlier, 0 AS later FROM %s GROUP BY 1
  UNION ALL SELECT "$path", 0, count(*) FROM %s GROUP BY 1)
GROUP BY file
HAVING sum(earlier) <> sum(later)
  AND (SELECT bool_or(snapshot_id = %d) AND bool_or(snapshot_id = %d) FROM %s WHERE is_current_ancestor)
LIMIT %d`, at(earlier), at(later), earlier, later, metadata(d, table, "history"), limit)
}
