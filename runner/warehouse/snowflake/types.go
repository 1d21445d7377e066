package snowflake

import (
	"database/sql"
	"fmt"
	"math/big"
	"strconv"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

var typesByName = map[string]types.Type{
	"varchar":       {Kind: types.Text},
	"number":        {Kind: types.Decimal},
	"float":         {Kind: types.Float},
	"boolean":       {Kind: types.Boolean},
	"date":          {Kind: types.Date},
	"time":          {Kind: types.Time},
	"timestamp_ntz": {Kind: types.Timestamp},
	"timestamp_ltz": {Kind: types.TimestampTZ},
	"timestamp_tz":  {Kind: types.TimestampTZ},
	"variant":       {Kind: types.JSON},
	"object":        {Kind: types.JSON},
	"array":         {Kind: types.JSON},
	"map":           {Kind: types.JSON},
	"binary":        {Kind: types.Binary},
	"uuid":          {Kind: types.UUID},
}

// The lengths that VARCHAR and BINARY have when none is given.
const (
	plainVarchar = 16 << 20
	plainBinary  = 8 << 20
)

// sizes are what Snowflake tells of a type besides its name. One that is unknown is negative.
type sizes struct{ length, precision, scale, fraction int }

// typeOf takes a name from SHOW, information_schema or a result.
func typeOf(name string, size sizes) types.Type {
	native := name
	switch name {
	case "TEXT":
		native = withSize("VARCHAR", size.length, plainVarchar)
	case "BINARY":
		native = withSize(name, size.length, plainBinary)
	case "NUMBER", "FIXED":
		native = fmt.Sprintf("NUMBER(%d,%d)", size.precision, size.scale)
	case "REAL":
		native = "FLOAT"
	case "TIME", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ":
		native = withSize(name, size.fraction, 10)
	}
	name, length, scale := base.SplitType(native)
	t := base.Sized(typesByName[name], native, length, scale)
	// Every integer type is another name for NUMBER(38,0).
	if t.Kind != types.Decimal || t.Scale > 0 || t.Precision > 18 && t.Precision < types.MaxPrecision {
		return t
	}
	integer := types.Type{Kind: types.Integer, Native: native}
	switch {
	case t.Precision <= 2:
		integer.Bits = 8
	case t.Precision <= 4:
		integer.Bits = 16
	case t.Precision <= 9:
		integer.Bits = 32
	}
	return integer
}

func withSize(name string, size, unlimited int) string {
	if size < 0 || size >= unlimited {
		return name
	}
	return fmt.Sprintf("%s(%d)", name, size)
}

func resultColumn(column *sql.ColumnType) (types.Type, base.Encoder) {
	length, _ := column.Length()
	precision, scale, _ := column.DecimalSize()
	size := sizes{length: int(length), precision: int(precision), scale: int(scale), fraction: -1}
	if length == 0 {
		size.length = -1
	}
	if column.DatabaseTypeName() == "TIME" {
		size.fraction = int(precision)
	}
	t := typeOf(column.DatabaseTypeName(), size)
	encode := base.EncoderOf(t.Kind)
	return t, func(buffer []byte, value any) []byte { return encode(buffer, usual(value, t)) }
}

// usual converts what the driver makes of a value, above all in a JSON answer.
func usual(value any, t types.Type) any {
	switch value := value.(type) {
	case big.Int:
		return value.String()
	case big.Float:
		return value.Text('f', t.Scale)
	case string:
		if t.Kind == types.Boolean {
			truth, _ := strconv.ParseBool(value) // the server sends 1 or 0
			return truth
		}
		if t.Kind == types.Float {
			if number, err := strconv.ParseFloat(value, 64); err == nil {
				return number
			}
		}
	}
	return value
}
