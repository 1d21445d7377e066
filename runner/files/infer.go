package files

import (
	"cmp"

	"github.com/quern-dev/quern/dialects/types"
)

// maxScale is the most fractional digits that every engine stores.
const maxScale = 30

// part is one file's share of a column.
type part struct {
	*profile
	survey *survey
}

func (p part) delimiter() string { return p.survey.layout.Grid.Delimiter }

// shape is the least that a type must hold. Its kind is Null while there are no values.
type shape struct {
	kind types.Kind
	digits
}

// inferColumn returns the type that holds a column's values in all files, and records how each file spells them.
func inferColumn(parts []part, rows int, options Options, dates dateFormat) (types.Column, error) {
	// A file with another separator was saved under other regional settings, so it proves nothing about this one.
	alike, acrossFiles := map[string][]*profile{}, map[string]evidence{}
	for _, p := range parts {
		alike[p.delimiter()] = append(alike[p.delimiter()], p.profile)
	}
	for delimiter, profiles := range alike {
		acrossFiles[delimiter] = evidenceOf(profiles)
	}

	least := options.AtLeast[nameKey(parts[0].name)]
	all := shape{least.Kind, digits{scale: least.Scale}}
	var doubt error
	values, blanks, length, longest := 0, 0, 1, parts[0]
	for _, p := range parts {
		one, written, err := p.shape(options, dates, p.survey.evidence.or(acrossFiles[p.delimiter()]))
		if err != nil && doubt == nil {
			doubt = inFile(p.survey.file, err)
		}
		if written != (spelling{}) {
			p.survey.layout.Spellings[nameKey(p.name)] = written
		}
		if p.length > length {
			length, longest = p.length, p
		}
		all, values, blanks = widen(all, one), values+p.values, blanks+p.blanks
	}
	if all.kind == types.JSON {
		for _, p := range parts {
			if p.kinds[untyped] || p.kinds[typedText] || p.stored != nil && p.stored.Kind != types.JSON {
				all.kind = types.Text
			}
		}
	}

	column := types.Column{Name: parts[0].name, Type: types.Of(all.kind)}
	switch {
	case parts[0].declared != nil:
		column.Type = *parts[0].declared
	case all.kind == types.Decimal && all.whole+all.scale <= types.MaxPrecision && all.scale <= maxScale:
		column.Type = types.DecimalOf(max(all.whole, 1)+all.scale, all.scale)
	case all.kind == types.Decimal && !all.pastFloat:
		column.Type = types.Of(types.Float)
	case all.kind == types.Decimal && all.scale > 0, all.kind == types.Float && all.pastFloat:
		doubt = cmp.Or(doubt, inFile(longest.survey.file, longest.tooManyDigits()))
	case all.kind == types.Decimal, all.kind == types.Text, all.kind == types.Null:
		// Text is kept as written, so that doubts about its spelling do not matter.
		column.Type, doubt = types.TextOf(length), nil
	case all.kind == types.JSON:
		doubt = nil
	}
	column.NotNull = rows > 0 && values == rows && (blanks == 0 || column.Type.Kind == types.Text)
	return column, doubt
}

func (p part) tooManyDigits() error {
	const advice = "has more digits than the column can hold exactly beside its other values; round it with `types: {%s: float}`"
	return p.errorAt(sighting{max(p.longest.line, 1), p.longest.text}, advice, p.name)
}

// shape returns what one file needs of the column's type. With an error, it is what the file seems to need.
func (p part) shape(options Options, dates dateFormat, around evidence) (shape, spelling, error) {
	switch {
	case p.stored != nil:
		return storedShape(*p.stored, p.length), spelling{}, nil
	case p.values == p.blanks:
		return shape{}, spelling{}, nil
	case p.kinds[jsonNested] && p.declared == nil:
		return shape{kind: types.JSON}, spelling{}, nil
	}
	switch p.family() {
	case booleans:
		return shape{kind: types.Boolean}, spelling{}, nil
	case numbers:
		return p.numberShape(options.Decimal, around.marks)
	case moments:
		return p.momentShape(dates, around.orders)
	}
	return shape{kind: types.Text}, spelling{}, nil
}

func (p part) numberShape(option string, around votes) (shape, spelling, error) {
	delimiter := p.delimiter()
	way, err := p.chooseMark(option, delimiter, around)
	s := shape{types.Integer, p.digits[way]}
	// 1.234.567 is a version or a code, in a file with no other sign of decimal commas.
	strayPoints := marks[way] == comma && option == "" && delimiter != ";" && !around[way]
	switch {
	case s.scale == 0 && p.declared == nil && !p.hasNumbers() && (s.doubtful || strayPoints):
		s.kind = types.Text
	case p.kinds[binaryFloat] && !p.kinds[exactDecimal]:
		s.kind = types.Float
	case s.scale > 0 || s.pastInteger || p.kinds[exactDecimal]:
		s.kind = types.Decimal
	}
	return s, spelling{Mark: marks[way]}, err
}

func (p part) momentShape(dates dateFormat, around votes) (shape, spelling, error) {
	o, err := p.chooseOrder(dates, around)
	kind := types.Timestamp
	switch {
	case p.zoned.seen():
		kind = types.TimestampTZ
		if p.local.seen() && p.declared == nil {
			err = cmp.Or(err, p.errorAt(p.local, "has no offset, unlike %s on line %d; read it as UTC with `types: {%s: timestamptz}`",
				quote(p.zoned.text), p.zoned.line, p.name))
		}
	case !p.hasDate:
		kind = types.Time
	case !p.hasTime:
		kind = types.Date
	}
	return shape{kind: kind}, spelling{Order: o}, err
}

// storedShape describes a Parquet column whose longest value has length characters.
func storedShape(t types.Type, length int) shape {
	const floatDigits = 15
	s := shape{kind: t.Kind}
	switch t.Kind {
	case types.Integer:
		s.whole, s.pastFloat = length, length > floatDigits
	case types.Decimal:
		s.whole, s.scale, s.pastFloat = t.Precision-t.Scale, t.Scale, length > floatDigits
	}
	return s
}

// widen returns the shape that holds the values of both. Text holds anything.
func widen(a, b shape) shape {
	s := shape{max(a.kind, b.kind), digits{
		whole: max(a.whole, b.whole), scale: max(a.scale, b.scale), pastFloat: a.pastFloat || b.pastFloat,
	}}
	switch narrower := min(a.kind, b.kind); {
	case narrower == types.Null, a.kind == b.kind, a.kind.IsNumber() && b.kind.IsNumber():
	case narrower == types.Date && s.kind == types.Timestamp:
	case a.kind == types.JSON || b.kind == types.JSON:
		s.kind = types.JSON
	default:
		s.kind = types.Text
	}
	return s
}
