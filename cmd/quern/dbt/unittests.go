package dbt

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// unitTest is one of the manifest's. dbt has already turned CSV fixtures into rows.
type unitTest struct {
	Name, Description string
	Given             []fixture
	Expect            fixture
	Overrides         struct {
		Macros, Vars map[string]json.RawMessage
		EnvVars      map[string]json.RawMessage `json:"env_vars"`
	}
	DependsOn struct{ Nodes []string } `json:"depends_on"`
}

// fixture has a list of rows, or the text of a query.
type fixture struct {
	Input string
	Rows  json.RawMessage
}

// test is a unit test as it is written.
type test struct {
	Description string           `yaml:"description,omitempty"`
	Given       map[string][]row `yaml:"given,omitempty"`
	Expect      []row            `yaml:"expect"`
}

type row map[string]json.RawMessage

// MarshalYAML writes the row on one line. A number keeps its digits, and a list or a mapping becomes its JSON text.
func (r row) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	for _, column := range slices.Sorted(maps.Keys(r)) {
		value := &yaml.Node{Kind: yaml.ScalarNode, Value: string(r[column])}
		if strings.ContainsAny(value.Value[:1], `"[{`) {
			_ = json.Unmarshal(r[column], &value.Value) // only a string is unquoted
			value.Style = yaml.DoubleQuotedStyle
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: column}, value)
	}
	return mapping, nil
}

// addUnitTests gives each model's dataset the unit tests that mean the same over its compiled SQL.
func (im *importer) addUnitTests() {
	for _, id := range slices.Sorted(maps.Keys(im.manifest.UnitTests)) {
		written := im.manifest.UnitTests[id]
		if written == nil || len(written.DependsOn.Nodes) == 0 {
			continue
		}
		d := im.datasets[written.DependsOn.Nodes[0]]
		converted, err := im.unitTest(d, written)
		if err != nil {
			im.note(written.Name, "A unit test is left out if "+err.Error()+".")
			continue
		}
		if d.Tests == nil {
			d.Tests = map[string]test{}
		}
		d.Tests[written.Name] = converted
		im.Carried["unit test"]++
	}
}

var errSQLFixture = errors.New("it has rows in the format sql")

func (im *importer) unitTest(d *dataset, written *unitTest) (converted test, err error) {
	overrides := written.Overrides
	macros := maps.Clone(overrides.Macros)
	// The import has taken such a model's filter out, which leaves the SQL of a full refresh.
	if string(macros["is_incremental"]) == "false" {
		delete(macros, "is_incremental")
	}
	switch {
	case !d.enabled():
		return converted, errors.New("its model does not run in Quern")
	case len(macros)+len(overrides.Vars)+len(overrides.EnvVars) > 0:
		return converted, errors.New("it overrides macros or variables, since the SQL is fixed as it was compiled")
	case d.node.Relation != "" && strings.Contains(d.query, d.node.Relation):
		return converted, errors.New("its model reads its own table")
	case json.Unmarshal(written.Expect.Rows, &converted.Expect) != nil:
		return converted, errSQLFixture
	}
	converted.Description, converted.Given = strings.TrimSpace(written.Description), map[string][]row{}
	for _, given := range written.Given {
		name, rows := im.inputName(d, given.Input), []row{}
		if name == "" {
			continue
		}
		if json.Unmarshal(given.Rows, &rows) != nil {
			return converted, errSQLFixture
		}
		converted.Given[name] = rows
	}
	fillWithNulls(converted.Expect)
	return converted, nil
}

// fillWithNulls gives each row the columns that any has. In dbt, an expected row that leaves one out expects NULL.
func fillWithNulls(rows []row) {
	nulls := row{}
	for _, each := range rows {
		for column := range each {
			nulls[column] = json.RawMessage("null")
		}
	}
	for i, each := range rows {
		rows[i] = maps.Clone(nulls)
		maps.Copy(rows[i], each)
	}
}

var (
	quotedArgument  = regexp.MustCompile(`(\w+\s*=\s*)?['"]([^'"]*)['"]`)
	versionArgument = regexp.MustCompile(`\b(?:v|version)\s*=\s*['"]?([\w.]+)`)
)

// inputName returns the name by which a dataset's query reads a ref or a source. It is empty if the query does not.
func (im *importer) inputName(d *dataset, input string) string {
	var names []string
	for _, match := range quotedArgument.FindAllStringSubmatch(versionArgument.ReplaceAllString(input, ""), -1) {
		names = append(names, match[2])
	}
	version, isSource := versionArgument.FindStringSubmatch(input), strings.HasPrefix(strings.TrimSpace(input), "source")
	for _, id := range d.node.DependsOn.Nodes {
		read := cmp.Or(im.manifest.Nodes[id], im.manifest.Sources[id])
		switch {
		case read == nil || names == nil || read.Name != names[len(names)-1] || isSource != (im.manifest.Sources[id] != nil):
		case isSource && read.SourceName != names[0], version != nil && version[1] != string(read.Version):
		case im.datasets[id].enabled():
			return im.datasets[id].name
		default:
			return read.Schema + "." + cmp.Or(read.Identifier, read.Alias, read.Name)
		}
	}
	return ""
}
