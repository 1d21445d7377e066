// Package dialecttest holds samples of everything that a dialect spells, for the dialects' tests.
package dialecttest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Expression is one use of an operation.
type Expression struct {
	Name string
	Expr *tree.Expr
}

// Table is the source of the samples' columns.
var Table = &tree.Source{Alias: "t", Table: &tree.Table{Name: types.TableName{Name: "T"}}}

// Column returns a nullable column of Table.
func Column(name string, t types.Type) *tree.Expr {
	return Table.Column(types.Column{Name: name, Type: t})
}

var (
	count32 = types.Type{Kind: types.Integer, Bits: 32}

	text, other, long = Column("A", types.TextOf(40)), Column("B", types.TextOf(10)), Column("NOTES", tree.TextType)
	integer, small    = Column("N", tree.IntegerType), Column("I", count32)
	price, rate       = Column("PRICE", types.DecimalOf(10, 2)), Column("RATE", types.DecimalOf(31, 12))
	total             = Column("TOTAL", types.DecimalOf(38, 2))
	float, flag       = Column("X", tree.FloatType), Column("FLAG", tree.BooleanType)
	date, clock       = Column("D", types.Of(types.Date)), Column("TM", types.Of(types.Time))
	stamp, instant    = Column("TS", types.Of(types.Timestamp)), Column("TZ", types.Of(types.TimestampTZ))
	json, bytes, uuid = Column("J", tree.JSONType), Column("BYTES", types.Of(types.Binary)), Column("U", types.Of(types.UUID))
)

// Types lists a type of each kind and size that engines tell apart.
var Types = []types.Type{
	tree.TextType, types.TextOf(40), types.TextOf(5000), tree.IntegerType, count32, {Kind: types.Integer, Bits: 8},
	types.DecimalOf(10, 2), types.DecimalOf(10, 0), types.DecimalOf(38, 0), types.Of(types.Decimal),
	tree.FloatType, {Kind: types.Float, Bits: 32}, tree.BooleanType, date.Type, clock.Type, stamp.Type, instant.Type,
	tree.JSONType, bytes.Type, {Kind: types.Binary, Length: 16}, uuid.Type,
}

type samples []Expression

func (s *samples) add(e *tree.Expr, notes ...string) {
	*s = append(*s, Expression{strings.Join(append([]string{string(e.Op)}, notes...), " "), e})
}

// Expressions returns every operation, over the types that are spelled differently.
func Expressions() []Expression {
	return slices.Concat(logic(), conversions(), numbers(), texts(), dates(), documents(), aggregates())
}

func exact(e *tree.Expr) *tree.Expr  { return tree.New(tree.Exact, e.Type, e) }
func sorted(e *tree.Expr) *tree.Expr { return tree.New(tree.Sorted, e.Type, e) }

func logic() (s samples) {
	for _, value := range []types.Column{
		{Name: "it's C:\\\nnew", Type: tree.TextType}, {Name: "-12.50", Type: price.Type}, {Name: "1.5", Type: float.Type},
		{Name: "true", Type: flag.Type}, {Name: "2024-01-31", Type: date.Type}, {Name: "10:00:00.5", Type: clock.Type},
		{Name: "2024-01-31 10:00:00", Type: stamp.Type}, {Name: "2024-01-31 10:00:00+00:00", Type: instant.Type},
		{Name: `{"a": 1}`, Type: json.Type}, {Name: "00ff", Type: bytes.Type}, {Name: "123e4567-e89b-12d3-a456-426614174000", Type: uuid.Type},
	} {
		s.add(tree.Constant(value.Type, value.Name), value.Type.String())
	}
	s.add(tree.AllOf(flag, tree.Test(tree.IsNull, text)))
	s.add(tree.AnyOf(tree.Test(tree.Not, flag), tree.Test(tree.IsNotNull, text)))
	for _, op := range []tree.Op{tree.Equal, tree.NotEqual, tree.Less, tree.LessOrEqual, tree.Greater, tree.GreaterOrEqual, tree.SameKey} {
		s.add(tree.Test(op, integer, small))
	}
	s.add(tree.Test(tree.Between, integer, tree.Int(1), tree.Int(9)))
	s.add(tree.Test(tree.Equal, exact(text), exact(other)), "exact")
	s.add(tree.Test(tree.In, exact(text), tree.String("x"), tree.String("y ")), "exact")
	s.add(tree.Test(tree.NotIn, integer, tree.Int(1), tree.Int(2)))
	s.add(tree.Test(tree.Like, exact(text), tree.String("[a]!%_%")).WithText("!"), "escaped")
	s.add(tree.Test(tree.Like, exact(text), exact(other)).WithText("!"), "escaped column")
	s.add(tree.Test(tree.NotLike, exact(text), exact(other)), "column")
	for _, value := range []*tree.Expr{text, integer, json, bytes} {
		s.add(tree.Test(tree.Differs, value, Column("OLD", value.Type)), value.Type.String())
	}
	s.add(tree.When(types.DecimalOf(38, 12), flag, total, rate), "wide")
	s.add(tree.FirstOf(types.DecimalOf(38, 12), total, rate), "wide")
	s.add(tree.Nullable(tree.NullIf, integer.Type, integer, tree.Int(0)))
	s.add(tree.Nullable(tree.Least, integer.Type, integer, small, tree.Int(5)))
	s.add(tree.Nullable(tree.Collated, text.Type, tree.Nullable(tree.Greatest, text.Type, sorted(text), sorted(other))), "greatest")
	return s
}

func conversions() (s samples) {
	cast := func(value *tree.Expr, to types.Type) { s.add(value.To(to), value.Type.String(), "to", to.String()) }
	for _, value := range []*tree.Expr{integer, price, float, date, clock, stamp, instant, json, bytes, uuid} {
		if value != instant {
			cast(value, tree.TextType)
		}
		cast(text, value.Type)
		if value != bytes {
			parses := tree.Test(tree.Parses, text)
			parses.Target = &value.Type
			s.add(parses, value.Type.String())
			if value.Type.Kind.IsNumber() || value == date {
				misread := *parses
				misread.Op = tree.Misread
				s.add(&misread, value.Type.String())
				s.add(tree.Nullable(tree.CastIfValid, value.Type, parses), value.Type.String())
			}
		}
	}
	for _, pair := range [][2]*tree.Expr{
		{small, integer}, {price, integer}, {float, integer}, {float, price}, {rate, price}, {price, float},
		{date, stamp}, {date, instant}, {stamp, instant}, {instant, stamp}, {stamp, date}, {stamp, clock},
	} {
		cast(pair[0], pair[1].Type)
	}
	s.add(tree.Test(tree.Matches, text).WithText("[0-9]+"))
	for _, t := range []types.Type{tree.IntegerType, tree.TextType, date.Type} {
		s.add(tree.New(tree.Fail, t, text).WithText("bad value"), t.String())
	}
	for _, op := range []tree.Op{tree.Retyped, tree.Read, tree.Store, tree.Declare} {
		s.add(tree.New(op, price.Type, price))
	}
	return s
}

func numbers() (s samples) {
	product := func(left, right *tree.Expr) {
		t := types.DecimalOf(left.Type.Precision+right.Type.Precision, left.Type.Scale+right.Type.Scale)
		s.add(tree.New(tree.Multiply, t, left, right), left.Type.String(), right.Type.String())
	}
	s.add(tree.New(tree.Add, integer.Type, integer, tree.Int(1)))
	s.add(tree.New(tree.Subtract, types.DecimalOf(38, 12), total, rate), "wide")
	product(price, price)
	product(rate, price)
	product(rate, rate)
	s.add(tree.New(tree.Divide, types.DecimalOf(31, 12), integer, small), "integers")
	s.add(tree.New(tree.Divide, types.DecimalOf(38, 12), total, price), "decimals")
	s.add(tree.New(tree.Divide, float.Type, float, small), "float")
	s.add(tree.New(tree.Modulo, integer.Type, integer, small))
	s.add(tree.New(tree.Round, types.DecimalOf(10, 1), price, tree.Int(1)))
	s.add(tree.New(tree.Round, types.DecimalOf(9, 0), price.To(types.DecimalOf(11, 2)), tree.Int(-2)), "hundreds")
	for _, op := range []tree.Op{tree.Negate, tree.Abs, tree.Sign, tree.Floor, tree.Ceil, tree.Sqrt} {
		s.add(tree.New(op, float.Type, float))
	}
	s.add(tree.New(tree.Power, float.Type, float, float))
	s.add(tree.New(tree.RoundFloat, float.Type, float, tree.Int(2)))
	s.add(tree.New(tree.Finite, float.Type, tree.New(tree.Multiply, float.Type, float, tree.Int(3)), float))
	s.add(tree.New(tree.Divide, types.DecimalOf(38, 12), total, total), "wide")
	s.add(tree.New(tree.Round, types.DecimalOf(29, 2), tree.New(tree.Divide, types.DecimalOf(38, 12), total, total), tree.Int(2)), "quotient")
	return s
}

func texts() (s samples) {
	on := func(op tree.Op, args ...*tree.Expr) *tree.Expr { return tree.New(op, args[0].Type, args...) }
	for _, op := range []tree.Op{tree.Exact, tree.Sorted, tree.Upper, tree.Lower, tree.Trim, tree.TrimLeft, tree.TrimRight} {
		s.add(on(op, text))
	}
	for _, op := range []tree.Op{tree.Trim, tree.TrimLeft, tree.TrimRight} {
		s.add(on(op, text, tree.String("0-")), "characters")
	}
	s.add(on(tree.Trim, text, other), "column")
	s.add(tree.New(tree.Concat, types.TextOf(50), text, other))
	s.add(tree.New(tree.Concat, tree.TextType, text, other, long), "long")
	s.add(tree.New(tree.ConcatWS, types.TextOf(51), tree.String("-"), text, other))
	s.add(tree.New(tree.ConcatWS, text.Type, other, text), "of one")
	s.add(tree.New(tree.Length, count32, text))
	s.add(tree.New(tree.Position, count32, text, tree.String("x")))
	s.add(tree.New(tree.Position, count32, text, other), "column")
	s.add(on(tree.Substring, text, tree.Int(2)), "to the end")
	s.add(on(tree.Substring, text, tree.Int(2), small))
	s.add(on(tree.Left, text, tree.Int(3)))
	s.add(on(tree.Right, on(tree.Replace, text, tree.String("ab"), tree.String("c")), small), "of replace")
	s.add(tree.New(tree.Replace, types.TextOf(400), text, tree.String("x"), other))
	s.add(on(tree.ReplaceFolded, text, tree.String("a.b"), tree.String(`\1`)))
	s.add(on(tree.ReplaceFolded, long, other, text), "column")
	s.add(on(tree.PadLeft, text, tree.Int(8), tree.String("0")))
	s.add(on(tree.PadLeft, long, small, other), "column")
	s.add(on(tree.PadRight, text, tree.Int(8), tree.String("ab")))
	s.add(on(tree.SplitPart, text, tree.String(", "), tree.Int(2)))
	s.add(on(tree.SplitPart, text, tree.String(", "), tree.Int(-2)), "from the end")
	s.add(on(tree.SplitPart, long, other, small), "column")
	s.add(tree.New(tree.MD5, types.TextOf(32), text))
	s.add(tree.New(tree.MD5, types.TextOf(32), bytes), "bytes")
	s.add(tree.Test(tree.RegexpLike, exact(text)).WithText(`(?i)\bé.\d+$`))
	for group := range 2 {
		s.add(on(tree.RegexpExtract, exact(text), tree.Int(group)).WithText(`(?:ab)+([^-]*)`), fmt.Sprint(group))
	}
	s.add(on(tree.RegexpReplace, exact(text), tree.Int(2), tree.String(`0$\`), tree.Int(0)).WithText(`(a|bc)(\s)`))
	s.add(on(tree.RegexpReplace, exact(text), exact(other)).WithText(`a+`), "column")
	return s
}

func dates() (s samples) {
	each := func(units string, op tree.Op, t types.Type, args ...*tree.Expr) {
		for unit := range strings.FieldsSeq(units) {
			s.add(tree.New(op, t, args...).WithText(unit), unit, args[0].Type.String())
		}
	}
	s.add(tree.New(tree.Now, instant.Type))
	s.add(tree.New(tree.LocalNow, stamp.Type).WithText("Asia/Kathmandu"))
	s.add(tree.New(tree.AtTimeZone, stamp.Type, instant).WithText("Asia/Kathmandu"), "of an instant")
	s.add(tree.New(tree.AtTimeZone, instant.Type, stamp).WithText("Antarctica/Troll"), "of a wall time")
	each("year month day", tree.DateAdd, date.Type, date, tree.Int(-1))
	each("hour minute second", tree.DateAdd, stamp.Type, stamp, integer)
	each("year quarter month week", tree.DateTrunc, date.Type, date)
	each("week day hour minute second", tree.DateTrunc, stamp.Type, stamp)
	each("week day", tree.Elapsed, tree.IntegerType, date, Column("D2", date.Type))
	each("hour minute second", tree.Elapsed, tree.IntegerType, stamp, Column("TS2", stamp.Type))
	each("year quarter month day hour minute second microsecond weekday iso_week", tree.Extract, count32, stamp)
	return s
}

func documents() (s samples) {
	at := func(op tree.Op, t types.Type, value *tree.Expr, path ...string) *tree.Expr {
		return &tree.Expr{Op: op, Type: t, Args: []*tree.Expr{value}, Path: path}
	}
	toJSON := func(value *tree.Expr) *tree.Expr { return tree.New(tree.ToJSON, json.Type, value) }
	s.add(at(tree.JSONGet, json.Type, json, "a", "b c"))
	s.add(at(tree.JSONText, tree.TextType, json, "a"))
	s.add(at(tree.JSONText, tree.TextType, json, "0"), "named by digits")
	s.add(at(tree.JSONText, tree.TextType, json), "whole")
	s.add(at(tree.JSONText, tree.TextType, json, "a").To(rate.Type), "property to decimal")
	s.add(at(tree.JSONFloat, float.Type, json, "a"))
	s.add(tree.New(tree.JSONKind, tree.TextType, json))
	s.add(tree.Test(tree.JSONIs, json).WithText("array"), "array")
	s.add(tree.Test(tree.JSONIs, json).WithText("object"), "object")
	s.add(tree.Nullable(tree.JSONKeys, json.Type, json))
	s.add(tree.Nullable(tree.JSONMember, json.Type, json, text))
	for _, value := range []*tree.Expr{text, integer, price, flag} {
		s.add(toJSON(value), value.Type.String())
	}
	s.add(&tree.Expr{Op: tree.JSONObject, Type: json.Type, NotNull: true, Path: []string{"a", `"b"`}, Args: []*tree.Expr{toJSON(text), json}})
	s.add(tree.New(tree.FloatToJSON, json.Type, float))
	s.add(tree.New(tree.JSONObject, json.Type), "empty")
	s.add(tree.New(tree.JSONArray, json.Type, json))
	s.add(tree.New(tree.JSONArray, json.Type), "empty")
	s.add(tree.Nullable(tree.JSONSet, json.Type, json, toJSON(integer)).WithText("a"))
	s.add(tree.New(tree.JSONLength, tree.IntegerType, json))
	s.add(tree.Nullable(tree.JSONAt, json.Type, json, integer))
	s.add(tree.Nullable(tree.Explode, json.Type, json))
	s.add(tree.Nullable(tree.ExplodeText, tree.TextType, json))
	s.add(tree.Nullable(tree.ExplodeOrdinal, tree.IntegerType, json))

	elements := &tree.Source{Alias: "element", Elements: json}
	name := at(tree.JSONText, tree.TextType, elements.Element(), "name")
	over := func(op tree.Op, t types.Type, args ...*tree.Expr) *tree.Expr {
		return &tree.Expr{Op: op, Type: t, Source: elements, Args: args}
	}
	wanted := tree.Test(tree.Equal, name, other)
	s.add(over(tree.ArrayAny, tree.BooleanType, wanted).WithNotNull(true))
	s.add(over(tree.ArrayMap, json.Type, elements.Element(), wanted), "filter")
	s.add(over(tree.ArrayMap, json.Type, tree.Nullable(tree.JSONSet, json.Type, elements.Element(), toJSON(text)).WithText("a")), "set")
	pick := over(tree.ArrayPick, json.Type)
	pick.OrderBy = []tree.Order{{Expr: sorted(name), Descending: true}, {Expr: tree.New(tree.JSONLength, tree.IntegerType, elements.Element())}}
	s.add(pick)
	return s
}

func aggregates() (s samples) {
	changed := func(e *tree.Expr, change func(*tree.Expr)) *tree.Expr { change(e); return e }
	inOrder := func(e *tree.Expr) { e.OrderBy = []tree.Order{{Expr: date}, {Expr: sorted(text).WithNotNull(true)}} }
	s.add(tree.CountRows())
	s.add(changed(tree.New(tree.Count, integer.Type, exact(text)), func(e *tree.Expr) { e.Distinct = true }), "distinct")
	s.add(tree.Nullable(tree.Sum, integer.Type, small))
	s.add(tree.Nullable(tree.Sum, total.Type, price), "decimal")
	s.add(tree.Nullable(tree.Average, float.Type, float))
	s.add(tree.Nullable(tree.Min, date.Type, date))
	s.add(tree.Nullable(tree.Max, text.Type, sorted(text)), "text")
	s.add(changed(tree.Nullable(tree.StringAgg, tree.TextType, text, tree.String(", ")), inOrder))
	s.add(changed(tree.Nullable(tree.StringAgg, tree.TextType, sorted(text), tree.String(", ")), func(e *tree.Expr) {
		e.Distinct, e.OrderBy = true, []tree.Order{{Expr: e.Args[0].WithNotNull(true)}}
	}), "distinct")
	s.add(changed(tree.Nullable(tree.JSONAgg, json.Type, json, flag), inOrder))
	s.add(tree.Test(tree.WrittenSince, integer, tree.Int(1<<32+700)))
	s.add(tree.New(tree.RowHash, tree.IntegerType, integer, text))
	s.add(tree.New(tree.Block, tree.IntegerType, integer))
	s.add(tree.Nullable(tree.CountInBlock, tree.IntegerType, integer))
	s.add(tree.New(tree.Fingerprint, tree.IntegerType, integer, text))
	window := &tree.Window{PartitionBy: []*tree.Expr{exact(text)}, OrderBy: []tree.Order{{Expr: uuid, Descending: true}}}
	s.add(&tree.Expr{Op: tree.RowNumber, Type: integer.Type, Over: window})
	s.add(&tree.Expr{Op: tree.RowNumber, Type: integer.Type, Over: &tree.Window{}}, "unordered")
	window = &tree.Window{OrderBy: []tree.Order{{Expr: date}}}
	for _, op := range []tree.Op{tree.Rank, tree.DenseRank} {
		s.add(&tree.Expr{Op: op, Type: integer.Type, Over: window})
	}
	s.add(tree.Nullable(tree.Stddev, float.Type, float))
	s.add(&tree.Expr{Op: tree.NTile, Type: integer.Type, Args: []*tree.Expr{tree.Int(4)}, Over: window})
	s.add(&tree.Expr{Op: tree.FirstValue, Type: price.Type, Args: []*tree.Expr{price}, Over: &tree.Window{
		OrderBy: window.OrderBy, Frame: &tree.Frame{First: -tree.Unbounded},
	}})
	s.add(&tree.Expr{Op: tree.LastValue, Type: price.Type, Args: []*tree.Expr{price}, Over: &tree.Window{
		OrderBy: window.OrderBy, Frame: &tree.Frame{Last: tree.Unbounded, Unit: tree.Values},
	}}, "range")
	for offset, op := range []tree.Op{tree.Lag, tree.Lead} {
		s.add(&tree.Expr{Op: op, Type: price.Type, Args: []*tree.Expr{price, tree.Int(offset + 1)}, Over: window}, fmt.Sprint(offset+1))
	}
	return s
}
