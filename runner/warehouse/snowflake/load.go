package snowflake

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// fileSize bounds what is held in memory, several times over, while the driver compresses and encrypts it.
// It is a variable for the sake of tests.
var fileSize = 24 << 20

// csvLayout quotes every value, so that only NULL is empty. The spare last field keeps a row from being a blank line.
var csvLayout = base.Layout{Separator: ',', RowEnd: ",0\n"}

const copySQL = `COPY INTO %s
FROM (SELECT %s FROM %s)
FILE_FORMAT = (TYPE = CSV FIELD_OPTIONALLY_ENCLOSED_BY = '"' EMPTY_FIELD_AS_NULL = TRUE NULL_IF = () ESCAPE_UNENCLOSED_FIELD = NONE)
ON_ERROR = ABORT_STATEMENT PURGE = TRUE`

// Load goes through the user's own stage, which always exists: creating one would commit the transaction.
func (s *session) Load(ctx context.Context, table warehouse.Destination, source types.Stream) (int64, error) {
	stage, files := "@~/quern_tmp_"+rand.Text()+"/", 0
	count, err := s.Bulk(ctx, table, source, func(rows base.Rows) (int64, error) {
		for file := range csvLayout.Blocks(rows, base.Spellers(table.Columns, speller), fileSize) {
			if s.Ready(ctx) != nil { // the source has failed
				break
			}
			files++
			if err := s.put(ctx, file, stage); err != nil {
				return 0, err
			}
		}
		if files == 0 || s.Ready(ctx) != nil {
			return 0, nil
		}
		return s.conn.Exec(ctx, fmt.Sprintf(copySQL, base.TargetSQL(table, base.Quote), fields(table.Columns), stage))
	})
	if err != nil && files > 0 {
		_, _ = s.conn.login.count(context.WithoutCancel(ctx), "REMOVE "+stage) // the load's own error matters more
	}
	return count, err
}

// put goes through a private file. Given a stream instead, the driver takes its digest after it has used it up.
func (s *session) put(ctx context.Context, text []byte, stage string) error {
	path := filepath.Join(os.TempDir(), "quern_"+rand.Text()+".csv")
	err := os.WriteFile(path, text, 0o600)
	if err == nil {
		_, err = s.conn.Exec(ctx, fmt.Sprintf("PUT %s %s AUTO_COMPRESS = TRUE SOURCE_COMPRESSION = NONE OVERWRITE = TRUE",
			base.EscapedLiteral("file://"+filepath.ToSlash(path)), stage))
	}
	return cmp.Or(err, os.Remove(path))
}

func fields(columns []types.Column) string {
	fields := make([]string, len(columns))
	for i, column := range columns {
		fields[i] = fmt.Sprint("$", i+1)
		switch column.Type.Kind {
		case types.JSON:
			fields[i] = "PARSE_JSON(" + fields[i] + ")"
		case types.Binary:
			fields[i] = "TO_BINARY(" + fields[i] + ", 'HEX')"
		}
	}
	return strings.Join(fields, ", ")
}

func speller(t types.Type) base.Speller {
	return func(buffer []byte, text string) []byte {
		if t.Kind == types.Float {
			text = strings.Replace(text, "Infinity", "inf", 1)
		}
		return append(append(append(buffer, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
	}
}
