package trino

import (
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// stored returns the nearest type that Iceberg has. Text has no limit there, and JSON is text.
func stored(t types.Type) types.Type {
	t = t.Computed()
	switch {
	case t.Kind == types.Null, t.Kind == types.Text, t.Kind == types.JSON:
		return tree.TextType
	case t.Kind == types.Binary:
		t.Length = 0
	case t.Kind == types.Integer && t.Bits > 0:
		t.Bits = 32
	case t.IsUnbounded():
		return dialects.UnboundedDecimal
	}
	return t
}

var typeNames = map[types.Kind]string{
	types.Text: "VARCHAR", types.Binary: "VARBINARY",
	types.Time: "TIME(6)", types.Timestamp: "TIMESTAMP(6)", types.TimestampTZ: "TIMESTAMP(6) WITH TIME ZONE",
}

func typeName(t types.Type) string {
	t = stored(t)
	if name := typeNames[t.Kind]; name != "" {
		return name
	} else if t.Kind == types.Float && t.Bits != 32 {
		return "DOUBLE"
	}
	return dialects.StandardTypeName(t)
}
