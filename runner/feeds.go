package runner

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/files"
	"github.com/quern-dev/quern/runner/textanalysis"
	"github.com/quern-dev/quern/runner/warehouse"
)

// feed streams rows from outside into a table.
func (c *connection) feed(feed *plan.Feed) (count int64, err error) {
	ctx := c.world.ctx
	destination := warehouse.Destination{Name: feed.Table.Name, Temporary: feed.Table.Temporary, Columns: slices.Clone(feed.Columns)}
	for i, column := range destination.Columns {
		if column.Type.Kind == types.Null || column.Type.Kind == types.Decimal {
			destination.Columns[i].Type = c.dialect.Stored(column.Type)
		}
	}
	store := func(rows types.Stream) error {
		count, err = c.session.Load(ctx, destination, rows)
		return err
	}
	switch {
	case feed.Source != nil:
		err = store(c.world.fileRows(feed))
		return count, err
	case feed.Texts != "":
		err = c.analyze(feed.Texts, store)
		return count, err
	}
	source, err := c.world.connect(feed.Connection)
	if err != nil {
		return 0, err
	}
	err = source.session.Query(ctx, feed.Query, func(_ []types.Column, rows types.Stream) error { return store(checked(feed, rows)) })
	return count, err
}

// fileRows gives the rows of some files, with the cells that the feed's columns ask for.
func (s *sources) fileRows(feed *plan.Feed) types.Stream {
	return func(yield func(types.Row, error) bool) {
		inspected, err := s.inspect(feed.Source, feed.Files)
		if errors.Is(err, files.ErrNoColumns) {
			return
		} else if err != nil {
			yield(nil, err)
			return
		}
		own := slices.Clone(inspected.table.Columns)
		for i := range own {
			own[i].Name = compiler.CopyName(own[i].Name)
		}
		positions := make([]int, len(feed.Columns))
		for i, column := range feed.Columns {
			if positions[i] = load.FindColumn(own, column.Name); positions[i] < 0 {
				positions[i] = slices.IndexFunc(own, func(c types.Column) bool { return dialects.Shorten(c.Name) == column.Name })
			}
		}
		fileAt, rowAt := load.FindColumn(feed.Columns, plan.FileColumn), load.FindColumn(feed.Columns, plan.RowColumn)
		cells, count := make(types.Row, len(feed.Columns)), 0
		for _, file := range inspected.files {
			if fileAt >= 0 {
				cells[fileAt] = types.ValueOf(file.Path)
			}
			for row, err := range inspected.table.Rows(s.ctx, file) {
				if err != nil {
					yield(nil, err)
					return
				}
				for i, position := range positions {
					if position >= 0 {
						cells[i] = row[position]
					}
				}
				count++
				if cells[rowAt] = types.ValueOf(strconv.Itoa(count)); !yield(cells, nil) {
					return
				}
			}
		}
	}
}

// analyze hands store each text of a query with its analysis. One session cannot read and load at once,
// so the texts wait in a temporary file.
func (c *connection) analyze(sql string, store func(types.Stream) error) (err error) {
	spool, err := os.CreateTemp("", "quern-texts-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, spool.Close(), os.Remove(spool.Name())) }()
	buffer := bufio.NewWriter(spool)
	encoder := gob.NewEncoder(buffer)
	err = c.session.Query(c.world.ctx, sql, func(_ []types.Column, rows types.Stream) error {
		for row, err := range rows {
			if err == nil {
				err = encoder.Encode(row[0].Text)
			}
			if err != nil {
				return err
			}
		}
		return buffer.Flush()
	})
	if err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder := gob.NewDecoder(bufio.NewReader(spool))
	return store(func(yield func(types.Row, error) bool) {
		for {
			var text string
			if err := firstError(decoder.Decode(&text), c.world.ctx.Err()); errors.Is(err, io.EOF) {
				return
			} else if !yield(types.Row{types.ValueOf(text), types.ValueOf(textanalysis.Analyze(text))}, err) || err != nil {
				return
			}
		}
	})
}
