package trino

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// JSON is always text, which is how Iceberg stores it.
//
// Wherever Trino copies a part of some JSON, it rounds each number with a point or an exponent to a double.
// Such numbers therefore travel as strings that start with a noncharacter, and become numbers again afterwards.

// guarded spells JSON text with those numbers as strings. The first group skips all that comes before one.
func guarded(text string) string {
	return "regexp_replace(" + text + `, '\G((?:"(?:[^"\\]++|\\.)*+"|[^"\d-]++|-?\d++(?![.eE]))*+)([-\d][-+.\deE]*)', U&'$1"\FDD0$2"')`
}

// unguarded spells the text of a value of Trino's JSON type that came from guarded text.
func unguarded(value string) string {
	return "regexp_replace(json_format(" + value + `), U&'"\FDD0([-+.0-9eE]+)"', '$1')`
}

var (
	parsed     = "json_parse(" + guarded("{0}") + ")"
	elementsOf = "transform(CAST(" + parsed + " AS ARRAY(JSON)), j -> " + unguarded("j") + ")"
	membersOf  = "CAST(" + parsed + " AS MAP(VARCHAR, JSON))"
)

const firstCharacter = "substr(ltrim({0}), 1, 1)"

func addJSON(d *dialects.Dialect) {
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.JSONGet:  get,
		tree.JSONText: jsonText,
		tree.JSONKind: dialects.As("CASE " + firstCharacter + ` WHEN '{' THEN 'object' WHEN '[' THEN 'array' WHEN '"' THEN 'string' ` +
			"WHEN 't' THEN 'boolean' WHEN 'f' THEN 'boolean' WHEN 'n' THEN 'null' ELSE IF({0!} IS NOT NULL, 'number') END"),
		tree.JSONIs: func(e *tree.Expr) *tree.Expr {
			return dialects.FillAt(tree.Comparison, e, firstCharacter+" = "+map[string]string{"array": "'['", "object": "'{'"}[e.Text])
		},
		tree.JSONKeys:   dialects.As("json_format(CAST(map_keys(TRY_CAST(json_parse({0}) AS MAP(VARCHAR, JSON))) AS JSON))"),
		tree.JSONMember: dialects.As(unguarded("element_at(TRY_" + membersOf + ", {1})")),
		tree.ToJSON:     toJSON,
		tree.JSONObject: object,
		tree.JSONArray:  func(e *tree.Expr) *tree.Expr { return enclosed("[", make([]string, len(e.Args)), e.Args, "]") },
		tree.JSONSet: func(e *tree.Expr) *tree.Expr {
			member := "MAP(ARRAY[{1}], ARRAY[json_parse(" + guarded("{2}") + ")])"
			return dialects.Fill(e, unguarded("CAST(map_concat("+membersOf+", "+member+") AS JSON)"), e.Args[0], tree.String(e.Text), orNull(e.Args[1]))
		},
		tree.JSONLength: dialects.AsFunction("json_array_length"),
		tree.JSONAt:     dialects.As(unguarded("element_at(CAST(" + parsed + " AS ARRAY(JSON)), IF({1!} > 0, {1}))")),
		tree.JSONAgg:    jsonAgg,
	})
}

func path(names []string) *tree.Expr {
	text := "$"
	for _, name := range names {
		text += `["` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"]`
	}
	return tree.String(text)
}

func get(e *tree.Expr) *tree.Expr {
	if len(e.Path) == 0 {
		return e.Args[0]
	}
	return dialects.Fill(e, unguarded("json_extract("+guarded("{0}")+", {1})"), e.Args[0], path(e.Path))
}

// jsonText takes the long way only for what json_extract_scalar does not give: an object or an array.
func jsonText(e *tree.Expr) *tree.Expr {
	return dialects.Fill(e, "COALESCE(json_extract_scalar({0}, {1}), NULLIF(trim({2}), 'null'))", e.Args[0], path(e.Path), get(e))
}

func toJSON(e *tree.Expr) *tree.Expr {
	switch value := e.Args[0]; {
	case value.Type.Kind == types.Text:
		return dialects.Fill(e, "json_format(CAST({0} AS JSON))")
	case value.Type.Kind == types.Decimal && stored(value.Type).Scale > 0:
		return dialects.Fill(e, withoutZeros("{0}"), value.To(tree.TextType))
	}
	return dialects.Fill(e, plainCast)
}

func orNull(value *tree.Expr) *tree.Expr {
	if value.IsNullLiteral() {
		return tree.String("null")
	}
	return tree.FirstOf(value.Type, value, tree.String("null"))
}

func object(e *tree.Expr) *tree.Expr {
	labels := make([]string, len(e.Path))
	for i, name := range e.Path {
		quoted, _ := json.Marshal(name) // a string always has a JSON form
		labels[i] = string(quoted) + ":"
	}
	return enclosed("{", labels, e.Args, "}")
}

// enclosed joins values with commas, each after its label.
func enclosed(open string, labels []string, values []*tree.Expr, end string) *tree.Expr {
	parts := []*tree.Expr{tree.String(open)}
	for i, value := range values {
		if i > 0 {
			parts = append(parts, tree.String(","))
		}
		parts = append(parts, tree.String(labels[i]), orNull(value))
	}
	return dialects.Concat(append(parts, tree.String(end))...)
}

// arrayText spells the JSON of an array of JSON texts.
func arrayText(array string) string {
	return "concat('[', array_join(" + array + ", ',', 'null'), ']')"
}

func jsonAgg(e *tree.Expr) *tree.Expr {
	elements := "array_agg(CAST({0} AS VARCHAR){order})"
	if len(e.Args) > 1 {
		elements += " FILTER (WHERE {1?})"
	}
	return dialects.Fill(e, arrayText(elements))
}
