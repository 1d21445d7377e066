package sqlserver

import (
	"database/sql"
	"fmt"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// typesByName marks as Restricted the types whose values must be cast before they behave as others of their kind do.
var typesByName = map[string]types.Type{
	"nvarchar":         {Kind: types.Text},
	"nchar":            {Kind: types.Text, Padded: true, Restricted: true},
	"ntext":            {Kind: types.Text, Restricted: true},
	"varchar":          {Kind: types.Text, Restricted: true},
	"char":             {Kind: types.Text, Padded: true, Restricted: true},
	"text":             {Kind: types.Text, Restricted: true},
	"tinyint":          {Kind: types.Integer, Bits: 16, Unsigned: true},
	"smallint":         {Kind: types.Integer, Bits: 16},
	"int":              {Kind: types.Integer, Bits: 32},
	"bigint":           {Kind: types.Integer},
	"decimal":          {Kind: types.Decimal},
	"numeric":          {Kind: types.Decimal},
	"money":            {Kind: types.Decimal, Precision: 19, Scale: 4},
	"smallmoney":       {Kind: types.Decimal, Precision: 10, Scale: 4},
	"real":             {Kind: types.Float, Bits: 32},
	"float":            {Kind: types.Float},
	"bit":              {Kind: types.Boolean},
	"date":             {Kind: types.Date},
	"time":             {Kind: types.Time},
	"datetime2":        {Kind: types.Timestamp},
	"datetime":         {Kind: types.Timestamp, LostDigits: 3, Restricted: true},
	"smalldatetime":    {Kind: types.Timestamp, LostDigits: 6, Restricted: true},
	"datetimeoffset":   {Kind: types.TimestampTZ},
	"json":             {Kind: types.JSON},
	"varbinary":        {Kind: types.Binary},
	"binary":           {Kind: types.Binary, Padded: true},
	"image":            {Kind: types.Binary, Restricted: true},
	"timestamp":        {Kind: types.Binary, Length: 8, Restricted: true}, // rowversion
	"uniqueidentifier": {Kind: types.UUID},
}

// typeOf reads a type as a definition spells it.
func typeOf(native, collation string) types.Type {
	name, size, scale := base.SplitType(strings.TrimSuffix(native, "(max)"))
	t := base.Sized(typesByName[name], native, size, scale)
	if t.Kind == types.Text {
		t.Collation = collation
	}
	return t
}

// withSizes spells a type with those of the sizes that it takes. A negative length is (max).
func withSizes(name string, length, precision, scale int) string {
	switch name {
	case "nvarchar", "nchar", "varchar", "char", "varbinary", "binary":
		if length < 0 {
			return name + "(max)"
		}
		return fmt.Sprintf("%s(%d)", name, length)
	case "decimal", "numeric":
		return fmt.Sprintf("%s(%d,%d)", name, precision, scale)
	case "time", "datetime2", "datetimeoffset":
		return fmt.Sprintf("%s(%d)", name, scale)
	}
	return name
}

// longestSized is the longest text or binary that is not (max).
const longestSized = 8000

func resultColumn(column *sql.ColumnType) (types.Type, base.Encoder) {
	native := strings.ToLower(column.DatabaseTypeName())
	length, _ := column.Length()
	precision, scale, _ := column.DecimalSize()
	if length > longestSized {
		length = -1
	}
	native = withSizes(native, int(length), int(precision), int(scale))
	switch native {
	case "real": // which the driver may have widened
		return typeOf(native, ""), func(buffer []byte, value any) []byte {
			if wide, ok := value.(float64); ok {
				value = float32(wide)
			}
			return base.EncoderOf(types.Float)(buffer, value)
		}
	case "uniqueidentifier":
		return typeOf(native, ""), func(buffer []byte, value any) []byte { return base.AppendUUID(buffer, [16]byte(value.([]byte))) }
	case "geography", "geometry", "hierarchyid":
		return typeOf(native, ""), base.EncoderOf(types.Binary)
	case "sql_variant":
		return typeOf(native, ""), base.EncoderOf(types.Timestamp)
	}
	t := typeOf(native, "")
	return t, base.EncoderOf(t.Kind)
}
