package spec

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
)

// PartitionTerm is one entry of partitioned_by.
type PartitionTerm struct {
	Column Text
	// Transform is empty for the column's own values. Size is the count of bucket, or the width of truncate.
	Transform string
	Size      int
}

var moments = []types.Kind{types.Date, types.Timestamp, types.TimestampTZ}

// transformKinds holds Iceberg's transforms, with the kinds that each takes.
var transformKinds = map[string][]types.Kind{
	"year": moments, "month": moments, "day": moments, "hour": moments[1:],
	"bucket":   append([]types.Kind{types.Integer, types.Decimal, types.Text, types.Time, types.UUID, types.Binary}, moments...),
	"truncate": {types.Integer, types.Decimal, types.Text, types.Binary},
}

// Takes reports whether the term can divide a column of some kind.
func (t PartitionTerm) Takes(kind types.Kind) bool {
	return t.Transform == "" || slices.Contains(transformKinds[t.Transform], kind)
}

var transformCall = regexp.MustCompile(`^(\w+)\s*\(\s*("[^"]+"|[^,()"]*[^,()"\s])\s*(?:,\s*(\d{1,9})\s*)?\)$`)

var partitionTerm = parsed("a column, or a transform of one", scalarSchema, func(text Text) (PartitionTerm, error) {
	term := PartitionTerm{Column: text}
	if strings.HasPrefix(text.Value, `"`) || !strings.Contains(text.Value, "(") {
		return term, nil
	}
	if parts := transformCall.FindStringSubmatch(text.Value); parts != nil {
		term.Transform, term.Column.Value = strings.ToLower(parts[1]), parts[2]
		term.Size, _ = strconv.Atoi(parts[3]) // it is absent, or a few digits
		needsSize := term.Transform == "bucket" || term.Transform == "truncate"
		if transformKinds[term.Transform] != nil && (needsSize && term.Size > 0 || !needsSize && parts[3] == "") {
			return term, nil
		}
	}
	return term, errors.New("write a column, or year(column), month(column), day(column), hour(column), bucket(column, count) or truncate(column, width)")
})
