package rest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// page is what is known of a reply once its rows are copied.
type page struct {
	// address is where it came from, after redirects.
	address *url.URL
	// link is the next page that the Link header gives. ends is true if the header, or the status, says that there is none.
	link string
	ends bool
	// noContent is true for status 204.
	noContent bool

	rows int
	// lone is true when an object stands where a list of rows could.
	lone   bool
	fields envelope
	// digest is of the rows, or of the whole body if there are none.
	digest uint64
}

// Bounds on what is kept of an envelope.
const (
	maxFields = 1000
	maxDepth  = 8
)

// pageReader reads one body.
type pageReader struct {
	*page
	decoder *jsontext.Decoder
	encoder *jsontext.Encoder
	path    string
	// wanted is the path that the user has named for paging.
	wanted  string
	lastRow []byte
	// isRecord is true when the rows are part of one thing, such as an order's lines. Its total is then its own.
	isRecord bool
}

// read writes the objects at the request's path, one a line. The body is JSON or JSON Lines, and must be valid to its end.
func (p *page) read(w io.Writer, body io.Reader, request Request) error {
	rowsHash, bodyHash := xxh3.New(), xxh3.New()
	r := pageReader{
		page:    p,
		decoder: jsontext.NewDecoder(transform.NewReader(io.TeeReader(body, bodyHash), unicode.BOMOverride(transform.Nop))),
		encoder: jsontext.NewEncoder(io.MultiWriter(w, rowsHash), jsontext.PreserveRawStrings(true)),
		path:    request.Path, wanted: strings.TrimPrefix(request.Pages.Next+request.Pages.Cursor, "$."),
	}
	var steps []string
	if r.path != "" && r.path != "$" {
		steps = strings.Split(strings.TrimPrefix(r.path, "$."), ".")
	}
	headers := p.fields
	if err := r.readAll(steps); err != nil {
		return err
	}
	if p.lone && p.rows == 1 {
		if err := r.readLoneRow(steps); err != nil {
			return err
		}
	}
	if r.isRecord {
		p.fields = slices.DeleteFunc(p.fields, func(f field) bool {
			return f.path != r.wanted && everyday.MatchString(f.name) && !sections.MatchString(f.section)
		})
	}
	if lastRow := append(slices.Clip(steps), "-1"); r.lastRow != nil && strings.HasPrefix(r.wanted, strings.Join(lastRow, ".")+".") {
		known := len(p.fields)
		if err := r.noteLastRow(lastRow); err != nil {
			return err
		}
		cursor, _ := p.fields[known:].at(r.wanted)
		p.fields = append(p.fields[:known], cursor)
	}
	p.fields, p.digest = append(p.fields, headers...), rowsHash.Sum64()
	if p.rows == 0 {
		p.digest = bodyHash.Sum64()
	}
	return nil
}

func (r *pageReader) readAll(steps []string) error {
	for first := true; ; first = false {
		earlier := r.fields
		r.fields = nil // of several envelopes, the last tells what follows
		err := r.descend(nil, steps)
		syntax, invalid := errors.AsType[*jsontext.SyntacticError](err)
		switch failure := r.fields.failure(r.rows > 0); {
		case err == io.EOF && first:
			return errors.New("the response is empty")
		case err == io.EOF:
			r.fields = earlier
			return nil
		case invalid:
			return fmt.Errorf("the response is not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
		case err != nil:
			return err
		case failure != nil && (!r.isRecord || r.rows == 0):
			return failure
		}
	}
}

// descend consumes the value at a place, copying the rows that steps lead to. A step is a property, or a position in an array.
func (r *pageReader) descend(place, steps []string) error {
	if len(steps) == 0 {
		return r.copyValue()
	}
	kind := r.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		if _, err := r.decoder.ReadToken(); err != nil {
			return err
		}
		return fmt.Errorf("the response has no path %q: it has %s where %q should be", r.path, describe(kind), steps[0])
	}
	found, others := false, []string{}
	err := r.eachMember(func(name string) error {
		if len(others) < 20 {
			others = append(others, name)
		}
		if name == steps[0] {
			found = true
			return r.descend(append(place, name), steps[1:])
		}
		r.isRecord = r.isRecord || key(name) == "id"
		return r.note(append(place, name), kind == '[')
	})
	switch {
	case err != nil || found:
		return err
	case kind == '[':
		return fmt.Errorf("the response has no path %q: it has an array where %q should be", r.path, steps[0])
	}
	return fmt.Errorf("the response has no path %q: %q is not among the properties %.40q", r.path, steps[0], others)
}

// eachMember consumes an object or an array. visit must consume each value.
func (r *pageReader) eachMember(visit func(name string) error) error {
	opening, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	named := opening.Kind() == '{'
	for position := 0; r.decoder.PeekKind() != '}' && r.decoder.PeekKind() != ']'; position++ {
		name := strconv.Itoa(position)
		if named {
			token, err := r.decoder.ReadToken()
			if err != nil {
				return err
			}
			name = token.String()
		}
		if err := visit(name); err != nil {
			return err
		}
	}
	_, err = r.decoder.ReadToken()
	return err
}

// note consumes a value beside the rows, and keeps what it may say of paging.
func (r *pageReader) note(place []string, inArray bool) error {
	path, name, kind := strings.Join(place, "."), key(place[len(place)-1]), r.decoder.PeekKind()
	leadsToWanted := strings.HasPrefix(r.wanted+".", path+".")
	switch {
	case !leadsToWanted && (len(r.fields) >= maxFields || len(place) > maxDepth):
		return r.decoder.SkipValue()
	case kind != '{' && kind != '[':
		token, err := r.decoder.ReadToken()
		if err != nil {
			return err
		}
		found := field{path: path, name: name}
		if kind != 'n' {
			found.text = token.String()
		}
		if len(place) > 1 {
			found.section = key(place[len(place)-2])
		}
		r.fields = append(r.fields, found)
		return nil
	case inArray || leadsToWanted || sections.MatchString(name):
		return r.eachMember(func(member string) error { return r.note(append(place, member), kind == '[') })
	}
	return r.decoder.SkipValue()
}

func (r *pageReader) noteLastRow(place []string) error {
	r.decoder = jsontext.NewDecoder(bytes.NewReader(r.lastRow))
	return r.note(place, true)
}

// readLoneRow looks into a reply of one object. That is an error, or a listing whose steps will unnest it, or else just a row.
func (r *pageReader) readLoneRow(place []string) error {
	outer := r.fields
	r.fields, r.decoder = nil, jsontext.NewDecoder(bytes.NewReader(r.lastRow))
	listed, hasID, onlyError := -1, false, true
	err := r.eachMember(func(name string) error {
		hasID, onlyError = hasID || key(name) == "id", onlyError && errorParts.MatchString(key(name))
		if r.decoder.PeekKind() != '[' || sections.MatchString(key(name)) {
			return r.note(append(place, name), false)
		}
		objects := 0
		err := r.eachMember(func(string) error {
			if r.decoder.PeekKind() == '{' {
				objects++
			}
			return r.decoder.SkipValue()
		})
		if objects > 0 {
			listed = max(listed, objects)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case onlyError && len(place) == 0 && r.fields.failure(false) != nil:
		return r.fields.failure(false)
	case listed < 0 || hasID:
		r.fields = slices.DeleteFunc(append(outer, r.fields...), func(f field) bool { return f.path != r.wanted })
	default:
		r.rows, r.fields, r.isRecord = listed, append(outer, r.fields...), true
	}
	return nil
}

// copyValue copies an array of objects, or one object.
func (r *pageReader) copyValue() error {
	if kind := r.decoder.PeekKind(); kind != '[' {
		r.lone = r.lone || kind == '{'
		return r.copyObject()
	}
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != ']' {
		err = r.copyObject()
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

func (r *pageReader) copyObject() error {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	if value.Kind() != '{' {
		return fmt.Errorf("rows must be JSON objects, but the response has %s at path %q", describe(value.Kind()), r.path)
	}
	r.rows, r.lastRow = r.rows+1, append(r.lastRow[:0], value...)
	return r.encoder.WriteValue(value)
}

func describe(kind jsontext.Kind) string {
	return map[jsontext.Kind]string{'n': "null", 't': "a boolean", 'f': "a boolean", '"': "text", '0': "a number", '[': "an array"}[kind]
}
