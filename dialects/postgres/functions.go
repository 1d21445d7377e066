package postgres

import (
	"maps"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func addFunctions(d *dialects.Dialect) {
	maps.Copy(d.Functions, map[tree.Op]dialects.Spelling{
		tree.SameKey: dialects.SameKeyByCoalesce,
		tree.Cast:    cast,
		tree.Parses:  parses(d.Server),
		tree.Matches: func(e *tree.Expr) *tree.Expr {
			return dialects.FillAt(tree.Comparison, e, "{0!} ~ {1}", exact(e), tree.String("^"+e.Text+"$"))
		},
		tree.Misread: dialects.MisreadByCharacters(func(text *tree.Expr, characters string) *tree.Expr {
			return dialects.FillAt(tree.Comparison, tree.Test(tree.Misread, text), "BTRIM({0}, '"+characters+"') <> ''")
		}),
		tree.Checksum: checksum,
		tree.Upper:    upper(d.Server),
		tree.Fail:     fail,
		tree.Read:     read,
		tree.Store:    store,
		tree.Declare:  declare,
		tree.Now:      dialects.As("clock_timestamp()"),
		tree.LocalNow: func(e *tree.Expr) *tree.Expr { return dialects.Fill(e, "timezone({0}, now())", tree.String(e.Text)) },

		tree.Round: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "ROUND({*})", asNumeric(e.Args[0]), small(e.Args[1]))
		},
		tree.Sign: func(e *tree.Expr) *tree.Expr { return dialects.Fill(e, "CAST(SIGN({0}) AS INTEGER)") },

		tree.Exact:         exact,
		tree.Sorted:        sorted(d.Server),
		tree.Collated:      collated(d.Server),
		tree.Length:        dialects.AsFunction("LENGTH"),
		tree.Trim:          dialects.AsFunction("BTRIM"),
		tree.ReplaceFolded: replaceFolded,
		tree.StringAgg:     stringAgg,

		tree.DateAdd:   dateAdd,
		tree.DateTrunc: dateTrunc,
		tree.Elapsed:   elapsed,
		tree.Extract:   extract,

		tree.JSONGet:    func(e *tree.Expr) *tree.Expr { return property(e, "->") },
		tree.JSONText:   func(e *tree.Expr) *tree.Expr { return property(e, "->>") },
		tree.JSONKind:   dialects.AsFunction("jsonb_typeof"),
		tree.JSONKeys:   dialects.As("jsonb_path_query_array({0}, 'strict $ ? (@.type() == \"object\").keyvalue().key')"),
		tree.JSONMember: dialects.AsInfix("->", tree.Concatenation),
		tree.ToJSON:     toJSON,
		tree.JSONObject: func(e *tree.Expr) *tree.Expr {
			return dialects.Fill(e, "jsonb_build_object({*})", dialects.NamesAndValues(dialects.PlainValues(e))...)
		},
		tree.JSONArray: dialects.AsFunction("jsonb_build_array"),
		tree.JSONSet: func(e *tree.Expr) *tree.Expr {
			return dialects.FillAt(tree.Concatenation, e, "{0!} || jsonb_build_object({1}, {2})", e.Args[0], tree.String(e.Text), e.Args[1])
		},
		tree.JSONLength: dialects.AsFunction("jsonb_array_length"),
		tree.JSONAt: func(e *tree.Expr) *tree.Expr {
			return dialects.FillAt(tree.Concatenation, e, "{0!} -> CAST({1!} - 1 AS INTEGER)")
		},
		tree.JSONIs:  dialects.KindIs("jsonb_typeof", strings.ToLower),
		tree.JSONAgg: jsonAgg,

		tree.ExplodeText:    dialects.As("jsonb_array_elements_text(CASE WHEN jsonb_array_length({0}) > 0 THEN {0} ELSE '[null]' END)"),
		tree.ExplodeOrdinal: dialects.As("generate_series(1, CAST(jsonb_array_length({0}) AS BIGINT))"),
	})
	for _, op := range []tree.Op{tree.Substring, tree.Left, tree.Right, tree.PadLeft, tree.PadRight, tree.SplitPart, tree.Lag, tree.Lead} {
		standard := d.Functions[op]
		d.Functions[op] = func(e *tree.Expr) *tree.Expr {
			return standard(dialects.WithArgs(e, append(e.Args[:1:1], tree.MapAll(e.Args[1:], small)...)...))
		}
	}
	// Every other function drops the padding of CHAR(n) by itself.
	for _, op := range []tree.Op{tree.ConcatWS, tree.Coalesce, tree.Like, tree.NotLike} {
		standard := d.Functions[op]
		d.Functions[op] = func(e *tree.Expr) *tree.Expr { return standard(e.Map(unpadded)) }
	}
	d.Align = func(value *tree.Expr, _ types.Type) *tree.Expr { return unpadded(value) }
}

func unpadded(e *tree.Expr) *tree.Expr {
	if e.Type.Padded {
		return e.To(e.Type.Computed())
	}
	return e
}

// small fits a count to the 32 bits that PostgreSQL's functions take.
func small(e *tree.Expr) *tree.Expr {
	if e.Type.Kind != types.Integer || e.IsConstant() && e.Type.Bits == 32 {
		return e
	}
	return dialects.Fill(e, "CAST({0} AS INTEGER)", e)
}

func asNumeric(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Integer {
		return e.To(types.Of(types.Decimal))
	}
	return e
}

func cast(e *tree.Expr) *tree.Expr {
	from, to := e.Args[0].Type, e.Type
	switch {
	case from.Kind == types.Text && to.Kind == types.TimestampTZ:
		zoned := dialects.Matches(e.Args[0], ".*:[0-9.]+"+dialects.OffsetPattern+" *")
		return tree.When(to, zoned, dialects.Fill(e, "CAST({0} AS TIMESTAMPTZ)"), e.Args[0].To(types.Of(types.Timestamp)).To(to))
	case from.Kind.IsMoment() && (to.Kind == types.TimestampTZ) != (from.Kind == types.TimestampTZ):
		if from.Kind == types.Date {
			return e.Args[0].To(types.Of(types.Timestamp)).To(to)
		}
		return dialects.FillAt(tree.Multiplication, e, "{0!} AT TIME ZONE 'UTC'")
	case from.Kind == types.Float && to.Kind == types.Decimal:
		return e.Args[0].To(tree.TextType).To(to) // a direct cast keeps only 15 digits
	case from.Kind == types.Decimal && to.Kind == types.Text && !from.IsUnbounded():
		return dialects.Fill(e, "CAST(ROUND({0}, {1}) AS TEXT)", e.Args[0], tree.Int(from.Scale))
	case to.Kind == types.Text:
		return dialects.Fill(e, "CAST({0} AS TEXT)")
	}
	return dialects.Fill(e, "CAST({0} AS {type})")
}

func parses(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		switch {
		case e.Target.Kind != types.JSON:
			return dialects.ParsesByPattern(e)
		case server.Major < 16:
			return reducesToJSON(e)
		}
		return dialects.FillAt(tree.Comparison, e, "pg_input_is_valid({0}, 'jsonb')")
	}
}

// JSON's grammar, for a text whose strings have become "" and whose other values have become 0.
const (
	jsonString = `"([^"\\\x01-\x1f]|\\["\\/bfnrt]|\\u(?!0000|[dD][89a-fA-F])[0-9a-fA-F]{4}|` +
		`\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})*"`
	jsonPlain     = `-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][+-]?[0-9]{1,4})?|true|false|null`
	jsonContainer = `[[]((0|"")(,(0|""))*)?]|[{](""[:](0|"")(,""[:](0|""))*)?}`
)

// reducesToJSON tests for JSON on servers that cannot: it folds arrays and objects from the inside, until one value is left.
func reducesToJSON(e *tree.Expr) *tree.Expr {
	replace := func(text *tree.Expr, pattern, with string) *tree.Expr {
		return dialects.Call("REGEXP_REPLACE", tree.TextType, text, tree.String(pattern), tree.String(with), tree.String("g"))
	}
	text := dialects.FillAt(tree.Postfix, e.Args[0], `{0!} COLLATE "C"`, e.Args[0])
	skeleton := replace(replace(replace(text, jsonString, `""`), jsonPlain, "0"), `(?<!")[ \t\r\n]+|[ \t\r\n]+(?![ \t\r\n"])`, "")
	return dialects.Fill(e, `(
  WITH RECURSIVE json_check (json_rest) AS (
    SELECT {0}
    UNION SELECT REGEXP_REPLACE(json_rest, {1}, '0', 'g') FROM json_check
  )
  SELECT BOOL_OR(json_rest IN ('0', '""')) FROM json_check
)`, skeleton, tree.String(jsonContainer))
}

// fail casts its message to a type that cannot hold it. The value keeps the cast from being folded while planning.
func fail(e *tree.Expr) *tree.Expr {
	message := dialects.Concat(tree.String(e.Text+": "), e.Args[0].To(tree.TextType))
	if e.Args[0].Type.Kind == types.Text {
		message = dialects.Concat(tree.String(e.Text+": "), e.Args[0])
	}
	if e.Type.Kind == types.Text {
		return dialects.Fill(e, "CAST(CAST({0} AS INTEGER) AS TEXT)", message)
	}
	return dialects.Fill(e, "CAST({0} AS {type})", message)
}

func read(e *tree.Expr) *tree.Expr {
	column := e.Args[0]
	switch {
	case column.Type.Kind == types.JSON && !strings.EqualFold(column.Type.Native, "jsonb"):
		return dialects.Fill(e, "CAST({0} AS JSONB)")
	case column.Type.Restricted:
		return dialects.Fill(e, "CAST({0} AS TEXT)")
	}
	return column
}

func store(e *tree.Expr) *tree.Expr {
	if e.Type.Restricted {
		return dialects.Fill(e, "CAST({0} AS "+e.Type.Native+")")
	}
	return e.Args[0]
}

func declare(e *tree.Expr) *tree.Expr {
	return dialects.FillAt(tree.Postfix, e, "CAST({0} AS {type})"+collate(e.Type))
}

func checksum(e *tree.Expr) *tree.Expr {
	if e.Args[0].Type.Kind == types.Integer {
		return dialects.Fill(e, "CAST(hashint8({0}) AS BIGINT)")
	}
	return dialects.Fill(e, "CAST(hashtext({0}) AS BIGINT)")
}

// exact also drops the padding of CHAR(n), as the other engines do.
func exact(e *tree.Expr) *tree.Expr {
	text := e.Args[0]
	if text.Type.Padded || text.Type.Native == "citext" {
		text = dialects.Fill(text, "CAST({0} AS TEXT)", text)
	}
	if e.Args[0].Type.Collation != "" {
		return dialects.FillAt(tree.Postfix, e, `{0!} COLLATE "C"`, text)
	}
	return text
}

func sorted(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if server.SortsByCodePoint || e.Args[0].Type.Collation != "" {
			return exact(e)
		}
		return dialects.FillAt(tree.Postfix, e, `{0!} COLLATE "C"`, exact(e))
	}
}

func collated(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if e.Type.Collation != "" {
			return dialects.FillAt(tree.Postfix, e, "{0!}"+collate(e.Type))
		} else if server.SortsByCodePoint {
			return e.Args[0]
		}
		return dialects.FillAt(tree.Postfix, e, `{0!} COLLATE "default"`)
	}
}

// stringAgg makes a distinct VARCHAR text itself. PostgreSQL's own cast would leave it unlike its sort key.
func stringAgg(e *tree.Expr) *tree.Expr {
	if e.Distinct && e.Args[0].Op == tree.Sorted {
		e = e.Map(func(child *tree.Expr) *tree.Expr {
			if child.Op != tree.Sorted {
				return child
			}
			return dialects.WithArgs(child, dialects.Fill(child.Args[0], "CAST({0} AS TEXT)", child.Args[0]))
		})
	}
	return dialects.AsFunction("STRING_AGG")(e)
}

// upper keeps ICU from turning ß into SS, which no other engine does.
func upper(server types.Server) dialects.Spelling {
	return func(e *tree.Expr) *tree.Expr {
		if server.UsesICU || strings.HasSuffix(e.Args[0].Type.Collation, "-icu") {
			return dialects.Fill(e, "REPLACE(UPPER(REPLACE({0}, 'ß', 'ẞ')), 'ẞ', 'ß')")
		}
		return dialects.Fill(e, "UPPER({0})")
	}
}

func replaceFolded(e *tree.Expr) *tree.Expr {
	literalPattern := dialects.Concat(tree.String("***="), e.Args[1])
	return dialects.Fill(e, "REGEXP_REPLACE({*}, 'gi')", e.Args[0], literalPattern, dialects.Escape(e.Args[2], `\`, `\\`))
}

func dateAdd(e *tree.Expr) *tree.Expr {
	moment, amount, sign := e.Args[0], e.Args[1], "+"
	n, fixed := amount.IntValue()
	if fixed && n < 0 {
		n, amount, sign = -n, tree.Int(-n), "-"
	}
	if e.Type.Kind == types.Date && e.Text == "day" {
		return dialects.AsInfix(sign, tree.Addition)(dialects.WithArgs(e, moment, small(amount)))
	}
	sum := "{0!} + {1!} * INTERVAL '1 " + e.Text + "'"
	if fixed {
		sum = "{0!} " + sign + " INTERVAL '" + strconv.Itoa(n) + " " + e.Text + "'"
	}
	if e.Type.Kind == types.Date {
		return dialects.Fill(e, "CAST("+sum+" AS DATE)")
	}
	return dialects.FillAt(tree.Addition, e, sum)
}

// dateTrunc makes a date a timestamp first, or PostgreSQL would bring in the session's time zone.
func dateTrunc(e *tree.Expr) *tree.Expr {
	if e.Type.Kind == types.Date {
		return dialects.Fill(e, "CAST(DATE_TRUNC('"+e.Text+"', CAST({0} AS TIMESTAMP)) AS DATE)")
	}
	return dialects.Fill(e, "DATE_TRUNC('"+e.Text+"', {0})")
}

func elapsed(e *tree.Expr) *tree.Expr {
	switch e.Text {
	case "day":
		return dialects.Fill(e, "CAST({1!} - {0!} AS BIGINT)")
	case "week":
		return dialects.Fill(e, "CAST(({1!} - {0!}) / 7 AS BIGINT)")
	}
	perUnit := map[string]string{"hour": " / 3600", "minute": " / 60"}[e.Text]
	return dialects.Fill(e, "CAST(EXTRACT(EPOCH FROM {1!} - {0!})"+perUnit+" AS BIGINT)")
}

func extract(e *tree.Expr) *tree.Expr {
	field, renamed := map[string]string{"weekday": "ISODOW", "iso_week": "WEEK"}[e.Text]
	if !renamed {
		field = strings.ToUpper(e.Text)
	}
	if e.Text == "second" {
		return dialects.Fill(e, "CAST(FLOOR(EXTRACT(SECOND FROM {0})) AS INTEGER)")
	}
	return dialects.Fill(e, "CAST(EXTRACT("+field+" FROM {0}) AS INTEGER)")
}

func property(e *tree.Expr, last string) *tree.Expr {
	if len(e.Path) == 0 {
		return dialects.FillAt(tree.Concatenation, e, "{0!} #>> '{}'")
	}
	template, args := "{0!}", []*tree.Expr{e.Args[0]}
	for i, name := range e.Path {
		operator := "->"
		if i == len(e.Path)-1 {
			operator = last
		}
		template += " " + operator + " {" + strconv.Itoa(i+1) + "}"
		args = append(args, tree.String(name))
	}
	return dialects.FillAt(tree.Concatenation, e, template, args...)
}

func toJSON(e *tree.Expr) *tree.Expr {
	switch value := e.Args[0]; {
	case value.Type.Kind == types.Decimal:
		return dialects.Fill(e, "to_jsonb(trim_scale({0}))")
	case value.Type.Kind == types.Text && (value.Op == tree.Literal || value.Type.Padded):
		return dialects.Fill(e, "to_jsonb(CAST({0} AS TEXT))")
	}
	return dialects.Fill(e, "to_jsonb({0})")
}

func jsonAgg(e *tree.Expr) *tree.Expr {
	if value := e.Args[0]; value.Op == tree.ToJSON && value.Args[0].Op == tree.Column { // a bare literal has no type here
		e = dialects.PlainValues(e)
	}
	if len(e.Args) > 1 {
		return dialects.Fill(e, "jsonb_agg({0}{order}) FILTER (WHERE {1?})")
	}
	return dialects.Fill(e, "jsonb_agg({0}{order})")
}
