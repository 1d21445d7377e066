package files

import (
	"strings"
	"unicode/utf8"

	"github.com/quern-dev/quern/dialects/types"
)

// family is a set of related types that a value could have.
type family uint8

const (
	words   family = 0
	numbers family = 1 << iota
	moments
	booleans
)

// sighting is a value kept for a message. Its line is 0 until there is one.
type sighting struct {
	line int
	text string
}

func (s *sighting) note(line int, text string) {
	if s.line == 0 {
		*s = sighting{line, strings.Clone(text)}
	}
}

func (s sighting) seen() bool { return s.line > 0 }

// dispute gathers the evidence between two ways to read a column: marks for numbers, orders for dates.
type dispute struct {
	// against holds the first value that each way cannot read.
	against [2]sighting
	// either is a value that the two ways read differently.
	either sighting
}

// proven returns the only way that reads every value, if there is just one.
func (d dispute) proven() (way int, ok bool) {
	if d.against[0].seen() {
		return 1, !d.against[1].seen()
	}
	return 0, d.against[1].seen()
}

// digits measures a column's numbers.
type digits struct {
	whole, scale int
	// pastInteger and pastFloat say that those types cannot hold some value.
	pastInteger, pastFloat bool
	doubtful               bool
}

func (d *digits) add(n *number) {
	d.whole, d.scale = max(d.whole, len(n.whole)), max(d.scale, len(n.fraction))
	d.pastInteger = d.pastInteger || !n.fitsInteger()
	d.pastFloat = d.pastFloat || !n.fitsFloat()
	d.doubtful = d.doubtful || n.doubtful
}

// profile is what one file's values say about one column.
type profile struct {
	name     string
	declared *types.Type
	// stored is the type that a Parquet file gives.
	stored *types.Type

	// values counts the cells that are not NULL, and blanks those of them with nothing but spaces.
	values, blanks int
	length         int
	longest        sighting
	kinds          [canonical + 1]bool
	// possible holds the families that every value so far belongs to.
	possible family

	digits [2]digits
	marks  dispute

	orders       dispute
	shortYear    sighting
	local, zoned sighting
	// hasDate and hasTime say which parts the values have, and hasClock that one is a time alone.
	hasDate, hasTime, hasClock bool
}

func newProfile(name string, declared *types.Type) *profile {
	p := &profile{name: name, declared: declared, possible: numbers | moments | booleans}
	switch {
	case declared == nil:
	case declared.Kind.IsNumber():
		p.possible = numbers
	case declared.Kind.IsMoment():
		p.possible = moments
	default:
		p.possible = words
	}
	return p
}

func (p *profile) observe(c cell, line int, dates dateFormat) {
	p.values++
	p.kinds[c.kind] = true
	if len(c.text) > p.length {
		if length := utf8.RuneCountInString(c.text); length > p.length {
			p.length = length
			if p.possible&numbers != 0 {
				p.longest = sighting{line, strings.Clone(c.text)}
			}
		}
	}
	text := strings.TrimSpace(c.text)
	if text == "" {
		p.blanks++
		return
	}
	var found family
	if p.possible&numbers != 0 && p.observeNumber(text, c.kind, line) {
		found |= numbers
	}
	if p.possible&moments != 0 && p.observeMoment(text, line, dates) {
		found |= moments
	}
	if p.possible&booleans != 0 && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")) {
		found |= booleans
	}
	// A declared column keeps its family, and a value that does not fit is reported when it is converted.
	if p.declared == nil {
		p.possible = found
	}
}

func (p *profile) observeNumber(text string, kind cellKind, line int) bool {
	if kind == binaryFloat && isNonFinite(text) {
		return true
	}
	byPoint, pointOK := parseNumber(text, point)
	byComma, commaOK := byPoint, pointOK
	if !byPoint.plain && !kind.isNumber() {
		byComma, commaOK = parseNumber(text, comma)
	}
	switch {
	case !pointOK && !commaOK, p.declared == nil && (pointOK && byPoint.code || commaOK && byComma.code):
		return false
	case !pointOK:
		p.marks.against[0].note(line, text)
	case !commaOK:
		p.marks.against[1].note(line, text)
	case len(byPoint.fraction) != len(byComma.fraction):
		// 1,234 is in doubt in more files than 1.234 is, so it is the one to keep.
		if len(byComma.fraction) > 0 && !strings.Contains(p.marks.either.text, ",") {
			p.marks.either = sighting{}
		}
		p.marks.either.note(line, text)
	}
	if pointOK {
		p.digits[0].add(&byPoint)
	}
	if commaOK {
		p.digits[1].add(&byComma)
	}
	return true
}

func (p *profile) observeMoment(text string, line int, dates dateFormat) bool {
	m, ok := dates.parse(text, dayFirst)
	if m.ordered {
		swapped, swappedOK := dates.parse(text, monthFirst)
		switch {
		case ok && swappedOK:
			p.orders.either.note(line, text)
		case ok:
			p.orders.against[1].note(line, text)
		case swappedOK:
			p.orders.against[0].note(line, text)
			m, ok = swapped, true
		}
	}
	if !ok {
		return false
	}
	if m.shortYear {
		p.shortYear.note(line, text)
	}
	p.hasDate, p.hasTime = p.hasDate || m.kind != types.Time, p.hasTime || m.kind != types.Date
	if m.kind == types.TimestampTZ {
		p.zoned.note(line, text)
	} else {
		p.local.note(line, text)
	}
	p.hasClock = p.hasClock || m.kind == types.Time
	return !p.hasClock || !p.hasDate
}

func (p *profile) hasNumbers() bool {
	return p.kinds[jsonNumber] || p.kinds[exactDecimal] || p.kinds[binaryFloat]
}

// family returns the one family that the column belongs to. A JSON string is text even if it spells
// a number or a boolean, unless the column also has real ones. A workbook's text is text even if it spells a date, on the same terms.
func (p *profile) family() family {
	onlyStrings := p.declared == nil && p.kinds[jsonString] && !p.hasNumbers() && !p.kinds[jsonBoolean]
	onlyText := p.declared == nil && p.kinds[typedText] && !p.hasNumbers() && !p.kinds[jsonBoolean] && !p.kinds[canonical]
	switch {
	case p.stored != nil || p.values == p.blanks || onlyText:
		return words
	case p.possible&moments != 0:
		return moments
	case onlyStrings:
		return words
	}
	return p.possible
}
