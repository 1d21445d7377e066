package bench

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// stepCase is one step, and the query that someone who knows each engine would write for it.
type stepCase struct {
	name, fields, step string
	// standard serves every engine that has no query of its own.
	standard, postgres, mysql, duckdb string
	// extra is a second query that the step's job needs: a count of errors, or the rows of another table.
	extra string
}

const (
	pivoted = "SELECT grp, SUM(CASE WHEN mode = 'AIR' THEN amount END) AS air, SUM(CASE WHEN mode = 'MAIL' THEN amount END) AS mail," +
		" SUM(CASE WHEN mode = 'RAIL' THEN amount END) AS rail FROM src GROUP BY grp"
	myItems = "JSON_TABLE(items, '$[*]' COLUMNS (n FOR ORDINALITY, e JSON PATH '$', qty DECIMAL(31, 12) PATH '$.qty')) AS j"
)

var stepCases = []stepCase{
	{
		name: "set", fields: "id, amount", step: `{set: {tax: amount * 0.25, total: amount + tax}}`,
		standard: "SELECT id, amount, amount * 0.25 AS tax, amount + amount * 0.25 AS total FROM src",
	},
	{
		name: "apply", fields: "id, mode, note", step: `{apply: {function: "upper(trim(#))", to: [mode, note]}}`,
		standard: "SELECT id, UPPER(TRIM(mode)) AS mode, UPPER(TRIM(note)) AS note FROM src",
	},
	{
		name: "filter_select_rename", fields: "id, mode, amount, note", step: `{filter: amount > 5000}, {drop: [mode]}, {rename: {note: Some Text}}, {sanitize_aliases: true}`,
		standard: "SELECT id, amount, note FROM src WHERE amount > 5000",
	},
	{
		name: "settings", fields: "id, digits", step: `{settings: {digits: {type: integer, default: 0}}}`,
		standard: "SELECT id, COALESCE(CAST(digits AS BIGINT), 0) AS digits FROM src", mysql: "SELECT id, COALESCE(CAST(digits AS SIGNED), 0) AS digits FROM src",
		// DuckDB's bare cast would round 4.5 and read 0x1f, which the step must refuse.
		duckdb: "SELECT id, COALESCE(invoke(lambda n: CASE WHEN CAST(n AS TEXT) <> digits AND digits GLOB '*[!-+0-9 ]*' THEN error(digits) ELSE n END," +
			" CAST(digits AS BIGINT)), 0) AS digits FROM src",
	},
	{
		name: "find_replace", fields: "id, mode", step: `{find_replace: {field: mode, values: {AIR: plane, RAIL: train}}}`,
		standard: "SELECT id, CASE mode WHEN 'AIR' THEN 'plane' WHEN 'RAIL' THEN 'train' ELSE mode END AS mode FROM src",
	},
	{
		name: "if", fields: "id, amount", step: `{if: amount > 30000, then: [{set: {amount: amount - 1}}], else: [{set: {small: id}}]}`,
		standard: "SELECT id, CASE WHEN amount > 30000 THEN amount - 1 ELSE amount END AS amount, CASE WHEN amount <= 30000 THEN id END AS small FROM src",
	},
	{
		name: "on_error", fields: "id, dirty", step: `{set: {dirty: cast(dirty as integer)}, on_error: reject}`,
		postgres: "SELECT id, CAST(dirty AS BIGINT) AS dirty FROM src WHERE dirty ~ '^ *[+-]?[0-9]{1,18} *$'",
		mysql:    "SELECT id, CAST(dirty AS SIGNED) AS dirty FROM src WHERE dirty REGEXP '^ *[+-]?[0-9]{1,18} *$'",
		duckdb:   "SELECT id, CAST(dirty AS BIGINT) AS dirty FROM src WHERE regexp_full_match(dirty, ' *[+-]?[0-9]{1,18} *')",
		extra:    "SELECT COUNT(*) FROM (%s) AS kept",
	},
	{
		name: "aggregate", fields: "grp, amount", step: `{aggregate: {by: [grp], fields: {n: count(*), total: sum(amount)}}}`,
		standard: "SELECT grp, COUNT(*) AS n, SUM(amount) AS total FROM src GROUP BY grp",
	},
	{
		name: "merge_duplicates", fields: "grp, id, mode, amount", step: `{merge_duplicates: {by: [grp], order_by: [id], count: n, keep: {id: min, amount: sum}}}`,
		postgres: "SELECT grp, MIN(id) AS id, jsonb_agg(mode ORDER BY id) AS mode, SUM(amount) AS amount, COUNT(*) AS n FROM src GROUP BY grp",
		mysql: "SELECT grp, MIN(id) AS id, CAST(CONCAT('[', GROUP_CONCAT(JSON_QUOTE(mode) ORDER BY id), ']') AS JSON) AS mode, SUM(amount) AS amount," +
			" COUNT(*) AS n FROM src GROUP BY grp",
		duckdb: "SELECT grp, MIN(id) AS id, to_json(list(mode ORDER BY id)) AS mode, SUM(amount) AS amount, COUNT(*) AS n FROM src GROUP BY grp",
	},
	{
		name: "pivot", fields: "grp, mode, amount", step: `{pivot: {rows: [grp], column: mode, value: amount, aggregate: sum, values: [AIR, MAIL, RAIL]}}`,
		standard: pivoted,
	},
	{
		name: "unpivot", fields: "id, grp, part", step: `{unpivot: {columns: [grp, part], name: what, value: n}}`,
		standard: "SELECT id, 'grp' AS what, grp AS n FROM src UNION ALL SELECT id, 'part', part FROM src",
	},
	{
		name: "flatten", fields: "id, items", step: `{flatten: {field: items, as: i, fields: {sku: text}}}`,
		postgres: "SELECT id, e ->> 'sku' AS sku FROM src LEFT JOIN jsonb_array_elements(items) AS e ON TRUE",
		mysql:    "SELECT id, sku FROM src LEFT JOIN JSON_TABLE(items, '$[*]' COLUMNS (sku LONGTEXT PATH '$.sku')) AS j ON TRUE",
		duckdb:   "SELECT id, e ->> 'sku' AS sku FROM (SELECT id, UNNEST(CASE WHEN json_array_length(items) > 0 THEN CAST(items AS JSON[]) ELSE [NULL] END) AS e FROM src)",
	},
	{
		name: "normalize", fields: "id, tags", step: `{normalize: {fields: [tags]}}`,
		postgres: "SELECT id, e AS tags FROM src LEFT JOIN jsonb_array_elements_text(tags) AS e ON TRUE",
		mysql:    "SELECT id, e AS tags FROM src LEFT JOIN JSON_TABLE(tags, '$[*]' COLUMNS (e LONGTEXT PATH '$')) AS j ON TRUE",
		duckdb:   "SELECT id, UNNEST(CASE WHEN json_array_length(tags) > 0 THEN CAST(tags AS TEXT[]) ELSE [NULL] END) AS tags FROM src",
	},
	{
		name: "array_filter", fields: "id, items", step: `{array_filter: {field: items, where: "#.qty > 20"}}`,
		postgres: "SELECT id, (SELECT COALESCE(jsonb_agg(e ORDER BY n), '[]') FROM jsonb_array_elements(items) WITH ORDINALITY AS j (e, n)" +
			" WHERE CAST(e ->> 'qty' AS NUMERIC) > 20) AS items FROM src",
		mysql:  "SELECT id, (SELECT CAST(CONCAT('[', COALESCE(GROUP_CONCAT(e ORDER BY n), ''), ']') AS JSON) FROM " + myItems + " WHERE qty > 20) AS items FROM src",
		duckdb: "SELECT id, to_json(list_filter(CAST(items AS JSON[]), lambda e: CAST(e ->> 'qty' AS DECIMAL(31, 12)) > 20)) AS items FROM src",
	},
	{
		name: "array_map", fields: "id, items", step: `{array_map: {field: items, set: {code: upper(#.sku)}}}`,
		postgres: "SELECT id, (SELECT jsonb_agg(e || jsonb_build_object('code', UPPER(e ->> 'sku')) ORDER BY n)" +
			" FROM jsonb_array_elements(items) WITH ORDINALITY AS j (e, n)) AS items FROM src",
		mysql: "SELECT id, (SELECT CAST(CONCAT('[', GROUP_CONCAT(JSON_SET(e, '$.code', UPPER(e ->> '$.sku')) ORDER BY n), ']') AS JSON) FROM " + myItems +
			") AS items FROM src",
		duckdb: "SELECT id, to_json(list_transform(CAST(items AS JSON[]), lambda e: json_set(e, '$.code', to_json(UPPER(e ->> 'sku'))))) AS items FROM src",
	},
	{
		name: "array_select", fields: "id, items", step: `{array_select: {field: items, max: qty}}`,
		postgres: "SELECT id, (SELECT e FROM jsonb_array_elements(items) WITH ORDINALITY AS j (e, n)" +
			" ORDER BY CAST(e ->> 'qty' AS NUMERIC) DESC, n LIMIT 1) AS items FROM src",
		mysql:  "SELECT id, (SELECT e FROM " + myItems + " ORDER BY qty DESC, n LIMIT 1) AS items FROM src",
		duckdb: "SELECT id, CAST(items AS JSON[])[list_grade_up(list_transform(CAST(items AS JSON[]), lambda e: -CAST(e ->> 'qty' AS DOUBLE)))[1]] AS items FROM src",
	},
	{
		name: "copy_write", fields: "id, amount", step: `{copy: {when: amount > 30000, steps: [{write: {table: ours_too, option: delete}}]}}`,
		standard: "SELECT id, amount FROM src", extra: "CREATE TABLE theirs_too AS SELECT * FROM (%s) AS copied WHERE amount > 30000",
	},
}

const stepSource = `datasets:
  src:
    from:
      connection: dbgen
      sql: |
        SELECT row_number() OVER () AS id, l_orderkey AS grp, l_partkey AS part, l_shipmode AS mode, l_comment AS note,
          l_extendedprice AS amount, CAST(l_partkey AS TEXT) AS digits, l_partkey || if(l_partkey %% 100 = 0, 'x', '') AS dirty,
          json_array(l_shipmode, l_returnflag) AS tags,
          json_array(json_object('sku', l_shipmode, 'qty', CAST(l_quantity AS INTEGER)), json_object('sku', 'b', 'qty', l_linenumber * 5)) AS items
        FROM lineitem LIMIT %d
    fields: [id, grp, part, {mode: {type: text(10)}}, {note: {type: text(44)}}, amount, {digits: {type: text(12)}}, {dirty: {type: text(12)}}, tags, items]
`

// BenchmarkSteps builds a table through each step, from a million rows at the default scale.
func BenchmarkSteps(b *testing.B) {
	onEach(b, func(b *testing.B, p *bench) {
		if p.is("mariadb") {
			b.Skip("the hand-written queries are for MySQL")
		}
		p.generate()
		p.Write("spaces/raw.yaml", fmt.Sprintf(stepSource, int(*scale*5e6)))
		p.quern("run", "raw")
		p.Exec("DROP TABLE quern_src_raw__src")
		p.Write("spaces/raw.yaml", "datasets: {}\n")
		for _, c := range stepCases {
			p.Write("spaces/mart.yaml", fmt.Sprintf("datasets:\n  ours:\n    from: src\n    fields: [%s]\n    steps: [%s]\n", c.fields, c.step))
			query := cmp.Or(map[string]string{"postgres": c.postgres, "mysql": c.mysql, "duckdb": c.duckdb}[p.Engine.Product], c.standard)
			statements := []string{"CREATE TABLE theirs AS " + query}
			if c.extra != "" {
				statements = append(statements, strings.Replace(c.extra, "%s", query, 1))
			}
			p.compare(b, c.name, contest{
				func(int) {
					for _, table := range []string{"ours", "theirs", "ours_too", "theirs_too"} {
						p.Exec("DROP TABLE IF EXISTS " + table)
					}
				},
				func() { p.runAlone("mart") }, func() { p.bare(statements...) }, [2]string{"ours", "theirs"},
			})
		}
	})
}
