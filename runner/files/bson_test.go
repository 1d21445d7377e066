package files

import (
	"math"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestDocumentValues(t *testing.T) {
	tenth, _ := bson.ParseDecimal128("0.10")
	at := time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC)
	for _, c := range []struct {
		values []any
		want   string
	}{
		{[]any{1.5, 2, math.Inf(-1), math.NaN(), 1e300}, "v float!\n1.5\n2\n-Infinity\nNaN\n1e+300"},
		{[]any{tenth, 2, 0.125}, "v decimal(4,3)!\n0.100\n2.000\n0.125"},
		{[]any{at, nil, "2025-03-04T06:00:00+01:00"}, "v timestamptz\n2025-03-04 05:06:07+00:00\nNULL\n2025-03-04 05:00:00+00:00"},
		{[]any{"12", "true"}, "v text(4)!\n12\ntrue"},
		{[]any{bson.Binary{Subtype: bson.TypeBinaryUUID, Data: make([]byte, 16)}, []byte{1, 255}}, "v text(36)!\n00000000-0000-0000-0000-000000000000\n01ff"},
		{[]any{bson.A{tenth, at, math.NaN(), nil, bson.D{{Key: `"`, Value: true}}}, "a", bson.D{}},
			`v json!` + "\n" + `[0.10,"2025-03-04T05:06:07Z","NaN",null,{"\"":true}]` + "\n\"a\"\n{}"},
	} {
		var content []byte
		for _, value := range c.values {
			document, err := bson.Marshal(bson.M{"v": value})
			if err != nil {
				t.Fatal(err)
			}
			content = append(content, document...)
		}
		got, err := load(writeFiles(t, "a.bson", string(content)), "a.bson", Options{})
		expect(t, got, err, c.want)
		got, err = load(writeFiles(t, "a.bson", string(content[:len(content)-1])), "a.bson", Options{})
		expect(t, got, err, "error: cut short")
	}
}
