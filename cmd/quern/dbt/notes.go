package dbt

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// note adds a name to the list of what was not carried over.
func (im *importer) note(name, reason string) {
	at := slices.IndexFunc(im.Notes, func(note Note) bool { return note.Reason == reason })
	if at < 0 {
		at, im.Notes = len(im.Notes), append(im.Notes, Note{Reason: reason})
	}
	im.Notes[at].Names = append(im.Notes[at].Names, name)
}

// disable keeps a dataset that cannot do what dbt did from touching its table.
func (im *importer) disable(d *dataset, reason string) {
	d.Enabled = new(false)
	im.note(d.name, "Written with enabled: false. "+reason)
}

// frozen lists what Jinja can read that may be different at the next run.
var frozen = []struct {
	use    *regexp.Regexp
	reason string
}{
	{regexp.MustCompile(`\b(run_query|load_result|statement)\s*\(|macro\.dbt\.(run_query|statement)\b`),
		"The SQL depended on a query at compile time, and is fixed as it was then. For columns made from values, use the step pivot."},
	{regexp.MustCompile(`\b(get_columns_in_relation|get_columns_in_query|get_relation|load_relation|list_relations\w*)\s*\(`),
		"The SQL depended on which tables or columns existed at compile time, and is fixed as it was then."},
	{regexp.MustCompile(`\b(run_started_at|invocation_id|modules\.datetime)\b`),
		"The SQL depended on the time or id of dbt's run, and is fixed as it was then. Use the engine's own clock."},
	{regexp.MustCompile(`\b(var|env_var)\s*\(`),
		"The SQL depended on variables, and is fixed with the values that they had. Use a token for one that must change."},
}

// noteSettings lists what a model, seed or snapshot does in dbt and its dataset does not.
func (im *importer) noteSettings(d *dataset) {
	config, templates := d.node.Config, im.manifest.templates(d.node)
	for _, each := range frozen {
		if each.use.MatchString(templates) {
			im.note(d.name, each.reason)
		}
	}
	// Packages skip a query under dbt compile and put in a placeholder, with which a run would replace the table's rows.
	// dbt_utils asks only to decide whether a missing table is an error.
	if !im.wasRun && strings.Contains(im.manifest.templates(d.node, "dbt_utils"), "flags.WHICH") {
		im.disable(d, "Its Jinja asks which dbt command is running, so the compiled SQL may not be what a run sends. Import again after `dbt build`.")
	}
	if len(config.PreHooks)+len(config.PostHooks) > 0 || config.SQLHeader != "" {
		im.note(d.name, "Hooks and sql_header are not run.")
	}
	if len(config.Grants) > 0 {
		im.note(d.name, "Grants are not made. A table that exists keeps those that it has.")
	}
	if config.Contract.Enforced {
		im.note(d.name, "A contract is not enforced. A table that exists keeps its constraints.")
	}
}

// noteTheRest lists the resources that give no dataset.
func (im *importer) noteTheRest() {
	m := im.manifest
	for _, hook := range im.nodes("operation") {
		im.note(hook.Name, "on-run-start and on-run-end hooks are not run.")
	}
	for _, analysis := range im.nodes("analysis") {
		im.note(analysis.Name, "An analysis builds nothing, and is left out.")
	}
	for _, resources := range []map[string]*struct{}{m.Functions, m.Exposures, m.SemanticModels, m.Metrics} {
		for _, id := range slices.Sorted(maps.Keys(resources)) {
			kind, _, _ := strings.Cut(id, ".")
			im.note(id[strings.LastIndexByte(id, '.')+1:], "Quern has nothing like dbt's "+strings.ReplaceAll(kind, "_", " ")+"s.")
		}
	}
}

// indexesOf returns the plain columns of the indexes that a model asks for, where its adapter writes them as dbt-postgres does.
func indexesOf(n *node) (all [][]string) {
	var indexes []struct{ Columns []string }
	if json.Unmarshal(n.Config.Indexes, &indexes) != nil {
		return nil
	}
	for _, index := range indexes {
		if columns, plain := columnNames(index.Columns); plain && len(columns) > 0 {
			all = append(all, columns)
		}
	}
	return all
}
