package web

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/export"
)

type rowsInput struct {
	DatasetPath
	Limit  int64  `query:"limit" minimum:"1" maximum:"10000" default:"1000" doc:"The most rows."`
	Offset int64  `query:"offset" minimum:"0" maximum:"1e18" doc:"The rows to pass over."`
	After  string `query:"after" doc:"Identifies the last row of the page before, as next gives it. It is 409 if that row has moved."`
	Text   bool   `query:"text" doc:"Gives every value as text, for clients that would round long numbers."`
	LabelLanguage
}

type rowPage struct {
	Rows []json.RawMessage `json:"rows"`
	// Next is the path of the next page, or null after the last.
	Next         *string      `json:"next"`
	Label        string       `json:"label,omitempty"`
	Columns      []Column     `json:"columns"`
	Geolocations geolocations `json:"geolocations,omitempty"`
	// Links has an entry for each row, if a column has a link: the address for each such column.
	Links []map[string]string `json:"links,omitempty"`
}

func getRows(c *call, in *rowsInput) (rowPage, error) {
	dataset, err := c.dataset(in.DatasetPath)
	// A reader learns nothing of other datasets, not even which exist.
	if c.isReader() && (err != nil || !c.caller.MayRead(dataset.ID())) {
		err = refuse(http.StatusForbidden, "this key may not read that dataset")
	}
	if err != nil {
		return rowPage{}, err
	}
	limit, offset, after := in.Limit, in.Offset, in.After
	if after != "" && offset == 0 {
		return rowPage{}, refuse(http.StatusBadRequest, "after needs an offset: follow next as it is given")
	}
	languages, labels := c.languages(in.LabelLanguage), map[string]string{}
	page := rowPage{Label: languages.pick(dataset.Label)}
	more := false
	err = c.inWarehouse(func() error {
		request := runner.RowsRequest{Limit: limit + 1, Offset: offset, Reader: c.caller.Access}
		if after != "" {
			request.Limit, request.Offset = request.Limit+1, offset-1
		}
		request.Labels = func(column string, label spec.Label) { labels[column] = languages.pick(label) }
		return c.version.Rows(c.ctx, dataset, request, func(columns []types.Column, rows types.Stream) (err error) {
			page.Columns = columnsOf(columns)
			linker := newLinker(dataset, columns)
			for i, column := range columns {
				page.Columns[i].Label, page.Columns[i].Link = labels[column.Name], linker.links[column.Name].Template.Value
			}
			if in.Text {
				columns = asText(columns)
			}
			if after != "" {
				rows = rowsAfter(after, columns, rows)
			}
			page.Rows, more, err = readPage(columns, linker.watch(rows), limit)
			page.Links = linker.addresses[:min(len(linker.addresses), len(page.Rows))]
			return err
		})
	})
	if err != nil {
		return rowPage{}, err
	}
	if more {
		page.Next = c.pathWith(url.Values{"offset": {fmt.Sprint(offset + int64(len(page.Rows)))}, "after": {rowDigest(page.Rows[len(page.Rows)-1])}})
	}
	page.Geolocations = geolocationsOf(dataset, page.Columns)
	return page, nil
}

func rowDigest(object []byte) string {
	sum := sha256.Sum256(object)
	return hex.EncodeToString(sum[:8])
}

// rowsAfter drops the first row, which must be the last of the page before. If it is another, rows have come or gone
// ahead of it, and the offset would skip or repeat some.
func rowsAfter(digest string, columns []types.Column, rows types.Stream) types.Stream {
	return func(yield func(types.Row, error) bool) {
		found := false
		for row, err := range rows {
			if found || err != nil {
				if !yield(row, err) || err != nil {
					return
				}
				continue
			}
			found = rowDigest(export.AppendObject(nil, columns, row)) == digest
			if !found {
				break
			}
		}
		if !found {
			yield(nil, refuse(http.StatusConflict, "the rows have changed since the page before: start again from the first page"))
		}
	}
}

func asText(columns []types.Column) []types.Column {
	texts := make([]types.Column, len(columns))
	for i, column := range columns {
		texts[i] = types.Column{Name: column.Name, Type: types.Of(types.Text)}
	}
	return texts
}

// readPage stops short of its limit when the rows are very wide.
func readPage(columns []types.Column, rows types.Stream, limit int64) (objects []json.RawMessage, more bool, err error) {
	objects = []json.RawMessage{}
	size := 0
	for row, err := range rows {
		if err != nil {
			return nil, false, err
		}
		if size >= maxPageSize {
			return objects, true, nil
		}
		// Only one row follows the limit, and a session that has read to the end can be used again.
		more = int64(len(objects)) == limit
		if more {
			continue
		}
		object := export.AppendObject(nil, columns, row)
		objects, size = append(objects, object), size+len(object)
	}
	return objects, more, nil
}

type receipt struct {
	Accepted int64 `json:"accepted"`
}

// postedRows is a JSON array as it was sent. The runner parses it, and says which row is wrong.
type postedRows []byte

func (postedRows) Schema(registry huma.Registry) *huma.Schema {
	return registry.Schema(reflect.TypeFor[[]map[string]json.RawMessage](), true, "")
}

type pushInput struct {
	DatasetPath
	Body postedRows
}

func pushRows(c *call, in *pushInput) (answer receipt, err error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return answer, err
	}
	err = c.inWarehouse(func() (err error) {
		answer.Accepted, err = c.version.Push(c.ctx, dataset, bytes.NewReader(in.Body))
		return err
	})
	return answer, err
}
