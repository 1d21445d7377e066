package spec

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/dialects/types"
)

var tokenForm = then(literal, func(r *reader, _ *node, text Text) Token {
	value, mistake := r.project.expand(text)
	switch {
	case mistake != nil && text.Quoted:
		return Token{Type: types.Of(types.Text), Err: mistake}
	case mistake != nil:
		return Token{Err: mistake}
	case text.Quoted:
		return tokenOf(types.Text, value)
	}
	return inferToken(value)
})

var (
	numberPattern = regexp.MustCompile(`^([-+]?)(\d*)(?:\.(\d+))?([eE][-+]?\d+)?$`)
	leadingZero   = regexp.MustCompile(`^(?:\+|-?0\d)`)
	// inferredKinds are tried in order on a value without quotes.
	inferredKinds = []types.Kind{types.Integer, types.Decimal, types.Float, types.Boolean, types.Date, types.Timestamp, types.TimestampTZ, types.Time}
)

func tokenOf(kind types.Kind, text string) Token {
	return Token{Type: types.Of(kind), Value: types.ValueOf(text)}
}

// isNull reports whether a value without quotes stands for NULL.
func isNull(text string) bool { return text == "~" || strings.EqualFold(text, "null") }

// inferToken types a value by its spelling. A number that would lose a zero, a plus or a digit stays text.
func inferToken(text string) Token {
	if isNull(text) {
		return Token{}
	}
	for _, kind := range inferredKinds {
		if kind.IsNumber() && leadingZero.MatchString(text) || kind == types.Float && !strings.ContainsAny(text, "eE") {
			continue
		}
		if token, fits := parseToken(kind, text); fits {
			return token
		}
	}
	return tokenOf(types.Text, text)
}

// parseToken reads text as one kind, and reports whether it fits.
func parseToken(kind types.Kind, text string) (Token, bool) {
	switch kind {
	case types.Integer:
		value, err := strconv.ParseInt(text, 10, 64)
		return tokenOf(kind, strconv.FormatInt(value, 10)), err == nil
	case types.Decimal:
		return parseDecimal(text)
	case types.Float:
		value, err := strconv.ParseFloat(text, 64)
		return tokenOf(kind, strconv.FormatFloat(value, 'g', -1, 64)), err == nil && numberPattern.MatchString(text)
	case types.Boolean:
		lower := strings.ToLower(text)
		return tokenOf(kind, lower), lower == "true" || lower == "false"
	case types.Date:
		return parseDateOrTime(kind, text, types.DateLayout)
	case types.Time:
		return parseDateOrTime(kind, text, types.TimeLayout)
	case types.Timestamp:
		return parseDateOrTime(kind, text, types.TimestampLayout, "2006-01-02 15:04", types.DateLayout)
	case types.TimestampTZ:
		return parseDateOrTime(kind, text, types.TimestampTZLayout, types.TimestampLayout+"Z07:00", types.TimestampLayout+"Z07")
	}
	return tokenOf(types.Text, text), true
}

func parseDecimal(text string) (Token, bool) {
	parts := numberPattern.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" || parts[4] != "" {
		return Token{}, false
	}
	digits, fraction := strings.TrimLeft(parts[2], "0"), parts[3]
	precision := len(digits) + len(fraction)
	if digits == "" {
		digits = "0"
	}
	canonical := strings.TrimPrefix(parts[1], "+") + strings.TrimSuffix(digits+"."+fraction, ".")
	return Token{Type: types.DecimalOf(precision, len(fraction)), Value: types.ValueOf(canonical)}, precision <= types.MaxPrecision
}

// parseDateOrTime tries each layout. The first is the canonical one.
func parseDateOrTime(kind types.Kind, text string, layouts ...string) (Token, bool) {
	for _, layout := range layouts {
		if value, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return tokenOf(kind, value.UTC().Format(layouts[0])), true
		}
	}
	return Token{}, false
}

// overrideTokens applies --token. A declared token keeps its kind.
func (p *Project) overrideTokens(overrides map[string]string, files projectFiles) (mistakes diag.List) {
	declared := map[string]string{}
	for name := range p.Tokens {
		declared[strings.ToLower(name)] = name
	}
	for _, given := range slices.Sorted(maps.Keys(overrides)) {
		name, text := given, overrides[given]
		if known, found := declared[strings.ToLower(given)]; found {
			name = known
		} else if meant := diag.Closest(given, slices.Sorted(maps.Values(declared))); meant != "" && !files.usesToken(given) {
			mistakes.Add(diag.Pos{}, "--token %s: no dataset uses such a token", given).WithHint("did you mean %q?", meant)
		}
		kind := p.Tokens[name].Type.Kind
		if kind == types.Null {
			p.Tokens[name] = inferToken(text)
		} else if token, fits := parseToken(kind, text); fits {
			p.Tokens[name] = token
		} else {
			mistakes.Add(diag.Pos{}, "--token %s: %q does not fit the token's type, which is %s", given, text, kind).
				WithHint("a token takes its type from how quern.yaml writes it, such as 5, 5.0, 2024-01-31 or \"text\"")
		}
	}
	return mistakes
}

// usesToken reports whether some space holds a token of that name.
func (f projectFiles) usesToken(token string) bool {
	pattern := regexp.MustCompile(`(?i)\{\{\s*` + regexp.QuoteMeta(strings.ToValidUTF8(token, "")) + `\s*\}\}`)
	paths, _ := f.spaceFiles() // reading the spaces reports these errors
	return slices.ContainsFunc(paths, func(path string) bool {
		content, _ := f.read(path)
		return pattern.Match(content)
	})
}
