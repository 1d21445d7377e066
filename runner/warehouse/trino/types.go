package trino

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	client "github.com/trinodb/trino-go-client/trino"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

var typesByName = map[string]types.Type{
	"varchar":                  {Kind: types.Text},
	"char":                     {Kind: types.Text, Padded: true, Restricted: true},
	"tinyint":                  {Kind: types.Integer, Bits: 8},
	"smallint":                 {Kind: types.Integer, Bits: 16},
	"integer":                  {Kind: types.Integer, Bits: 32},
	"bigint":                   {Kind: types.Integer},
	"decimal":                  {Kind: types.Decimal},
	"real":                     {Kind: types.Float, Bits: 32},
	"double":                   {Kind: types.Float},
	"boolean":                  {Kind: types.Boolean},
	"date":                     {Kind: types.Date},
	"time":                     {Kind: types.Time},
	"timestamp":                {Kind: types.Timestamp},
	"timestamp with time zone": {Kind: types.TimestampTZ},
	"json":                     {Kind: types.JSON},
	"varbinary":                {Kind: types.Binary},
	"uuid":                     {Kind: types.UUID},
}

// typeOf takes Trino's own spelling of a type.
func typeOf(native string) types.Type {
	if native == "unknown" {
		return types.Type{}
	}
	name, size, scale := base.SplitType(native)
	return base.Sized(typesByName[name], native, size, scale)
}

func resultColumn(column *sql.ColumnType) (types.Type, base.Encoder) {
	native := strings.ToLower(column.DatabaseTypeName())
	length, hasLength := column.Length()
	precision, scale, hasPrecision := column.DecimalSize()
	switch {
	case hasLength && length < math.MaxInt32:
		native += fmt.Sprintf("(%d)", length)
	case native == "decimal":
		native += fmt.Sprintf("(%d,%d)", precision, scale)
	case hasPrecision:
		name, zone, _ := strings.Cut(native, " ")
		native = strings.TrimSpace(fmt.Sprintf("%s(%d) %s", name, precision, zone))
	}
	t := typeOf(native)
	encode := base.EncoderOf(t.Kind)
	return t, func(buffer []byte, value any) []byte { return encode(buffer, usual(value, t)) }
}

// usual converts what the driver makes of a value.
func usual(value any, t types.Type) any {
	switch value := value.(type) {
	case time.Time:
		if t.Kind == types.Other {
			return value.Format(types.TimeLayout + "-07:00")
		}
	case string:
		if t.Padded {
			return strings.TrimRight(value, " ")
		}
	case []any, map[string]any, client.Row:
		if text, err := json.Marshal(plain(value)); err == nil {
			return text
		}
	}
	return value
}

// plain turns each row within a value into a map of its fields.
func plain(value any) any {
	switch value := value.(type) {
	case client.Row:
		fields := map[string]any{}
		for i := range value.Len() {
			fields[value.Name(i)] = value.Value(i)
		}
		return plain(fields)
	case map[string]any:
		for name, member := range value {
			value[name] = plain(member)
		}
	case []any:
		for i, element := range value {
			value[i] = plain(element)
		}
	}
	return value
}
