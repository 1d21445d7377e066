package mysql

import (
	"fmt"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (f flavour) addDefinitions(d *dialects.Dialect) {
	d.CreateSchema = "CREATE DATABASE IF NOT EXISTS {name} COLLATE " + f.collation
	d.TableOptions = " COLLATE " + f.collation
	d.DropTemporary = "DROP TEMPORARY TABLE IF EXISTS {table}"
	d.ShowView = "SELECT view_definition FROM information_schema.views WHERE table_schema = {schema} AND table_name = {name}"
	d.ListViews = dialects.StandardListViews + " WHERE table_schema <> 'sys'"
	d.EnableRollback = "ALTER TABLE {table} ENGINE = InnoDB"
	d.AlterType = "ALTER TABLE {table} MODIFY {column} {type}{attributes}"
	d.DropIndex, d.IndexesBlockAlter = "DROP INDEX {name} ON {table}", false
	d.RenameTable, d.MoveTable = "RENAME TABLE {table} TO {new}", "RENAME TABLE {table} TO {new}"
	d.ViewHead = "SELECT 'CREATE OR REPLACE SQL SECURITY INVOKER VIEW {table} AS' AS head FROM information_schema.views\n" +
		"WHERE table_schema = {schema} AND table_name = {name} AND security_type = 'INVOKER'"
	d.InlineIndex, d.IndexColumns = "INDEX {name} ({columns})", indexColumns
	d.Begin = "START TRANSACTION"
	d.Identity = func(*dialects.Dialect, tree.Table, string) dialects.Automatic {
		// A server that generates a primary key where there is none would make a second auto-number column, and refuse the table.
		return dialects.Automatic{Definition: "BIGINT NOT NULL AUTO_INCREMENT UNIQUE", InNewTable: "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY"}
	}
	// A trigger needs SUPER under the default binary log. Only TIMESTAMP is right whatever the writer's time zone.
	d.AmendedDate = func(*dialects.Dialect, tree.Table, string) dialects.Automatic {
		return dialects.Automatic{Definition: "TIMESTAMP(6) NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6)"}
	}
}

// indexColumns indexes a prefix of long columns, so that the key stays within InnoDB's 3,072 bytes however they are widened.
func indexColumns(d *dialects.Dialect, columns []types.Column) []string {
	const mostColumns, mostCharacters = 16, 700
	columns = columns[:min(len(columns), mostColumns)]
	var names []string
	for _, column := range columns {
		name, share := d.Quote(column.Name), mostCharacters/len(columns)
		switch t := d.Stored(column.Type); {
		case t.Kind == types.JSON:
			return nil
		case (t.Kind == types.Text || t.Kind == types.Binary) && (t.Length == 0 || t.Length > share):
			name = fmt.Sprintf("%s(%d)", name, min(share, 255))
		}
		names = append(names, name)
	}
	return names
}
