package dbt

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/quern-dev/quern/compiler/spec"
)

// dataset is what a node becomes. Its exported fields are the keys that are written.
type dataset struct {
	Description string          `yaml:"description,omitempty"`
	Enabled     *bool           `yaml:"enabled,omitempty"`
	Tags        []string        `yaml:"tags,omitempty,flow"`
	From        *file           `yaml:"from,omitempty"`
	Steps       []step          `yaml:"steps,omitempty"`
	Transitory  bool            `yaml:"transitory,omitempty"`
	Key         []string        `yaml:"key,omitempty,flow"`
	Target      *target         `yaml:"target,omitempty"`
	Checks      []check         `yaml:"checks,omitempty"`
	Tests       map[string]test `yaml:"tests,omitempty"`

	node *node
	name string
	// query is the SQL, with tables named as dbt names them. A seed has none.
	query string
	// unfilled names the columns of dbt's table that new rows have no value in.
	unfilled []string
}

func (d *dataset) enabled() bool { return d != nil && d.Enabled == nil }

type file struct {
	File      string            `yaml:"file"`
	Delimiter string            `yaml:"delimiter"`
	Decimal   string            `yaml:"decimal"`
	Skip      int               `yaml:"skip"`
	Types     map[string]string `yaml:"types"`
}

type step struct {
	Settings map[string]columnSettings `yaml:"settings"`
}

type columnSettings struct {
	Description string `yaml:"description"`
}

type target struct {
	Table        string      `yaml:"table"`
	Option       spec.Option `yaml:"option"`
	SkipStored   bool        `yaml:"skip_stored,omitempty"`
	Indexes      [][]string  `yaml:"indexes,omitempty,flow"`
	Effective    string      `yaml:"effective,omitempty"`
	Track        []string    `yaml:"track,omitempty,flow"`
	ValidFrom    string      `yaml:"valid_from,omitempty"`
	ValidTo      string      `yaml:"valid_to,omitempty"`
	IsCurrent    *bool       `yaml:"is_current,omitempty"`
	Backdate     *bool       `yaml:"backdate,omitempty"`
	CloseMissing *bool       `yaml:"close_missing,omitempty"`
}

type check struct {
	NotNull    []string          `yaml:"not_null,omitempty,flow"`
	Unique     []string          `yaml:"unique,omitempty,flow"`
	Assert     string            `yaml:"assert,omitempty"`
	References map[string]string `yaml:"references,omitempty,flow"`
	Fresh      *fresh            `yaml:"fresh,omitempty,flow"`
	Severity   string            `yaml:"severity,omitempty"`
}

// commentMarks hides, in double quotes, what would open or close the SQL comment around a header.
var commentMarks = strings.NewReplacer("*/", `*\x2F`, "/*", `\x2F*`)

// toYAML returns a value as YAML that may stand inside a SQL comment.
func toYAML[T any](value T) ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(value); err != nil {
		return nil, err
	}
	for todo := []*yaml.Node{&root}; len(todo) > 0; todo = append(todo[1:], todo[0].Content...) {
		if commentMarks.Replace(todo[0].Value) != todo[0].Value {
			todo[0].Style = yaml.DoubleQuotedStyle
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	// The second pass is for marks that overlap, as in /*/.
	return []byte(commentMarks.Replace(commentMarks.Replace(out.String()))), err
}

// sqlFile returns the file of a dataset with a query.
func sqlFile(d *dataset, query string) ([]byte, error) {
	header, err := toYAML(d)
	return []byte(spec.HeaderStart + "\n" + string(header) + spec.HeaderEnd + "\n" + query + "\n"), err
}
