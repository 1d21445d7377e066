package postgres

import (
	"fmt"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// tableVersion hashes each row's place too, since a row that one transaction writes twice keeps its writer.
// The file tells a table from another under its name, and the catalog's rows cover changes of columns that touch no row.
const tableVersion = `SELECT COUNT(*), COALESCE(SUM(hashtidextended(ctid, {writer})), 0),
  CONCAT_WS(':', {cluster}, pg_relation_filenode({oid}), (SELECT SUM(hash_array(ARRAY[a.xmin])) FROM pg_attribute AS a WHERE a.attrelid = {oid})),
  txid_snapshot_xmin(txid_current_snapshot()),
  {recent}
FROM {table}`

// newTableVersion gives the same without looking for the writers: this transaction has written every row, also in the catalog.
const newTableVersion = `SELECT COUNT(*), COALESCE(SUM(hashtidextended(ctid, (txid_current() - 3) & 4294967295)), 0),
  CONCAT_WS(':', {cluster}, pg_relation_filenode({name}), {attributes} * CAST(hash_array(ARRAY[xid(pg_current_xact_id())]) AS BIGINT))
FROM {table}`

// systemColumns is how many rows pg_attribute has for a table beside those of its own columns.
const systemColumns = 6

// writerNumber is xmin less 3, since there is no cast from xmin to a number.
const writerNumber = `((SELECT CAST(age(CAST('3' AS XID)) AS BIGINT)) - age(xmin)) & 4294967295`

// countRecent stays well inside the reach of age, since a row keeps only the low 32 bits of its writer's number.
const countRecent = `CASE WHEN txid_snapshot_xmax(txid_current_snapshot()) - {since} BETWEEN 0 AND 1073741824
    THEN COUNT(*) FILTER (WHERE age(xmin) <= (SELECT age(CAST('{since xid}' AS XID)))) END`

func addVersioning(d *dialects.Dialect) {
	d.Versioning = &dialects.Versioning{
		Writer: types.Column{Name: "xmin", Type: types.Type{Kind: types.Other, Native: "xid"}, NotNull: true},
		Query:  versionQuery,
		OfNew:  newVersionQuery,
	}
	d.Functions[tree.WrittenSince] = writtenSince
}

func versionQuery(d *dialects.Dialect, table types.TableName, since int64) string {
	name, recent := d.TableName(tree.Table{Name: table}), "NULL"
	if since != 0 {
		recent = dialects.Holes{"{since}", fmt.Sprint(since), "{since xid}", lowBits(since)}.Fill(countRecent)
	}
	return dialects.Holes{
		"{table}", name, "{oid}", "CAST(" + d.TextLiteral(name) + " AS REGCLASS)", "{cluster}", d.TextLiteral(d.Server.Cluster),
		"{writer}", writerNumber, "{recent}", recent,
	}.Fill(tableVersion)
}

func newVersionQuery(d *dialects.Dialect, table *types.Table) string {
	name := d.TableName(tree.Table{Name: table.Name})
	return dialects.Holes{
		"{table}", name, "{name}", d.TextLiteral(name), "{cluster}", d.TextLiteral(d.Server.Cluster), "{attributes}", fmt.Sprint(len(table.Columns) + systemColumns),
	}.Fill(newTableVersion)
}

func lowBits(transaction int64) string { return fmt.Sprint(transaction % (1 << 32)) }

func writtenSince(e *tree.Expr) *tree.Expr {
	since := tree.String(lowBits(types.ValueOf(e.Args[1].Text).Int()))
	return dialects.FillAt(tree.Conjunction, e, "age({0}) <= (SELECT age(CAST({1} AS XID)))", e.Args[0], since)
}
