package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/quern-dev/quern/dialects/types"
)

// ObjectRows reads a JSON array of objects as rows of the given columns, whose names match ignoring case.
// A missing property is NULL. An unknown one, or a value that does not fit, is an error that names it.
func ObjectRows(columns []types.Column, r io.Reader) types.Stream {
	return func(yield func(types.Row, error) bool) {
		rows, count := newRowMaker(columns, nil, dateFormat{}), 0
		rows.strict = true
		err := newObjectReader(r).readOnlyArray(func(object *record) error {
			count++
			row, err := rows.convert(object)
			if err != nil {
				return fmt.Errorf("row %d: %w", count, err)
			}
			if !yield(row, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// objectReader turns JSON objects into records.
type objectReader struct {
	lines   *lineCounter
	decoder *jsontext.Decoder
	*properties
}

func newObjectReader(text io.Reader) *objectReader {
	lines := &lineCounter{reader: text, line: 1}
	return &objectReader{lines: lines, decoder: jsontext.NewDecoder(lines), properties: newProperties()}
}

// readAll reads any series of objects and arrays of objects, which covers JSON and JSON Lines.
func (r *objectReader) readAll(visit func(*record) error) error {
	for first := true; ; first = false {
		var err error
		if r.decoder.PeekKind() == '[' {
			err = r.readArray(visit)
		} else {
			err = r.readObject(visit)
		}
		if err == io.EOF && first {
			return errors.New("the file is empty but for white space")
		} else if err == io.EOF {
			return nil
		} else if err != nil {
			return r.explain(err)
		}
	}
}

func (r *objectReader) readOnlyArray(visit func(*record) error) error {
	if r.decoder.PeekKind() != '[' {
		if _, err := r.decoder.ReadToken(); err != nil && err != io.EOF {
			return r.explain(err)
		}
		return errors.New("expected a JSON array of objects")
	}
	if err := r.readArray(visit); err != nil {
		return r.explain(err)
	}
	switch _, err := r.decoder.ReadToken(); err {
	case io.EOF:
		return nil
	case nil:
		return errors.New("more JSON follows the array")
	default:
		return r.explain(err)
	}
}

func (r *objectReader) readArray(visit func(*record) error) error {
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != ']' {
		err = r.readObject(visit)
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

func (r *objectReader) readObject(visit func(*record) error) error {
	opening, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	r.begin(r.lines.lineAt(r.decoder.InputOffset()))
	if opening.Kind() != '{' {
		return errorAt(r.record.line, "each row must be a JSON object, but this one starts with %s", quote(opening.String()))
	}
	for r.decoder.PeekKind() != '}' {
		position, err := r.readName()
		if err != nil {
			return err
		}
		r.record.cells[position], err = r.readValue()
		if err != nil {
			return err
		}
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	return visit(&r.record)
}

func (r *objectReader) readName() (int, error) {
	quoted, err := r.decoder.ReadValue()
	if err != nil {
		return 0, err
	}
	return r.position(quoted, unquote)
}

func (r *objectReader) readValue() (cell, error) {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return cell{}, err
	}
	switch value.Kind() {
	case 'n':
		return cell{}, nil
	case '"':
		return cell{unquote(value), jsonString}, nil
	case '0':
		return cell{string(value), jsonNumber}, nil
	case 't', 'f':
		return cell{string(value), jsonBoolean}, nil
	}
	value = slices.Clone(value)
	err = value.Compact()
	return cell{string(value), jsonNested}, err
}

// unquote returns the text of a JSON string that the decoder has validated.
func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return string(text)
}

// explain gives a syntax error its line.
func (r *objectReader) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	line, cause := r.lines.lineAt(syntax.ByteOffset), syntax.Err.Error()
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return errorAt(line, "the object has the property %s twice", quote(syntax.JSONPointer.LastToken()))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errorAt(line, "the JSON ends too soon; was it cut short?")
	case strings.Contains(cause, "UTF-8") || strings.Contains(cause, `\x00`):
		return notUTF8(line)
	}
	return errorAt(line, "invalid JSON: %s", cause)
}

// lineCounter finds the line of an offset in what has passed through it. Offsets must be asked for in order.
type lineCounter struct {
	reader      io.Reader
	read, asked int64
	line        int
	lineEnds    []int64 // those after the last offset asked for
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.read-c.asked > maxRecordBytes {
		return 0, errorAt(c.line, "the row is longer than %d MB", maxRecordBytes>>20)
	}
	n, err := c.reader.Read(p)
	for at := 0; ; at++ {
		next := bytes.IndexByte(p[at:n], '\n')
		if next < 0 {
			break
		}
		at += next
		c.lineEnds = append(c.lineEnds, c.read+int64(at))
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) lineAt(offset int64) int {
	passed, _ := slices.BinarySearch(c.lineEnds, offset)
	c.line, c.lineEnds, c.asked = c.line+passed, c.lineEnds[passed:], offset
	return c.line
}
