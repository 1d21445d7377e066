package dbt

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
)

// age is how old a source's newest row may be. Its count is nil for no limit.
type age struct {
	Count  *int
	Period string
}

// String spells it as a duration, whose units are the first letters of dbt's minute, hour and day.
func (a age) String() string { return fmt.Sprintf("%d%.1s", *a.Count, a.Period) }

type fresh struct {
	Column string `yaml:"column"`
	Within string `yaml:"within"`
}

// freshnessDataset reads a source's newest time, for its checks.
type freshnessDataset struct {
	From struct {
		SQL string `yaml:"sql"`
	} `yaml:"from"`
	Tags       []string `yaml:"tags,omitempty,flow"`
	Transitory bool     `yaml:"transitory"`
	Checks     []check  `yaml:"checks"`
}

var thisRelation = regexp.MustCompile(`\{\{\s*this\s*\}\}`)

// writeFreshness gives the sources' checks a space of their own, since in dbt a stale source does not stop the models.
func (im *importer) writeFreshness(names *renamer) (err error) {
	datasets := map[string]freshnessDataset{}
	for _, id := range slices.Sorted(maps.Keys(im.manifest.Sources)) {
		source := im.manifest.Sources[id]
		d := freshnessDataset{Tags: source.Tags, Transitory: true}
		for i, limit := range []age{source.Freshness.WarnAfter, source.Freshness.ErrorAfter} {
			if limit.Count != nil {
				d.Checks = append(d.Checks, check{Fresh: &fresh{"loaded_at", limit.String()}, Severity: []string{warn, ""}[i]})
			}
		}
		title, query := cmp.Or(source.SourceName, source.Schema)+"."+source.Name, newestQuery(source)
		switch {
		case d.Checks == nil:
		case query == "":
			im.note(title, "A source's freshness is checked only by a loaded_at_field, or a loaded_at_query with no Jinja but {{ this }}.")
		default:
			name := plainName("fresh_" + title)
			for _, taken := datasets[name]; taken || im.taken[strings.ToLower(name)]; _, taken = datasets[name] {
				name += "_"
			}
			d.From.SQL = names.rename(&dataset{query: query})
			datasets[name] = d
		}
	}
	if len(datasets) == 0 {
		return nil
	}
	im.Carried["source"] = len(datasets)
	im.Files[path.Join(spec.SpacesDir, im.Space+FreshnessSuffix+".yaml")], err = toYAML(struct {
		Description string                      `yaml:"description"`
		Schema      string                      `yaml:"schema,omitempty"`
		Rollback    bool                        `yaml:"rollback_on_failure"`
		Datasets    map[string]freshnessDataset `yaml:"datasets"`
	}{"The freshness of the sources, imported from dbt", im.schema, false, datasets})
	return err
}

// FreshnessSuffix ends the name of the space that checks the sources.
const FreshnessSuffix = "_freshness"

// newestQuery returns the query for a source's loaded_at, or empty text if there can be none.
func newestQuery(source *node) (query string) {
	switch {
	case source.LoadedAtQuery != "":
		query = "select (" + strings.TrimSpace(thisRelation.ReplaceAllLiteralString(source.LoadedAtQuery, source.Relation)) + "\n) as loaded_at"
	case source.LoadedAtField != "" && source.Freshness.Filter != "":
		query = fmt.Sprintf("select max(%s) as loaded_at from %s where %s", source.LoadedAtField, source.Relation, source.Freshness.Filter)
	case source.LoadedAtField != "":
		query = fmt.Sprintf("select max(%s) as loaded_at from %s", source.LoadedAtField, source.Relation)
	}
	if strings.Contains(query, "{{") || strings.Contains(query, "{%") {
		return ""
	}
	return query
}
