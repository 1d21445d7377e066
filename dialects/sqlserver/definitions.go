package sqlserver

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (f flavour) addDefinitions(d *dialects.Dialect) {
	// CREATE SCHEMA must open its batch, which EXEC gives it.
	d.CreateSchema = "IF SCHEMA_ID({literal}) IS NULL EXEC (N'CREATE SCHEMA ' + {quoted literal})"
	d.Temporary, d.TemporaryText = "", " COLLATE DATABASE_DEFAULT"
	d.CreateView = "CREATE OR ALTER VIEW {table} AS"
	d.AddColumn = "ALTER TABLE {table} ADD {column} {type}{attributes}" // a column that replaces another keeps its mask
	d.AlterType = "ALTER TABLE {table} ALTER COLUMN {column} {type}{attributes}{null}"
	d.Alteration = f.alteration
	d.CreateKey = "CREATE UNIQUE INDEX {name} ON {table} ({columns})"
	d.DropIndex = "DROP INDEX IF EXISTS {name} ON {table}"
	d.IndexColumns = indexColumns
	d.Truncate = "TRUNCATE TABLE {table}"
	d.Begin, d.Commit = "SET XACT_ABORT ON;\nBEGIN TRANSACTION", "COMMIT TRANSACTION"
	d.IdentityNotNull = true
	d.Identity = func(*dialects.Dialect, tree.Table, string) dialects.Automatic {
		return dialects.Automatic{Definition: "BIGINT IDENTITY(1, 1)"}
	}
	d.IdentityOn, d.IdentityOff = "SET IDENTITY_INSERT {table} ON", "SET IDENTITY_INSERT {table} OFF"
	d.AmendedDate, d.AmendedTrigger = amendedDate, amendedTrigger
}

// indexColumns takes only columns whose every value fits a key. SQL Server would make a wider index, and then refuse rows.
func indexColumns(d *dialects.Dialect, columns []types.Column) []string {
	const mostColumns, mostKeyBytes, widestFixed = 32, 1700, 17
	var names []string
	bytes := 0
	for _, column := range columns {
		switch t := d.Stored(column.Type); {
		case t.Kind == types.Other, (t.Kind == types.Text || t.Kind == types.Binary) && t.Length == 0:
			return nil
		case t.Kind == types.Text:
			bytes += 2 * t.Length
		default:
			bytes += max(t.Length, widestFixed)
		}
		names = append(names, d.Quote(column.Name))
	}
	if bytes > mostKeyBytes || len(names) > mostColumns {
		return nil
	}
	return names
}

// amendedDate needs WITH VALUES to give the rows of a table that exists their default.
func amendedDate(*dialects.Dialect, tree.Table, string) dialects.Automatic {
	const definition = "DATETIMEOFFSET(6) DEFAULT SYSUTCDATETIME()"
	return dialects.Automatic{Definition: definition + " WITH VALUES", InNewTable: definition}
}

// amendedTriggerSQL has nothing to do after a statement that gave every row a new date itself, as Quern's own do.
const amendedTriggerSQL = `CREATE OR ALTER TRIGGER %s ON %s AFTER UPDATE AS
BEGIN
  SET NOCOUNT ON;
  IF TRIGGER_NESTLEVEL(@@PROCID) = 1 AND EXISTS (SELECT %[3]s FROM inserted INTERSECT SELECT %[3]s FROM deleted)
    UPDATE amended SET %[3]s = SYSUTCDATETIME()
    FROM %[2]s AS amended
    WHERE %[4]s;
END`

// amendedTrigger finds the updated rows by their key, and by all their columns unless that is unique.
// INTERSECT takes NULLs for equal.
func amendedTrigger(d *dialects.Dialect, table tree.Table, column string, key []string, unique bool) string {
	var tests []string
	for _, name := range key {
		tests = append(tests, fmt.Sprintf("EXISTS (SELECT amended.%s INTERSECT SELECT inserted.%[1]s)", d.Quote(name)))
	}
	if !unique {
		tests = append(tests, "EXISTS (SELECT amended.* INTERSECT SELECT inserted.*)")
	}
	updated := "EXISTS (SELECT 1 FROM inserted WHERE " + strings.Join(tests, "\n      AND ") + ")"
	trigger := types.TableName{Schema: table.Name.Schema, Name: "quern_amended_" + dialects.Digest(table.Name.Name, column)[:8]}
	return fmt.Sprintf(amendedTriggerSQL, d.TableName(tree.Table{Name: trigger}), d.TableName(table), d.Quote(column), updated)
}

// alteration keeps a text column's own type, and says where ALTER COLUMN would change the old values: it gives a float
// six digits and money two decimals, shows the thirds in a DATETIME's ticks, and leaves the padding of a CHAR.
func (f flavour) alteration(from, to types.Type) dialects.Alteration {
	native := nativeName(from)
	if from.Kind != types.Text || to.Kind != types.Text {
		return dialects.Alteration{Type: to, Lossy: to.Kind == types.Text && from.Kind != types.Integer, KeepsStoredForm: native == "datetime"}
	}
	most := mostUnits
	if native == "char" || native == "varchar" {
		most = mostBytes
	}
	if to.Length > most {
		to.Length = 0
	}
	if from.Padded && to.Length == 0 {
		native = strings.Replace(native, "char", "varchar", 1)
	}
	spelled := sized(strings.ToUpper(cmp.Or(native, "nvarchar")), to.Length, most)
	to.Native, to.Restricted, to.Padded = strings.ToLower(spelled), from.Restricted, from.Padded && to.Length > 0
	if collation := f.collationOf(from); collation != f.collation {
		spelled += " COLLATE " + collation
	}
	return dialects.Alteration{Type: to, Definition: spelled, KeepsStoredForm: from.Padded && !to.Padded}
}
