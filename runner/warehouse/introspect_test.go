package warehouse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	. "github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// summary spells a table's facts on one line.
func summary(table types.Table) string {
	words := flags(map[string]bool{"view": table.View, "plain": table.Plain, "referenced": table.Referenced, "no-rollback": table.NoRollback})
	for _, column := range table.Columns {
		words = append(words, strings.Join(append([]string{column.Name},
			flags(map[string]bool{"required": column.NotNull, "identity": column.Identity, "generated": column.Generated})...), ":"))
	}
	var indexes [][]string
	for _, index := range table.Indexes {
		indexes = append(indexes, index.Columns)
	}
	slices.SortFunc(indexes, slices.Compare)
	return fmt.Sprint(words, " keys", table.Keys, " indexes", indexes, " triggers", table.Triggers)
}

func flags(all map[string]bool) (set []string) {
	for name, on := range all {
		if on {
			set = append(set, name)
		}
	}
	slices.Sort(set)
	return set
}

func wantTables(t *testing.T, s warehouse.Session, want map[string]string) {
	t.Helper()
	tables, err := s.Tables(t.Context(), s.Server().Schema)
	must(t, err)
	got := map[string]string{}
	for _, table := range tables {
		got[table.Name.Name] = summary(table)
		if table.Name.Schema != s.Server().Schema {
			t.Errorf("%s is not in the schema asked for", table.Name)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTables(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		if e.Product == "snowflake" || e.Product == "trino" {
			t.Skip("this engine has neither keys nor indexes")
		}
		if e.Product == "duckdb" {
			Exec(t, s, "CREATE SEQUENCE ids")
		}
		Exec(t, s,
			"CREATE TABLE parent (a int, b int NOT NULL, c int NOT NULL, UNIQUE (a), PRIMARY KEY (c, b))",
			"CREATE TABLE child (id int "+spelling(e, "GENERATED ALWAYS AS IDENTITY", "duckdb=DEFAULT nextval('ids')", "mysql,mariadb=AUTO_INCREMENT", "sqlserver=IDENTITY")+
				" PRIMARY KEY, a int, twice "+spelling(e, "int GENERATED ALWAYS AS (a * 2) STORED", "duckdb=int AS (a * 2)", "sqlserver=AS (a * 2)")+
				", FOREIGN KEY (a) REFERENCES parent (a))",
			"CREATE INDEX by_a ON child (a, id)",
			"CREATE VIEW v AS SELECT id FROM child")
		child := "[plain id:identity:required a twice:generated] keys[[id]] indexes[[a id] [id]] triggers[]"
		wantTables(t, s, map[string]string{
			"parent": "[plain referenced a b:required c:required] keys[[c b] [a]] indexes[[a] [c b]] triggers[]",
			"child":  child,
			"v":      "[view id] keys[] indexes[] triggers[]",
		})

		own := s.Server().Schema
		if schemas, err := s.Schemas(t.Context()); err != nil || !slices.Contains(schemas, own) {
			t.Errorf("the schemas are %v (%v), without %s", schemas, err, own)
		}
		for _, other := range []string{strings.ToUpper(own), own + " ", `no'such\`} {
			if tables, err := s.Tables(t.Context(), other); err != nil || len(tables) > 0 {
				t.Errorf("%q has the tables %v (%v)", other, tables, err)
			}
		}
	})
}

func TestTablesOfEachEnginesOwnKinds(t *testing.T) {
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		switch e.Product {
		case "duckdb":
			Exec(t, s, `CREATE TABLE t (a int, "b, ""c""" int)`, `CREATE UNIQUE INDEX i ON t ("b, ""c""", a)`, "CREATE UNIQUE INDEX j ON t ((a + 1))",
				"CREATE TABLE u (a int)", "CREATE TRIGGER copy AFTER INSERT ON u FOR EACH STATEMENT INSERT INTO t VALUES (1, 2)", "CREATE TEMP TABLE hidden (a int)")
			wantTables(t, s, map[string]string{
				"t": `[plain a b, "c"] keys[[b, "c" a]] indexes[[b, "c" a]] triggers[]`,
				"u": "[plain a] keys[] indexes[] triggers[copy]",
			})
		case "postgres":
			Exec(t, s, "CREATE TABLE t (a serial, b int UNIQUE DEFERRABLE, c int)", "CREATE UNIQUE INDEX ON t (a) WHERE a > 0",
				"CREATE UNIQUE INDEX ON t ((a + 1), b)", "CREATE UNIQUE INDEX ON t (c) INCLUDE (a)",
				"CREATE TRIGGER quiet BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
				"CREATE TABLE elder (a int PRIMARY KEY)", "CREATE TABLE heir () INHERITS (elder)",
				"CREATE TABLE parted (a int PRIMARY KEY) PARTITION BY RANGE (a)", "CREATE MATERIALIZED VIEW m AS SELECT a FROM t",
				"CREATE FOREIGN DATA WRAPPER w", "CREATE SERVER far FOREIGN DATA WRAPPER w", "CREATE FOREIGN TABLE f (a int NOT NULL) SERVER far")
			wantTables(t, s, map[string]string{
				"t":      "[plain a:identity:required b c] keys[[c]] indexes[[b] [c]] triggers[quiet]",
				"elder":  "[a:required] keys[] indexes[[a]] triggers[]",
				"heir":   "[plain a:required] keys[] indexes[] triggers[]",
				"parted": "[a:required] keys[[a]] indexes[[a]] triggers[]",
				"m":      "[view a] keys[] indexes[] triggers[]",
				"f":      "[a] keys[] indexes[] triggers[]",
			})
		case "mysql", "mariadb":
			Exec(t, s, "CREATE TABLE t (a text, b int, UNIQUE (b, a(10)), FULLTEXT (a))", "CREATE TABLE old (a int) ENGINE = MyISAM",
				"CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW SET NEW.b = 1", "CREATE TABLE parted (a int) PARTITION BY HASH (a)")
			wantTables(t, s, map[string]string{
				"t":      "[plain a b] keys[] indexes[[b a]] triggers[stamp]",
				"old":    "[no-rollback a] keys[] indexes[] triggers[]",
				"parted": "[a] keys[] indexes[] triggers[]",
			})
		default:
			t.Skip("this engine has no cases")
		}
	})
}

func TestColumnTypes(t *testing.T) {
	type T = types.Type
	mysqlTypes := map[string]T{
		"tinyint(1)": {Kind: types.Boolean}, "bit(1)": {Kind: types.Boolean}, "bit(9)": {Kind: types.Integer, Unsigned: true},
		"tinyint": {Kind: types.Integer, Bits: 8}, "int unsigned": {Kind: types.Integer, Unsigned: true},
		"bigint unsigned":       {Kind: types.Decimal, Precision: 20, Unsigned: true},
		"decimal(9,2) unsigned": {Kind: types.Decimal, Precision: 9, Scale: 2, Unsigned: true},
		"datetime":              {Kind: types.Timestamp, LostDigits: 6}, "timestamp(3) NULL": {Kind: types.TimestampTZ, LostDigits: 3},
		"json": {Kind: types.JSON}, "varbinary(9)": {Kind: types.Binary, Length: 9}, "point": {Kind: types.Other},
		"text COLLATE utf8mb4_bin":         {Kind: types.Text, Length: 65535, Collation: "utf8mb4_bin"},
		"char(2) COLLATE latin1_bin":       {Kind: types.Text, Length: 2, Padded: true, Restricted: true, Collation: "latin1_bin"},
		"enum('a(1)') COLLATE utf8mb4_bin": {Kind: types.Text, Restricted: true, Collation: "utf8mb4_bin"},
	}
	cases := map[string]map[string]T{
		"mysql": mysqlTypes, "mariadb": mysqlTypes,
		"duckdb": {
			"uinteger": {Kind: types.Integer, Unsigned: true}, "hugeint": {Kind: types.Decimal, Precision: 38},
			"real": {Kind: types.Float, Bits: 32}, "timestamp_ms": {Kind: types.Timestamp, LostDigits: 3},
			"enum('a')": {Kind: types.Text, Restricted: true}, "text COLLATE nocase": {Kind: types.Text, Collation: "nocase"},
			"text": {Kind: types.Text}, "decimal(9,2)[]": {Kind: types.Other},
		},
		"postgres": {
			"smallint": {Kind: types.Integer, Bits: 16}, "numeric": {Kind: types.Decimal}, "jsonb": {Kind: types.JSON},
			"char(2)": {Kind: types.Text, Length: 2, Padded: true}, `text COLLATE "C"`: {Kind: types.Text, Collation: "C"},
			"timestamptz(3)": {Kind: types.TimestampTZ, LostDigits: 3}, "numeric(2,-3)": {Kind: types.Decimal, Precision: 5, Restricted: true},
			"short_code": {Kind: types.Text, Length: 5}, "mood": {Kind: types.Text, Restricted: true},
			"varchar(5)[]": {Kind: types.Other}, "mood[]": {Kind: types.Other},
		},
	}
	onEach(t, func(t *testing.T, e Engine, _ string, s warehouse.Session) {
		if cases[e.Product] == nil {
			t.Skip("this engine has no cases")
		}
		if e.Product == "postgres" {
			Exec(t, s, "CREATE DOMAIN code AS varchar(5)", "CREATE DOMAIN short_code AS code", "CREATE TYPE mood AS ENUM ('glad')")
		}
		for native, want := range cases[e.Product] {
			Exec(t, s, "DROP TABLE IF EXISTS t", "CREATE TABLE t (a "+native+")")
			got := tableNamed(t, s, "t").Columns[0].Type
			want.Native = got.Native
			if got != want || got.Native == "" {
				t.Errorf("%s is %#v, want %#v", native, got, want)
			}
			// MySQL's driver hides the width of a BIT, and MariaDB's JSON is text in a result.
			if native == "bit(1)" || native == "json" && e.Product == "mariadb" {
				continue
			}
			described, err := s.Describe(t.Context(), "SELECT a FROM t")
			must(t, err)
			if got := described[0].Type; got.Kind != want.Kind || got.Precision != want.Precision || got.Scale != want.Scale {
				t.Errorf("%s is described as %#v", native, got)
			}
		}
	})
}
