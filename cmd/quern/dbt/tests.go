package dbt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/syntax"
)

// maxTestName leaves room for a suffix in the shortest table names of any engine.
const maxTestName = 58

// addTests makes a check of each test that means the same as one. Every other becomes a dataset that counts its failures.
func (im *importer) addTests(tests []*node) {
	// dbt's unique passes NULLs and Quern's does not, so the two agree only beside a not_null.
	tests = slices.DeleteFunc(slices.Clone(tests), func(test *node) bool { return test.Test.Name == "not_null" && !warns(test) && im.addCheck(test) })
	for _, test := range tests {
		if !im.addCheck(test) {
			im.addTestDataset(test)
		}
	}
}

// addCheck reports whether it could add a test to the dataset that it tests.
func (im *importer) addCheck(test *node) bool {
	d, config := im.datasets[test.Attached], test.Config
	columns, _ := columnNames([]string{test.Column})
	isDbts := slices.Contains(test.DependsOn.Macros, "macro.dbt.test_"+test.Test.Name)
	isPlain := config.Where == "" && threshold(test) == anyFailure && cmp.Or(config.FailCalc, "count(*)") == "count(*)"
	// A check sees the rows that a run loads, which are the whole table only in a mirror.
	if !d.enabled() || len(columns) != 1 || !isDbts || !isPlain || d.node.Kind == "snapshot" || d.node.Config.Materialized == "incremental" {
		return false
	}
	added := false
	switch test.Test.Name {
	case "not_null":
		added = addNotNull(d, columns[0], test)
	case "unique":
		added = addUnique(d, columns[0], test)
	case "accepted_values":
		added = addAcceptedValues(d, columns[0], test)
	case "relationships":
		added = im.addReference(d, columns[0], test)
	}
	if added && warns(test) {
		d.Checks[len(d.Checks)-1].Severity = warn
	}
	if added {
		im.Carried["test"]++
	}
	return added
}

// warn is the severity's name in both tools, and anyFailure dbt's usual condition on the number of failures.
const warn, anyFailure = "warn", "!= 0"

func warns(test *node) bool { return strings.EqualFold(test.Config.Severity, warn) }

// threshold returns the condition on the number of failures under which a test has its own severity.
func threshold(test *node) string {
	if warns(test) {
		return cmp.Or(test.Config.WarnIf, anyFailure)
	}
	return cmp.Or(test.Config.ErrorIf, anyFailure)
}

// addNotNull keeps all the columns that must have a value in the dataset's first check.
func addNotNull(d *dataset, column string, test *node) bool {
	if d.Checks == nil || warns(test) {
		d.Checks = append(d.Checks, check{})
	}
	last := &d.Checks[len(d.Checks)-1]
	last.NotNull = append(last.NotNull, column)
	return true
}

// addUnique makes a table's first such column its key, so that a run writes only the rows that differ.
func addUnique(d *dataset, column string, test *node) bool {
	switch {
	case d.Checks == nil || d.Checks[0].Severity == warn || !slices.Contains(d.Checks[0].NotNull, column):
		return false
	case d.Target != nil && d.Target.Option == spec.Delete && !warns(test):
		d.Key, d.Target.Option = []string{column}, spec.AppendUpdateDelete
	default:
		d.Checks = append(d.Checks, check{Unique: []string{column}})
	}
	return true
}

func addAcceptedValues(d *dataset, column string, test *node) bool {
	values, areTexts := argument[[]string](test, "values")
	quotes, saysSo := argument[bool](test, "quote")
	if !areTexts || len(values) == 0 || saysSo && !quotes || strings.ContainsAny(strings.Join(values, ""), `'\{`) {
		return false
	}
	if name, mistake := syntax.Parse(column); mistake != nil || name.Kind != syntax.Name {
		column = `"` + column + `"`
	}
	d.Checks = append(d.Checks, check{Assert: column + " in ('" + strings.Join(values, "', '") + "')"})
	return true
}

func (im *importer) addReference(d *dataset, column string, test *node) bool {
	field, _ := argument[string](test, "field")
	others := slices.DeleteFunc(slices.Clone(test.DependsOn.Nodes), func(id string) bool { return id == test.Attached })
	if len(others) != 1 || !identifier.MatchString(field) {
		return false
	}
	parent := im.datasets[others[0]]
	if !parent.enabled() || parent.Transitory || d.Transitory || parent.node.Kind == "snapshot" || parent.node.Config.Materialized == "incremental" {
		return false
	}
	d.Checks = append(d.Checks, check{References: map[string]string{column: parent.name + "." + field}})
	return true
}

func (im *importer) addTestDataset(test *node) {
	if test.Compiled == nil {
		im.note(test.Name, "The test was not compiled.")
		return
	}
	name := []rune(test.Name)
	d := im.add(test, string(name[:min(len(name), maxTestName)]))
	for _, id := range test.DependsOn.Nodes {
		if tested := im.datasets[id]; tested != nil {
			d.Tags = slices.Concat(d.Tags, tested.Tags) // dbt runs a test with what it tests
		}
	}
	d.Tags = slices.Compact(slices.Sorted(slices.Values(d.Tags)))
	d.query = fmt.Sprintf("select %s as failures\nfrom (\n%s\n) failing_rows", cmp.Or(test.Config.FailCalc, "count(*)"), strings.TrimSpace(d.query))
	d.Transitory = true
	if !warns(test) {
		d.Checks = []check{{Assert: "not (failures " + threshold(test) + ")"}}
	}
	if warns(test) || threshold(test) != anyFailure { // short of its error_if, a test warns
		d.Checks = append(d.Checks, check{Assert: "not (failures " + cmp.Or(test.Config.WarnIf, anyFailure) + ")", Severity: warn})
	}
	unbuilt := func(id string) bool { return im.manifest.Nodes[id] != nil && !im.datasets[id].enabled() }
	switch tested := im.datasets[test.Attached]; {
	case slices.ContainsFunc(test.DependsOn.Nodes, unbuilt):
		im.disable(d, "It tests a table that Quern does not build.")
	case tested != nil && hasName(tested.unfilled, test.Column):
		im.disable(d, "It tests a column that Quern does not fill.")
	}
}
