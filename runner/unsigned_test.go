package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// MySQL and DuckDB keep a result unsigned if its operands are, and fail where it would be negative.
func TestUnsignedNumbersCanGoBelowZero(t *testing.T) {
	const mysql = "small smallint unsigned, u int unsigned, wide bigint unsigned"
	columns := map[string]string{"mysql": mysql, "mariadb": mysql, "duckdb": "small utinyint, u uinteger, wide ubigint"}
	// Each of these makes n of 2 from the column #.
	datasets := []string{
		`fields: [{n: "#"}]`, `fields: [{n: "coalesce(#, #)"}]`, `fields: [{n: "if(id > 0, #)"}]`, `fields: [{n: "nullif(#, 0)"}]`,
		`fields: [{n: "greatest(#, #)"}]`, `fields: [{n: "abs(#)"}]`, `fields: [{n: "# % 5"}]`, `fields: [{n: "floor(#)"}]`,
		`fields: [{n: "max(#) over ()"}]`, `fields: [{n: "lag(#, 0) over (order by id)"}]`,
		`fields: [{n: "row_number() over (order by #) % 2 * 2"}]`,
		`fields: [{n: "max(#) over () * -1 * -1"}]`,
	}
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		if columns[engine.Name] == "" {
			t.Skip("it has no unsigned types")
		}
		p := runnertest.New(t, engine)
		p.Exec("create table stock (id int, "+columns[engine.Name]+")", "insert into stock values (1, 2, 2, 2)")
		var space, selects []string
		add := func(definition string) {
			name := fmt.Sprint("below_", len(space))
			space = append(space, fmt.Sprintf("  %s: {%s, steps: [{set: {n: n - 9}}]}\n", name, definition))
			selects = append(selects, "select n from "+name)
		}
		for _, column := range []string{"small", "u", "wide"} {
			for _, dataset := range datasets {
				add("from: stock, " + strings.ReplaceAll(dataset, "#", column))
			}
			add("from: {union: [stock, stock]}, fields: [{n: " + column + "}]")
		}
		p.Write("spaces/s.yaml", "datasets:\n"+strings.Join(space, ""))
		p.Run()
		copyExpect(t, p.Lines(strings.Join(selects, " union ")), "-7")
	})
}
