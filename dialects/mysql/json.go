package mysql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func (f flavour) addJSON(d *dialects.Dialect) {
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.JSONGet:    get,
		tree.JSONText:   f.jsonText,
		tree.JSONFloat:  f.jsonFloat,
		tree.JSONKind:   f.jsonKind,
		tree.JSONKeys:   dialects.AsFunction("JSON_KEYS"),
		tree.JSONMember: dialects.As("JSON_EXTRACT({0}, CONCAT('$.', JSON_QUOTE({1})))"),
		tree.ToJSON:     f.toJSON,
		tree.JSONObject: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "JSON_OBJECT({*})", dialects.NamesAndValues(dialects.WithArgs(e, tree.MapAll(e.Args, f.embedded)...))...)
		},
		tree.JSONArray: func(e *tree.Expr) *tree.Expr {
			return dialects.Call("JSON_ARRAY", e.Type, tree.MapAll(e.Args, f.embedded)...)
		},
		tree.JSONSet: func(e *tree.Expr) *tree.Expr {
			return dialects.Call("JSON_SET", e.Type, e.Args[0], dialects.JSONPath(e.Text), f.embedded(e.Args[1]))
		},
		tree.JSONLength: dialects.AsFunction("JSON_LENGTH"),
		tree.JSONAt:     dialects.As("JSON_EXTRACT({0}, CONCAT('$[', {1!} - 1, ']'))"),
		tree.JSONIs: func(e *tree.Expr) *tree.Expr {
			return tree.Test(tree.Equal, f.text("JSON_TYPE({0})", e.Args[0]), tree.String(strings.ToUpper(e.Text)))
		},
		tree.Ordinal:  dialects.As("CAST({source}.ordinal AS SIGNED)"),
		tree.ArrayAny: arrayAny,
		tree.JSONAgg:  f.jsonAgg,
	})
	if f.mariaDB {
		d.Functions[tree.Element] = func(e *tree.Expr) *tree.Expr { return f.uncollated(dialects.Fill(e, "{source}.value")) }
		return
	}
	// On merging a CTE, MySQL forgets that a subquery depends on the outer row if only its JSON_TABLE reads that.
	d.Wrap([]tree.Op{tree.ArrayMap, tree.ArrayAny, tree.ArrayPick}, func(e *tree.Expr, spell dialects.Spelling) *tree.Expr {
		isArray := tree.Test(tree.JSONIs, e.Source.Elements).WithText("array")
		return spell(withPropertyColumns(dialects.WithArgs(e, append(slices.Clip(e.Args), isArray)...)))
	})
}

// elementsTable is the source of the elements of array {0}, with any more columns.
// MySQL refuses a bare column for the array if a CTE computes it.
func elementsTable(columns, alias string) string {
	return "JSON_TABLE(COALESCE({0}, JSON_ARRAY()), '$[*]' COLUMNS (ordinal FOR ORDINALITY, value JSON PATH '$'" + columns + ")) AS " + alias
}

// withPropertyColumns makes a column of each property that an operation reads of its elements. Its spellings read it many times.
func withPropertyColumns(e *tree.Expr) *tree.Expr {
	columns, args := "", []*tree.Expr{e.Source.Elements}
	instead := map[*tree.Expr]*tree.Expr{}
	for _, reads := range dialects.PropertyReads(e.Source, e) {
		number := strconv.Itoa(len(args))
		columns, args = columns+", property"+number+" JSON PATH {"+number+"}", append(args, dialects.JSONPath(reads[0].Path...))
		for _, read := range reads {
			instead[read] = tree.Nullable(read.Op, read.Type, dialects.Fill(e.Source.Element(), "{source}.property"+number))
		}
	}
	e = e.Substitute(instead)
	table := elementsTable(columns, "{source}")
	if e.Source.Elements.Contains(parsesText) { // inside JSON_TABLE's argument, its subquery could not read the outer row
		table = "(SELECT {0} AS document) AS parsed CROSS JOIN " + strings.Replace(table, "{0}", "parsed.document", 1)
	}
	e.Source.Spelled = dialects.Fill(e.Source.Element(), table, args...)
	return e
}

func get(e *tree.Expr) *tree.Expr {
	if len(e.Path) == 0 {
		return e.Args[0]
	}
	return dialects.Call("JSON_EXTRACT", tree.JSONType, e.Args[0], dialects.JSONPath(e.Path...))
}

// jsonText tells null from "null" before unquoting makes them the same.
func (f flavour) jsonText(e *tree.Expr) *tree.Expr {
	return f.text("JSON_UNQUOTE(NULLIF(CAST({0} AS CHAR), 'null'))", get(e))
}

// isNumber tests the JSON_TYPE in {0}.
const isNumber = "{0} IN ('INTEGER', 'UNSIGNED INTEGER', 'DOUBLE', 'DECIMAL')"

func (f flavour) jsonKind(e *tree.Expr) *tree.Expr {
	return dialects.Fill(e, "CASE WHEN "+isNumber+" THEN 'number' ELSE LOWER({0}) END", f.text("JSON_TYPE({0})", e.Args[0]))
}

func (f flavour) jsonFloat(e *tree.Expr) *tree.Expr {
	return dialects.Fill(e, "CASE WHEN "+isNumber+" THEN CAST({1} AS DOUBLE) END", f.text("JSON_TYPE({0})", get(e)), get(e))
}

// text spells a JSON function that gives text.
func (f flavour) text(template string, value *tree.Expr) *tree.Expr {
	return f.uncollated(dialects.Fill(tree.Nullable(tree.Template, tree.TextType, value), template))
}

// uncollated takes JSON's text out of utf8mb4_bin where that would clash: in a database with another binary collation.
func (f flavour) uncollated(text *tree.Expr) *tree.Expr {
	if strings.HasSuffix(f.collation, "_bin") && f.collation != "utf8mb4_bin" {
		return dialects.Fill(text, "CAST({0} AS CHAR)", text)
	}
	return text
}

// jsonSource returns the JSON text of a plain value.
func (f flavour) jsonSource(value *tree.Expr) *tree.Expr {
	switch t := value.Type; {
	case t.Kind == types.Text:
		return f.text("JSON_QUOTE({0})", value)
	case t.Kind == types.Boolean:
		return tree.When(tree.TextType, value, tree.String("true"), tree.Negated(value), tree.String("false"))
	case t.Kind == types.Decimal && t.Scale > 0:
		return dialects.Fill(value, "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {0}))", value.To(t))
	}
	return dialects.Call("CONCAT", tree.TextType, dialects.Signed(value)) // BIT and ZEROFILL, which are unsigned, would give no JSON number
}

func (f flavour) toJSON(e *tree.Expr) *tree.Expr {
	value := e.Args[0]
	switch {
	case f.mariaDB:
		return f.jsonSource(value)
	case dialects.IsLongDecimal(value.Type):
		return decimalToJSON(e)
	}
	return dialects.Fill(e, "CAST({0} AS JSON)", f.jsonSource(e.Args[0]))
}

// embedded makes JSON go into a larger value as itself. MariaDB would otherwise take it for a string.
func (f flavour) embedded(e *tree.Expr) *tree.Expr {
	if e.Op == tree.ToJSON && (e.Args[0].Type.Kind == types.Text || e.Args[0].Type.Kind == types.Integer) && e.Args[0].Op != tree.Sum {
		if plain := e.Args[0]; !f.mariaDB || plain.Op == tree.Column || plain.Op == tree.Literal {
			return dialects.Signed(plain)
		}
	}
	if f.mariaDB && !e.IsNullLiteral() {
		return dialects.Fill(e, "JSON_EXTRACT({0}, '$')", e)
	}
	return e
}

// jsonAgg joins text, because MySQL's JSON_ARRAYAGG has no order and MariaDB's cuts its result silently.
func (f flavour) jsonAgg(e *tree.Expr) *tree.Expr {
	if value := e.Args[0]; !f.mariaDB && e.Text == tree.ByPosition && (value.Op != tree.ToJSON || dialects.IsLongDecimal(value.Args[0].Type)) {
		return aggregateByPosition(e)
	}
	element := dialects.Fill(e.Args[0], "CAST({0} AS CHAR)", e.Args[0])
	if e.Args[0].Op == tree.ToJSON {
		element = f.jsonSource(e.Args[0].Args[0])
	}
	element = dialects.Call("COALESCE", tree.TextType, element, tree.String("null"))
	if len(e.Args) > 1 {
		element = tree.When(tree.TextType, e.Args[1], element)
	}
	array := dialects.Fill(e, "CONCAT('[', GROUP_CONCAT({0}{order}), ']')", element)
	if f.mariaDB { // a JSON column has this collation, which cannot meet another binary one
		return dialects.Fill(e, "{0} COLLATE utf8mb4_bin", array)
	}
	return dialects.Fill(e, "CAST({0} AS JSON)", array)
}

// arrayAny counts, because MySQL turns EXISTS over JSON_TABLE into a join that loses the outer row.
func arrayAny(e *tree.Expr) *tree.Expr {
	matches := &tree.Query{Items: []tree.Item{{Expr: tree.CountRows()}}, From: e.Source, Where: e.Args}
	return tree.Test(tree.Greater, &tree.Expr{Op: tree.Scalar, Type: tree.IntegerType, NotNull: true, Query: matches}, tree.Int(0))
}
