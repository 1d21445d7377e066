package files

import (
	"testing"

	"github.com/quern-dev/quern/dialects/types"
)

func TestFoldersGiveColumns(t *testing.T) {
	for _, c := range []struct {
		files   []string
		options Options
		want    string
	}{
		{files: []string{"year=2024/day=2024-01-31/a.csv", "id\n1\n"}, want: "id integer!|year integer!|day date!\n1|2024|2024-01-31"},
		{files: []string{"m=01/a.csv", "id\n1\n", "m=12/a.csv", "id\n1\n"}, want: "id integer!|m text(2)!\n1|01\n1|12"},
		{[]string{"m=01/a.csv", "id\n1\n"}, Options{Types: map[string]types.Type{"M": types.Of(types.Integer)}}, "id integer!|m integer!\n1|1"},
		{files: []string{"k=__HIVE_DEFAULT_PARTITION__/a.csv", "id\n1\n", "k=a%2Fb=c+100%25/a.csv", "id\n2\n", "z/a.csv", "id\n3\n"},
			want: "id integer!|k text(10)\n1|NULL\n2|a/b=c+100%\n3|NULL"},
		{files: []string{"k=folder/a.csv", "id,K\n1,own\n"}, want: "id integer!|K text(3)!\n1|own"},
		{files: []string{"k=1/a.jsonl", `{"a": 1}` + "\n" + `{"b": 2}`}, want: "a integer|b integer|k integer!\n1|NULL|1\nNULL|2|1"},
		{files: []string{"=x/k=v.csv", "id\n1\n"}, want: "id integer!\n1"},
	} {
		got, err := load(writeFiles(t, c.files...), "**/*.*", c.options)
		expect(t, got, err, c.want)
	}
}
