package compiler

import (
	"strings"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// findColumn returns the position of the column that the user names. It is -1 after a mistake.
func (b *builder) findColumn(rows *rel.Frame, name spec.Text) int {
	i, mistake := rows.Find(name)
	if mistake != nil {
		b.mistakes = append(b.mistakes, mistake)
		return -1
	}
	return i
}

// findColumns returns those of the named columns that there are, and their names as a list for a message.
func (b *builder) findColumns(rows *rel.Frame, names []spec.Text) (columns []rel.Column, title string) {
	var written []string
	for _, name := range names {
		if i := b.findColumn(rows, name); i >= 0 {
			columns, written = append(columns, rows.Columns[i]), append(written, name.Value)
		}
	}
	return columns, strings.Join(written, ", ")
}

// findMoment returns the named date or timestamp that a feature needs. It is nil after a mistake.
func (b *builder) findMoment(rows *rel.Frame, name spec.Text, feature string) *tree.Expr {
	i := b.findColumn(rows, name)
	if i < 0 {
		return nil
	}
	found := rows.Ref(rows.Columns[i].ID)
	if found.Type.Kind.IsMoment() {
		return found
	} else if found.Type.Kind != types.Null {
		b.fail(name.Pos, "%s is %s, but %s needs a date or timestamp", name.Value, found.Type, feature)
	}
	return nil
}

func columnsOf(frame *rel.Frame) []types.Column {
	columns := make([]types.Column, len(frame.Columns))
	for i, column := range frame.Columns {
		columns[i] = types.Column{Name: column.Name, Type: frame.Ref(column.ID).Type}
	}
	return columns
}
