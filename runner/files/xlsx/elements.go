package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"unicode/utf16"

	"github.com/orisano/gosax"
)

// elements walks the XML of a large part. After an error it stays at its end.
type elements struct {
	events  *gosax.Reader
	content *watchedReader
	err     error
	depth   int
	// name has no prefix. Both it and attributes last until the next move.
	name, attributes []byte
}

// watchedReader heeds a context, and keeps one endless element from filling the memory.
type watchedReader struct {
	ctx        context.Context
	reader     io.Reader
	sinceEvent int
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if r.sinceEvent > maxSmallPart {
		return 0, fmt.Errorf("an element is longer than %d MiB", maxSmallPart>>20)
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.reader.Read(p)
	r.sinceEvent += n
	return n, err
}

// walk hands read a part's elements, from inside its root. Unless that fails, it then proves that the part is whole.
func walk(ctx context.Context, part *zip.File, read func(*elements) error) error {
	content, err := part.Open()
	if err != nil {
		return damaged(part, err)
	}
	defer func() { _ = content.Close() }()
	e := &elements{content: &watchedReader{ctx: ctx, reader: content}}
	e.events = gosax.NewReaderSize(e.content, 64<<10)
	e.events.EmitSelfClosingTag = true
	e.child(-1)
	err = read(e)
	if err == nil && e.err == nil {
		_, e.err = io.Copy(io.Discard, e.content)
	}
	if e.err != nil && ctx.Err() == nil {
		return damaged(part, e.err)
	}
	return errors.Join(err, e.err)
}

func (e *elements) next() gosax.Event {
	event, err := e.events.Event()
	e.content.sinceEvent = 0
	switch {
	case errors.Is(err, io.EOF), err == nil && event.Type() == gosax.EventEOF:
		e.err = errors.New("the XML ends too soon")
	case err != nil:
		e.err = err
	case event.Type() == gosax.EventStart:
		e.depth++
	case event.Type() == gosax.EventEnd:
		e.depth--
	}
	return event
}

// child moves to the next element at any depth inside the one whose depth is given. It is false at that one's end.
func (e *elements) child(parent int) bool {
	for e.err == nil && e.depth >= parent {
		if event := e.next(); e.err == nil && event.Type() == gosax.EventStart {
			e.name, e.attributes = gosax.Name(event.Bytes)
			e.name = e.name[bytes.IndexByte(e.name, ':')+1:]
			return true
		}
	}
	return false
}

// attribute takes the element's next attribute. Its name is empty after the last.
func (e *elements) attribute() (name, value []byte) {
	found, rest, err := gosax.NextAttribute(e.attributes)
	if err != nil {
		e.err = err
	}
	e.attributes = rest
	if len(found.Value) < len(`""`) {
		return nil, nil
	}
	return found.Key, found.Value[1 : len(found.Value)-1]
}

// attributeNamed takes attributes up to one, whose value it returns.
func (e *elements) attributeNamed(wanted string) []byte {
	for {
		if name, value := e.attribute(); name == nil || string(name) == wanted {
			return value
		}
	}
}

// appendText appends the text of the current element, and moves to its end.
func (e *elements) appendText(dst []byte) []byte {
	for own := e.depth; e.err == nil && e.depth >= own; {
		switch event := e.next(); {
		case e.err != nil:
		case len(dst) > maxSmallPart:
			e.err = fmt.Errorf("a text is longer than %d MiB", maxSmallPart>>20)
		case event.Type() == gosax.EventText:
			var text []byte
			text, e.err = gosax.Unescape(event.Bytes)
			dst = append(dst, text...)
		case event.Type() == gosax.EventCData:
			dst = append(dst, bytes.TrimSuffix(bytes.TrimPrefix(event.Bytes, []byte("<![CDATA[")), []byte("]]>"))...)
		}
	}
	return dst
}

// appendRuns appends the pieces of a string that may have several fonts, without its phonetic guide.
func (e *elements) appendRuns(dst []byte) []byte {
	for own := e.depth; e.child(own); {
		switch string(e.name) {
		case "t":
			dst = e.appendText(dst)
		case "rPh":
			e.appendText(nil)
		}
	}
	return dst
}

var escapes = regexp.MustCompile(`(?:_x[0-9A-Fa-f]{4}_)+`)

// unescape restores the characters that XML cannot hold, which are written as in _x000D_.
func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escapes.ReplaceAllFunc(text, func(run []byte) []byte {
		var units []uint16
		for ; len(run) > 0; run = run[len("_x000D_"):] {
			unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16) // the pattern has vouched for it
			units = append(units, uint16(unit))
		}
		return []byte(string(utf16.Decode(units)))
	})
}
