package mysql

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// MySQL's JSON can hold exact decimals, but its parser reads every number with a fraction as a double.
// The helpers here make JSON without that parser. MariaDB keeps JSON as text, and needs none of them.

// decimalToJSON drops trailing zeros by rounding each value to the decimals that it has.
func decimalToJSON(e *tree.Expr) *tree.Expr {
	number := dialects.Signed(e.Args[0])
	if number.Type.Scale == 0 && !number.Type.IsUnbounded() {
		return dialects.Fill(e, "CAST({0} AS JSON)", number)
	}
	return dialects.Fill(e, trimmedDecimal, number.To(number.Type.Computed()))
}

const trimmedDecimal = "CAST(ROUND({0}, CHAR_LENGTH(TRIM(TRAILING '0' FROM SUBSTRING_INDEX({0}, '.', -1)))) AS JSON)"

// aggregateByPosition spells a JSONAgg as the values of an object, which MySQL sorts by the length and then the
// text of their names, and so by position. Rows that are filtered out all get the name 0.
func aggregateByPosition(e *tree.Expr) *tree.Expr {
	position := e.OrderBy[0].Expr
	if len(e.Args) == 1 {
		return dialects.Fill(e, "JSON_EXTRACT(JSON_OBJECTAGG({1}, {0}), '$.*')", e.Args[0], position)
	}
	return dialects.Fill(e, `JSON_EXTRACT(JSON_REMOVE(JSON_OBJECTAGG({1}, {0}), '$."0"'), '$.*')`,
		e.Args[0], tree.When(position.Type, e.Args[1], position, tree.Int(0)))
}

// numberMark starts a string that stands in for a long number.
const numberMark = "quern-number-7f3a9c:"

// nextLongNumber passes over strings and other numbers, in its first group, to a number that a decimal holds and a double may not.
const nextLongNumber = `\G((?:"(?:[^"\\]++|\\.)*+"|[^"0-9-]++|` +
	`(?!(?:-?(?=[0-9.]{17})[0-9]{1,35}[.][0-9]{1,30}|-?[0-9]{20,35}|-9[0-9]{18})(?![0-9.eE]))[-0-9][-+0-9.eE]*+)*+)([-0-9][0-9.]*)`

// parseExactly spells the Cast of text to JSON. Long numbers get past the parser as strings, and are then put back one by one.
func parseExactly(e *tree.Expr) *tree.Expr {
	const path = "JSON_UNQUOTE(JSON_SEARCH(document, 'one', '" + numberMark + "%'))"
	digits := dialects.Fill(tree.Nullable(tree.Template, tree.TextType),
		"SUBSTRING(JSON_UNQUOTE(JSON_EXTRACT(document, "+path+")), "+strconv.Itoa(len(numberMark)+1)+")")
	decimal := dialects.Fill(digits, "CAST({0} AS DECIMAL(65, 30))", digits)
	return dialects.Fill(e, `IF({0!} REGEXP '[0-9.]{17}' AND JSON_VALID({0}), (
  WITH RECURSIVE exact_json (document) AS (
    SELECT JSON_EXTRACT(CONCAT(REGEXP_REPLACE({0}, {1}, '$1"`+numberMark+`$2"')), '$')
    UNION ALL SELECT JSON_REPLACE(document, `+path+`, {2})
    FROM exact_json WHERE `+path+` IS NOT NULL
  )
  SELECT document FROM exact_json WHERE `+path+` IS NULL
), JSON_EXTRACT({0}, '$'))`, e.Args[0], tree.String(nextLongNumber), dialects.Fill(e, trimmedDecimal, decimal))
}

// parsesText reports whether e itself casts text to JSON, other than a float's.
func parsesText(e *tree.Expr) bool {
	if e.Op != tree.Cast || e.Type.Kind != types.JSON {
		return false
	}
	text := e.Args[0]
	return text.Type.Kind == types.Text && (text.Op != tree.Cast || text.Args[0].Type.Kind != types.Float)
}

// longDecimal matches the numbers that a double may change and a DECIMAL literal holds, and some that fit 64 bits.
var longDecimal = regexp.MustCompile(`^-?[0-9]{1,35}([.][0-9]{1,30})?$|^-?[0-9]{1,65}$`)

func needsDecimal(number string) bool {
	if len(strings.TrimPrefix(number, "-")) <= dialects.DoubleDigits+1 {
		return false
	}
	_, err := strconv.ParseInt(number, 10, 64)
	return err != nil && longDecimal.MatchString(number)
}

// mayNeedDecimal is a quick search for a run of digits and points that is long enough for needsDecimal.
func mayNeedDecimal(text string) bool {
	run := 0
	for i := 0; i < len(text) && run <= dialects.DoubleDigits+1; i++ {
		run++
		if text[i] != '.' && (text[i] < '0' || text[i] > '9') {
			run = 0
		}
	}
	return run > dialects.DoubleDigits+1
}

// ExactJSON returns SQL that builds a JSON text's value piece by piece, with its long numbers as decimals.
// It is needed only if the text is valid and has such a number.
func ExactJSON(text string) (sql string, needed bool) {
	if !mayNeedDecimal(text) {
		return "", false
	}
	var built []byte
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for len(built) == 0 || decoder.StackDepth() > 0 {
		_, earlier := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return "", false
		}
		kind := token.Kind()
		if earlier > 0 && kind != '}' && kind != ']' {
			built = append(built, ", "...)
		}
		needed = needed || kind == '0' && needsDecimal(token.String())
		built = append(built, tokenSQL(token)...)
	}
	if decoder.InputOffset() < int64(len(strings.TrimRight(text, " \t\r\n"))) {
		return "", false
	}
	return "CAST(" + string(built) + " AS JSON)", needed
}

func tokenSQL(token jsontext.Token) string {
	text := token.String()
	switch token.Kind() {
	case '{':
		return "JSON_OBJECT("
	case '[':
		return "JSON_ARRAY("
	case '}', ']':
		return ")"
	case '"':
		return strings.ReplaceAll(textLiteral(text), "\x00", `\0`)
	case '0':
		if !needsDecimal(text) {
			return "CAST('" + text + "' AS JSON)"
		}
	}
	return text
}
