package tree

// Op is what an expression does. Each has one meaning, stated here; a dialect only spells it.
// Unless it says otherwise, an operation gives NULL when an argument is NULL.
type Op string

// Leaves and escapes.
const (
	// Column is column Text of Source.
	Column Op = "column"
	// Field is the compiler's reference to a relation's column. It never reaches the printer.
	Field Op = "field"
	// Literal is the canonical Text of a value of Type, or NULL when NotNull is false.
	Literal Op = "literal"
	// Native is the user's own SQL, in Parts; Args[0] stands for #.
	Native Op = "native"
	// Written is a deterministic expression in the user's own SQL, which reads nothing but its Args. Path has the text around them.
	// For a window function that includes the OVER clause, and Over has only the partitions. WrittenAggregate folds a group's rows.
	Written          Op = "written"
	WrittenAggregate Op = "written_aggregate"
	// Call is a function that only the engine knows, named Text.
	Call Op = "call"
	// Template and Infix are what dialects spell other operations with.
	Template Op = "template"
	Infix    Op = "infix"
	// Unsupported is a dialect's refusal, with the reason in Text.
	Unsupported Op = "unsupported"
	// Exists and Scalar run Query.
	Exists Op = "exists"
	Scalar Op = "scalar"
	// Now is the database's clock, and LocalNow its wall time in zone Text.
	Now      Op = "now"
	LocalNow Op = "local_now"
	// WrittenSince is true if the row's writer in Args[0] is the transaction numbered Args[1] or a later one.
	WrittenSince Op = "written_since"
	// RowHash is a number from 0 up to 2^64 that depends on every bit of its arguments, NULLs included.
	RowHash Op = "row_hash"
	// Block numbers the runs of 64 integers. The aggregate CountInBlock counts the different integers of one, far quicker than DISTINCT.
	Block        Op = "block"
	CountInBlock Op = "count_in_block"
	// Fingerprint is such a number too, which may be negative. Every engine has it, even where it is too slow to find changes by.
	Fingerprint Op = "fingerprint"
)

// Logic and comparison.
const (
	And            Op = "and"
	Or             Op = "or"
	Not            Op = "not"
	Equal          Op = "="
	NotEqual       Op = "<>"
	Less           Op = "<"
	LessOrEqual    Op = "<="
	Greater        Op = ">"
	GreaterOrEqual Op = ">="
	IsNull         Op = "is null"
	IsNotNull      Op = "is not null"
	In             Op = "in"
	NotIn          Op = "not in"
	Between        Op = "between"
	// Like matches by the collation, with % and _ as its only wildcards and Text as the escape character, if any.
	Like    Op = "like"
	NotLike Op = "not like"
	// SameKey is Equal, but NULL equals NULL. It must be spelled so that the engine can hash or seek on it.
	SameKey Op = "same_key"
	// Differs is true unless both are NULL or exactly the same, whatever the collation. It is never NULL.
	Differs Op = "differs"
	// Case has pairs of condition and result, then an optional else.
	Case     Op = "case"
	Coalesce Op = "coalesce"
	NullIf   Op = "nullif"
	// Least and Greatest skip NULLs.
	Least    Op = "least"
	Greatest Op = "greatest"
)

// Conversion.
const (
	// Cast converts a value that is known to fit. Numbers round half away from zero, moments convert in UTC,
	// and text is the canonical text of types.Value. Booleans are converted by the compiler.
	Cast Op = "cast"
	// Retyped is its argument, known to fit Type as it is.
	Retyped Op = "retyped"
	// Parses is true when text is a valid value of type Target, by the patterns of package dialects.
	Parses Op = "parses"
	// Misread is true for text that is no valid value of type Target, and that Cast might take all the same.
	// It may be true of any invalid text. Where it is false, Cast gives the value or raises an error itself.
	Misread Op = "misread"
	// CastIfValid takes a Parses. It is that text as a value of Type where the test is true, and otherwise NULL.
	CastIfValid Op = "cast_if_valid"
	// Matches is true when the whole text matches the regular expression in Text.
	Matches Op = "matches"
	// Fail raises an error that says Text, and if it can the value Args[0].
	Fail Op = "fail"
	// Read brings a stored column's value to its kind's usual form.
	Read Op = "read"
	// Store brings a value to the column type Type, whose values it fits.
	Store Op = "store"
	// Declare gives a result column exactly the type Type in CREATE TABLE AS.
	Declare Op = "declare"
)

// Numbers.
const (
	Add      Op = "+"
	Subtract Op = "-"
	Multiply Op = "*"
	// Divide rounds to the scale of Type. It and Modulo raise an error for a zero divisor.
	Divide Op = "/"
	Modulo Op = "%"
	Negate Op = "negate"
	// Round takes an exact number and a count of digits.
	Round Op = "round"
	// RoundFloat rounds a float, half away from zero, to a literal count of digits. It never gives -0.
	RoundFloat Op = "round_float"
	// Finite is the float Args[0], which is worked out from the floats in the other Args.
	// It raises an error if those are finite and it is not, as most engines do unasked.
	Finite Op = "finite"
	Abs    Op = "abs"
	Sign   Op = "sign"
	Floor  Op = "floor"
	Ceil   Op = "ceil"
	Power  Op = "power"
	Sqrt   Op = "sqrt"
)

// Text. Positions count characters from 1, and no count is negative.
const (
	// Exact is text that equals and matches by code point. Sorted also orders by it,
	// and Collated gives a value computed from Sorted text the collation of Type again.
	Exact    Op = "exact"
	Sorted   Op = "sorted"
	Collated Op = "collated"
	Concat   Op = "concat"
	// ConcatWS puts Args[0] between those of the others that are not NULL.
	ConcatWS  Op = "concat_ws"
	Upper     Op = "upper"
	Lower     Op = "lower"
	Length    Op = "length"
	Substring Op = "substring"
	Left      Op = "left"
	Right     Op = "right"
	// Trim, TrimLeft and TrimRight strip spaces, or any of the characters of Args[1], which is not empty.
	Trim      Op = "trim"
	TrimLeft  Op = "ltrim"
	TrimRight Op = "rtrim"
	// Position finds Args[1] in Args[0] exactly, or gives 0.
	Position Op = "position"
	Replace  Op = "replace"
	// ReplaceFolded ignores case. What it looks for is not empty.
	ReplaceFolded Op = "ireplace"
	// PadLeft and PadRight cut text that is too long. The padding is not empty.
	PadLeft  Op = "lpad"
	PadRight Op = "rpad"
	// SplitPart gives empty text past the last part. A negative position counts from the end, and none is 0.
	SplitPart Op = "split_part"
	// MD5 is the digest of bytes, or of text in UTF-8, in lower-case hexadecimal.
	MD5 Op = "md5"
	// RegexpLike looks in Exact text for the pattern Text, which package regex has checked.
	RegexpLike Op = "regexp_like"
	// RegexpExtract takes text that has a match. It gives the literal group Args[1] of the first, or empty text if that took no part.
	RegexpExtract Op = "regexp_extract"
	// RegexpReplace replaces each match by the other Args, end to end: plain texts, and integer literals that name groups.
	RegexpReplace Op = "regexp_replace"
)

// Dates and timestamps without a zone. The unit is in Text.
const (
	// DateAdd adds Args[1] years, months, days, hours, minutes or seconds to Args[0], clamping to the month's end.
	DateAdd Op = "date_add"
	// DateTrunc keeps the type. Weeks start on Monday.
	DateTrunc Op = "date_trunc"
	// Elapsed counts the weeks, days, hours, minutes or seconds between two moments that are truncated to that unit.
	Elapsed Op = "elapsed"
	// Extract gives year, quarter, month, day, hour, minute, second, microsecond (within the second), weekday (Monday is 1) or iso_week.
	Extract Op = "extract"
	// AtTimeZone turns a timestamptz into the wall time of zone Text, or a timestamp into the instant that has it there.
	// A time that the clocks repeat is the later instant, and one that they skip has the offset from before.
	AtTimeZone Op = "at_time_zone"
)

// JSON. A missing property is NULL; JSON's null may be either itself or NULL.
const (
	// JSONGet is the JSON at Path. JSONText is the same as text: a string without its quotes, and NULL for null.
	JSONGet  Op = "json_get"
	JSONText Op = "json_text"
	// JSONFloat is the number at Path as a float, and NULL for any other JSON.
	JSONFloat Op = "json_float"
	// JSONKind is object, array, string, number, boolean or null.
	JSONKind Op = "json_kind"
	// JSONIs tests for the kind in Text: array or object.
	JSONIs Op = "json_is"
	// JSONKeys is an array of an object's property names, and NULL for anything else.
	JSONKeys Op = "json_keys"
	// JSONMember is the property of an object whose name is the text Args[1].
	JSONMember Op = "json_member"
	// ToJSON makes JSON of text, a number or a boolean. A decimal has no trailing zeros.
	ToJSON Op = "to_json"
	// FloatToJSON makes a JSON number of a float, and a JSON string of NaN, Infinity and -Infinity.
	FloatToJSON Op = "float_to_json"
	// JSONObject has the names in Path and JSON values in Args; JSONArray has only values. NULL becomes null.
	JSONObject Op = "json_object"
	JSONArray  Op = "json_array"
	// JSONSet sets an object's property Text to the JSON Args[1]. NULL becomes null.
	JSONSet Op = "json_set"
	// JSONLength counts an array's elements, and JSONAt is the one at a position from 1.
	JSONLength Op = "json_length"
	JSONAt     Op = "json_at"
	// Element and Ordinal are the value and the position, from 1, of an Elements source.
	Element Op = "element"
	Ordinal Op = "ordinal"
	// Explode and ExplodeOrdinal give the same as Element and Ordinal of the array Args[0], by making rows in a select list.
	// ExplodeText gives the JSONText of each element. A dialect has them only if that is faster than a join.
	Explode        Op = "explode"
	ExplodeText    Op = "explode_text"
	ExplodeOrdinal Op = "explode_ordinal"
	// A dialect may lack the next three; the compiler then makes a row for each element and joins the results back.
	// ArrayMap is the array of Args[0] for each element of Source that meets Args[1], if given; [] for none.
	ArrayMap Op = "array_map"
	// ArrayAny is true when an element of Source meets Args[0]. It is never NULL.
	ArrayAny Op = "array_any"
	// ArrayPick is the first element of Source by OrderBy, then by position.
	ArrayPick Op = "array_pick"
)

// Aggregates, which skip NULLs, and window functions.
const (
	Count Op = "count"
	Sum   Op = "sum"
	// Average takes floats only.
	Average Op = "avg"
	Min     Op = "min"
	Max     Op = "max"
	// Stddev is the standard deviation of a sample of floats. It is NULL for fewer than two.
	Stddev Op = "stddev"
	// PercentileBelow and PercentileAbove are the nearest values to the place that the literal fraction Args[1] has among them all.
	// The compiler rewrites both.
	PercentileBelow Op = "percentile_below"
	PercentileAbove Op = "percentile_above"
	// StringAgg joins text with the literal Args[1], never cutting the result. It is NULL for no values.
	StringAgg Op = "string_agg"
	// JSONAgg is the array of the JSON values, NULLs included, of the rows that meet Args[1], if given. It is NULL for none.
	// Its Text may be ByPosition.
	JSONAgg   Op = "json_agg"
	RowNumber Op = "row_number"
	Rank      Op = "rank"
	DenseRank Op = "dense_rank"
	Lag       Op = "lag"
	Lead      Op = "lead"
	NTile     Op = "ntile"
	// FirstValue and LastValue always have a frame.
	FirstValue Op = "first_value"
	LastValue  Op = "last_value"
)
