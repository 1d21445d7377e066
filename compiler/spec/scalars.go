package spec

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Time zones must work on hosts that have no database of them.

	"github.com/quern-dev/quern/dialects/types"
)

// scalar is a single value that is not blank.
func scalar(wanted string) *form[Text] {
	return &form[Text]{scalarSchema, func(r *reader, n *node) Text {
		if !r.expect(n, scalarNode, wanted) {
			return Text{}
		}
		if strings.TrimSpace(n.text.Value) == "" {
			r.fail(n.text.Pos, "the value is blank: expected %s", wanted)
			return Text{}
		}
		return n.text
	}}
}

// parsed is a scalar whose variables are filled in, and which parse then reads.
func parsed[V any](wanted string, described *schema, parse func(Text) (V, error)) *form[V] {
	written := scalar(wanted)
	return &form[V]{described, func(r *reader, n *node) (result V) {
		text := r.expandVariables(written.read(r, n))
		if !text.IsSet() {
			return result
		}
		value, err := parse(text)
		if errors.Is(err, errWrongValue) {
			r.fail(text.Pos, "expected %s, not %q", wanted, n.text.Value)
		} else if err != nil {
			r.fail(text.Pos, "%v", err)
		}
		return value
	}}
}

// errWrongValue is a parser's way to ask for the usual message.
var errWrongValue = errors.New("the value does not fit")

var (
	name    = scalar("a name")
	columns = nonEmpty(list(name))
	// expanded is a setting whose variables are filled in at once.
	expanded = parsed("a name", scalarSchema, func(text Text) (Text, error) { return text, nil })
	// expression is any SQL or criteria: variables mean nothing in it.
	expression = notCutByComment(&form[Text]{nullableSchema, scalar("an expression").read})
	// literal is a value that may be empty text.
	literal = notCutByComment(&form[Text]{nullableSchema, func(r *reader, n *node) Text {
		if !r.expect(n, scalarNode, "a value") {
			return Text{}
		}
		return n.text
	}})
	expandedLiteral = then(literal, func(r *reader, _ *node, text Text) Text { return r.expandVariables(text) })
	freeText        = &form[string]{nullableSchema, func(r *reader, n *node) string {
		if n.kind == emptyNode || !r.expect(n, scalarNode, "text") {
			return ""
		}
		return n.text.Value
	}}
	setting = then(scalar("a value"), func(_ *reader, _ *node, text Text) Setting { return Setting{Text: text} })
	// secret is a setting that shown lines must mask, wherever an anchor puts it.
	secret = then(setting, func(r *reader, _ *node, value Setting) Setting {
		if len(value.Value) >= shortestSecret {
			r.file.Hidden = append(r.file.Hidden, value.Value)
		}
		return value
	})

	assignments = nonEmpty(flat(namedExpressions))
	typedNames  = pairs(dataType, func(name Text, of types.Type) TypedName { return TypedName{name, of} })
)

var namedExpressions = then(pairs(expression, namedPair), func(r *reader, _ *node, written []Named) []Named {
	for _, column := range written {
		needColumnName(r, column.Name)
	}
	return written
})

func needColumnName(r *reader, name Text) {
	if strings.TrimSpace(name.Value) == "" {
		r.fail(name.Pos, "a column's name cannot be blank")
	}
}

func namedPair(name, value Text) Named { return Named{name, value} }

// Signs that a YAML comment was meant as part of the value before it.
var (
	unfinished   = regexp.MustCompile(`(?i)(?:\s[-+*/%=<>|!]+|[(,=<>|]|^-|^(?:case|not)|\s(?:and|or|not|case|when|then|else|like|ilike|between|distinct|from|join))$`)
	continuation = regexp.MustCompile(`^#(?:\d|\.\w|\s*[),])`)
	openString   = regexp.MustCompile(`(?:^|[\s(,=|])'`)
)

// notCutByComment refuses a plain scalar that a # has plainly cut short.
func notCutByComment(written *form[Text]) *form[Text] {
	return &form[Text]{written.schema, func(r *reader, n *node) Text {
		text := written.read(r, n)
		if n.comment == "" || text.Quoted || !text.IsSet() || !cutShort(text.Value, strings.TrimSpace(n.comment)) {
			return text
		}
		r.fail(text.Pos, "a # after a space starts a YAML comment, which cuts this value short").WithHint(quoteHint)
		return Text{}
	}}
}

func cutShort(value, comment string) bool {
	return unfinished.MatchString(value) || continuation.MatchString(comment) ||
		comment == "#" && strings.ContainsAny(value[len(value)-1:], "+-*/%") ||
		openBrackets(value) > 0 && strings.Contains(comment, ")") ||
		strings.Count(value, "'")%2 == 1 && openString.MatchString(value) && strings.Contains(comment, "'")
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

var boolean = parsed("true or false", orVariable("boolean"), func(text Text) (bool, error) {
	value, known := booleans[strings.ToLower(text.Value)]
	if !known {
		return false, errWrongValue
	}
	return value, nil
})

func wholeNumber[V int | int64](least, most V) *form[V] {
	wanted := fmt.Sprintf("a whole number from %d to %d", least, most)
	if most >= math.MaxInt32 {
		wanted = fmt.Sprintf("a whole number, %d or more", least)
	}
	return parsed(wanted, orVariable("integer"), func(text Text) (V, error) {
		value, err := strconv.ParseInt(text.Value, 10, 64)
		if err != nil || value < int64(least) || value > int64(most) {
			return least, errWrongValue
		}
		return V(value), nil
	})
}

var leadingDays = regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)([dw])`)

var duration = parsed("a duration such as 90s, 15m, 1h or 2d", scalarSchema, func(text Text) (time.Duration, error) {
	if value, understood := ParseDuration(text.Value); understood {
		return value, nil
	}
	return 0, errWrongValue
})

// ParseDuration reads a duration such as 90s, 1h30m, 2d or 1w.
func ParseDuration(text string) (time.Duration, bool) {
	var total time.Duration
	rest := strings.ReplaceAll(text, " ", "")
	if days := leadingDays.FindStringSubmatch(rest); days != nil {
		hours, _ := time.ParseDuration(days[1] + "h")
		total, rest = 24*hours, "0s"+rest[len(days[0]):]
		if days[2] == "w" {
			total *= 7
		}
	}
	value, err := time.ParseDuration(rest)
	return total + value, err == nil && value >= 0 && total+value >= 0
}

// FormatDuration writes a duration as ParseDuration reads it, without the units of which it has none.
func FormatDuration(d time.Duration) (text string) {
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute} {
		if d >= unit {
			text, d = text+fmt.Sprintf("%d%c", d/unit, "dhm"[i]), d%unit
		}
	}
	if d > 0 || text == "" {
		text += d.String()
	}
	return text
}

var date = parsed("a date such as 2024-01-31", scalarSchema, func(text Text) (time.Time, error) {
	day, err := time.Parse(types.DateLayout, text.Value)
	if err != nil {
		return day, errWrongValue
	}
	return day, nil
})

var dataType = parsed("a type", &schema{Type: []string{"string"}, Examples: types.Names}, func(text Text) (types.Type, error) {
	return types.Parse(text.Value)
})

var timeZone = parsed("a time zone", scalarSchema, func(text Text) (*time.Location, error) {
	location, err := time.LoadLocation(text.Value)
	if err != nil || location == time.Local {
		return time.UTC, fmt.Errorf("unknown time zone %q; use a name such as Europe/Oslo or UTC", text.Value)
	}
	return location, nil
})

// word is one of a few choices, in any case. It is read in lower case.
func word(what string, choices ...string) *form[Text] {
	written := scalar("one of " + strings.Join(choices, ", "))
	return &form[Text]{anyOf(&schema{Type: []string{"string"}, Enum: choices}, variableSchema), func(r *reader, n *node) Text {
		text := r.expandVariables(written.read(r, n))
		text.Value = strings.ToLower(text.Value)
		if text.IsSet() && !slices.Contains(choices, text.Value) {
			r.fail(text.Pos, "unknown %s %q", what, n.text.Value).Suggest(text.Value, choices)
			return Text{}
		}
		return text
	}}
}

var label = either(mappingNode,
	then(dictionary("language", freeText), func(_ *reader, _ *node, texts map[string]string) Label { return texts }),
	then(literal, func(_ *reader, _ *node, text Text) Label { return Label{"": text.Value} }),
)
