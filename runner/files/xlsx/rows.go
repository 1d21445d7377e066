package xlsx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// Kind is the type of a cell's value.
type Kind uint8

// The kinds. An error such as #N/A is Text.
const (
	Empty Kind = iota
	Text
	Number
	Boolean
	// Moment is a date, a time of day or both, in ISO spelling.
	Moment
)

// Cell is a value. That of a formula is the result that was saved with it.
type Cell struct {
	Text string
	Kind Kind
}

// Rows hands visit each row of a range that has a value, with its number and its cells up to the last that is not empty.
// The cells are valid until it returns.
func (s *Sheet) Rows(ctx context.Context, within Range, visit func(row int, cells []Cell) error) error {
	return walk(ctx, s.part, func(e *elements) error {
		reader := rowReader{sheet: s, elements: e, within: within}
		for root := e.depth; e.child(root); {
			// Anchors of drawings have elements named row too, deeper down.
			if string(e.name) != "row" || e.depth != root+2 {
				continue
			}
			if err := reader.read(); err != nil || e.err != nil {
				return err
			}
			if len(reader.cells) == 0 {
				continue
			}
			if err := visit(reader.row, reader.cells); err != nil {
				return err
			}
		}
		return nil
	})
}

// Merges lists the merged cells that start no lower than a row. They follow the rows, so this passes over the whole sheet.
func (s *Sheet) Merges(ctx context.Context, lastRow int) (merges []Range, err error) {
	err = walk(ctx, s.part, func(e *elements) error {
		for root := e.depth; e.child(root); {
			if string(e.name) != "mergeCell" {
				continue
			}
			reference := e.attributeNamed("ref")
			if merged, err := ParseRange(string(reference)); err == nil && merged.Top <= lastRow && bytes.ContainsRune(reference, ':') {
				merges = append(merges, merged)
			}
		}
		return nil
	})
	return merges, err
}

type rowReader struct {
	sheet    *Sheet
	elements *elements
	within   Range
	// row and column are those of the last cell. An element without a reference is the next one.
	row, column int
	cells       []Cell
	stored      []byte
}

func (r *rowReader) read() error {
	e, previous := r.elements, r.row
	r.row, r.column, r.cells = r.row+1, 0, r.cells[:0]
	if reference := e.attributeNamed("r"); reference != nil && !readCorner(reference, &r.column, &r.row) || r.row <= previous || r.row > MaxRows {
		return fmt.Errorf("the sheet is damaged: the row after row %d has no valid number", previous)
	}
	if r.row < r.within.Top || r.row > r.within.Bottom {
		return nil
	}
	for own := e.depth; e.child(own); {
		if string(e.name) != "c" {
			continue
		}
		cell, err := r.readCell()
		if err != nil {
			return fmt.Errorf("cell %s%d %w", columnName(r.column), r.row, err)
		}
		if cell.Kind == Empty {
			continue
		}
		for len(r.cells) <= r.column-r.within.Left {
			r.cells = append(r.cells, Cell{})
		}
		r.cells[r.column-r.within.Left] = cell
	}
	return nil
}

// storage is how a cell's element holds its value.
type storage uint8

const (
	asNumber storage = iota
	asSharedString
	asText
	asBoolean
	asISODate
)

func storageOf(attribute []byte) storage {
	switch string(attribute) {
	case "s":
		return asSharedString
	case "str", "inlineStr", "e":
		return asText
	case "b":
		return asBoolean
	case "d":
		return asISODate
	}
	return asNumber
}

func (r *rowReader) readCell() (Cell, error) {
	e, how, style, valid := r.elements, asNumber, 0, true
	r.column++
	for name, value := e.attribute(); name != nil; name, value = e.attribute() {
		switch string(name) {
		case "r":
			row := r.row
			valid = readCorner(value, &r.column, &row)
		case "t":
			how = storageOf(value)
		case "s":
			style, _ = strconv.Atoi(string(value)) // a style that does not exist is the plain one
		}
	}
	if !valid || r.column > MaxColumns {
		return Cell{}, errors.New("is outside any sheet")
	}
	hasFormula, hasValue := false, false
	r.stored = r.stored[:0]
	for own := e.depth; e.child(own); {
		switch string(e.name) {
		case "f":
			hasFormula = true
		case "v":
			r.stored, hasValue = e.appendText(r.stored[:0]), true
		case "is":
			r.stored, hasValue = e.appendRuns(r.stored[:0]), true
		}
	}
	switch {
	case r.column < r.within.Left || r.column > r.within.Right:
		return Cell{}, nil
	case hasFormula && (!hasValue || how != asText && len(r.stored) == 0):
		return Cell{}, errors.New("has a formula that was saved without its result; open the workbook in a spreadsheet, and save it again")
	case len(r.stored) == 0:
		return Cell{}, nil
	}
	return r.sheet.value(r.stored, how, style)
}

func (s *Sheet) value(stored []byte, how storage, style int) (Cell, error) {
	if how == asText {
		return textCell(string(unescape(stored)))
	}
	stored = bytes.TrimSpace(stored)
	var format numberFormat
	if style >= 0 && style < len(s.formats) {
		format = s.formats[style]
	}
	switch {
	case how == asSharedString:
		index, err := strconv.Atoi(string(stored))
		if err != nil {
			index = -1
		}
		text, err := s.strings.at(index)
		if err != nil {
			return Cell{}, err
		}
		return textCell(text)
	case how == asBoolean:
		return Cell{strconv.FormatBool(string(stored) == "1" || string(stored) == "true"), Boolean}, nil
	case how == asISODate:
		stored = bytes.TrimSuffix(bytes.TrimPrefix(stored, []byte("T")), []byte("Z"))
		if day, clock, _ := bytes.Cut(stored, []byte("T")); !format.clock && len(bytes.Trim(clock, "0:.")) == 0 {
			stored = day
		}
		return Cell{string(bytes.Replace(stored, []byte("T"), []byte(" "), 1)), Moment}, nil
	case format.date || format.clock:
		days, err := parseStored(stored)
		return format.moment(days, s.is1904), err
	}
	text, err := numberText(stored)
	return Cell{text, Number}, err
}

func textCell(text string) (Cell, error) {
	switch {
	case text == "":
		return Cell{}, nil
	case !utf8.ValidString(text):
		return Cell{}, errors.New("is not valid UTF-8")
	}
	return Cell{text, Text}, nil
}
