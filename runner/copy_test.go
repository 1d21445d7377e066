package runner_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// copyColumn is a column of every engine: its type, a literal, and the text that must arrive.
type copyColumn struct {
	name, standard, mysql, literal, want string
}

var copyColumns = []copyColumn{
	{"big", "bigint", "", "-9223372036854775807", "-9223372036854775807"},
	{"small", "smallint", "tinyint", "-128", "-128"},
	{"exact", "decimal(38,10)", "", "'1234567890123456789012345678.0123456789'", "1234567890123456789012345678.0123456789"},
	{"approximate", "double precision", "", "0.30000000000000004e0", "0.30000000000000004"},
	{"single", "real", "float", "1.1", "1.1"},
	{"flag", "boolean", "", "true", "1"},
	{"words", "varchar(40)", "", "'a\tb\nc\r\\N\\😀 ''\" '", "a\tb\nc\r\\N\\😀 '\" "},
	{"blank", "text", "", "''", ""},
	{"on_day", "date", "", "'1000-01-01'", "1000-01-01"},
	{"clock", "time", "time(6)", "'23:59:59.999999'", "23:59:59.999999"},
	{"seen", "timestamp", "", "'9999-12-31 23:59:59.999999'", "9999-12-31 23:59:59.999999"},
	{"instant", "timestamptz", "TIMESTAMP(6) null", "'2024-03-31 01:30:00.000001'", "2024-03-31 01:30:00.000001"},
	{"document", "json", "", `'{"a":[1,"é",null]}'`, `{"a":[1,"é",null]}`},
	{"bytes", "bytea", "varbinary(8)", "'a'", "61"},
	{"token", "uuid", "char(36)", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
}

// copySpelling matches what engines add when they show the same value.
var copySpelling = regexp.MustCompile(`(["\d][:,]) |\+00:00`)

// copyProject returns a project whose connection other is a new database on the source engine.
func copyProject(t *testing.T, from, to warehousetest.Engine) (p, source *runnertest.Project) {
	p, source = runnertest.New(t, to), runnertest.New(t, from)
	p.Write("quern.yaml", fmt.Sprintf("connections: {other: %q}", source.URL))
	return p, source
}

func copyExpect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestCopiesKeepEveryValue(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, from warehousetest.Engine) {
		mysql := from.Product == "mysql" || from.Product == "mariadb"
		if !mysql && from.Product != "postgres" && from.Product != "duckdb" {
			t.Skip("the source's types are not spelled for this engine")
		}
		var definitions, literals, wanted, nulls []string
		for _, column := range copyColumns {
			if mysql && column.mysql != "" {
				column.standard = column.mysql
			}
			definitions, literals = append(definitions, column.name+" "+column.standard), append(literals, column.literal)
			wanted, nulls = append(wanted, column.want), append(nulls, "NULL")
		}
		warehousetest.Each(t, func(t *testing.T, to warehousetest.Engine) {
			p, source := copyProject(t, from, to)
			source.Exec("create table everything (id int primary key, "+strings.Join(definitions, ", ")+")",
				"insert into everything values (1, "+strings.Join(literals, ", ")+")", "insert into everything (id) values (2), (3)")
			p.Write("spaces/s.yaml", `datasets:
  whole: {from: {table: everything, connection: other}, where: id < 3, key: [id]}
  synced: {from: {table: everything, connection: other, sync: {timestamp: instant}}, fields: [id], key: [id]}
  picked:
    from: {table: everything, connection: other}
    where: flag and on_day < date '2000-01-01' and instant > '2024-03-31 01:30:00' and words like 'a%' and exact > 1.5
    fields: [id]
`)
			p.Run()
			source.Exec("delete from everything where id = 3")
			if again := p.Run()["whole"]; again.Inserted+again.Updated+again.Deleted != 0 {
				t.Errorf("a second run changed rows: %+v", again)
			}
			lines := p.Lines("select * from whole")
			for i, line := range lines {
				lines[i] = strings.Replace(copySpelling.ReplaceAllString(line, "$1"), "|true|", "|1|", 1)
			}
			copyExpect(t, lines, "1|"+strings.Join(wanted, "|"), "2|"+strings.Join(nulls, "|"))
			copyExpect(t, p.Lines("select id from synced"), "1", "2")
			copyExpect(t, p.Lines("select id from quern_src_s__picked"), "1")

			here := "table_schema"
			if mysql {
				here = "database()"
			}
			copyExpect(t, source.Lines("select table_name from information_schema.tables where table_name like 'quern%' and table_schema = "+here))
		})
	})
}

func TestUnconstrainedNumericsLandExactly(t *testing.T) {
	from := warehousetest.Named(t, "postgres")
	warehousetest.Each(t, func(t *testing.T, to warehousetest.Engine) {
		p, source := copyProject(t, from, to)
		source.Exec("create table numbers (id int primary key, fine numeric, large numeric, money numeric, absent numeric)",
			"insert into numbers values (1, 1 / 3.0, -123456789012345678901234567891, 1.25, null)")
		p.Write("spaces/s.yaml", "datasets: {t: {from: {table: numbers, connection: other}, key: [id]}}")
		p.Run()
		copyExpect(t, p.Lines("select * from t"), "1|0.33333333333333333333|-123456789012345678901234567891|1.25|NULL")
		source.Exec("update numbers set money = 1.2345, absent = 0.5")
		p.Run()
		copyExpect(t, p.Lines("select money, absent from t"), "1.2345|0.5")
	})
}

func TestWideDecimalsLandExactly(t *testing.T) {
	p, source := copyProject(t, warehousetest.Named(t, "mariadb"), warehousetest.Named(t, "duckdb"))
	source.Exec("create table numbers (n decimal(65,30), u bigint unsigned)",
		"insert into numbers values (123456789012.5, 18446744073709551615)")
	p.Write("spaces/s.yaml", "datasets: {t: {from: {table: numbers, connection: other}}}")
	p.Run()
	copyExpect(t, p.Lines("select * from t"), "123456789012.5|18446744073709551615")
}

func TestValuesThatOnlyMySQLAllowsFailACopy(t *testing.T) {
	from := warehousetest.Named(t, "mariadb")
	warehousetest.Each(t, func(t *testing.T, to warehousetest.Engine) {
		p, source := copyProject(t, from, to)
		source.Exec("set sql_mode = ''", "create table odd (id int primary key, stars tinyint(1), since date)",
			"insert into odd values (1, 1, '2024-01-31'), (2, 5, '0000-00-00')")
		for field, want := range map[string]string{"stars": "stars is declared as a boolean, but holds 5", "since": "since holds 0000-00-00"} {
			p.Write("spaces/s.yaml", "datasets: {t: {from: {table: odd, connection: other}, fields: ["+field+"]}}")
			if _, err := p.Try(t.Context(), runner.Request{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		p.Write("spaces/s.yaml", "datasets: {t: {from: {sql: select stars + 0 as stars from odd, connection: other}}}")
		p.Run()
		copyExpect(t, p.Lines("select stars from t"), "1", "5")
	})
}
