// Package dbt turns a compiled dbt project into the files of a Quern project.
//
// All models go into one space, so that they commit together and no schema's models can make a cycle of spaces.
// Every target spells out its table and option, and so takes over the table that dbt built.
package dbt

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
)

// Project is the outcome of an import.
type Project struct {
	Space string
	// Files are by their paths in the project. They do not include quern.yaml.
	Files map[string][]byte
	// Adapter and Database say which warehouse dbt compiled for.
	Adapter, Database string
	// Carried counts the models, seeds, snapshots, tests, unit tests and sources that will be run or checked, by their kind.
	Carried map[string]int
	Notes   []Note
}

// Note is something that was not carried over, and why, with the names of all that it concerns.
type Note struct {
	Reason string
	Names  []string
}

// importer is one import on its way.
type importer struct {
	Project
	dir      string
	manifest *manifest
	grammar  sqlsyntax.Grammar
	// wasRun is true if the manifest is from dbt build or dbt run.
	wasRun bool
	// schema is the space's own.
	schema string
	// datasets are by their nodes' ids, and taken holds their names in lower case.
	datasets map[string]*dataset
	taken    map[string]bool
}

// Import reads the dbt project in dir. It writes nothing.
func Import(dir string, grammarOf func(adapter string) sqlsyntax.Grammar) (*Project, error) {
	m, err := readManifest(filepath.Join(dir, "target", "manifest.json"))
	if err != nil {
		return nil, err
	}
	im := &importer{
		Project: Project{Files: map[string][]byte{}, Adapter: m.Metadata.AdapterType, Carried: map[string]int{}},
		dir:     dir, manifest: m, grammar: grammarOf(m.Metadata.AdapterType), datasets: map[string]*dataset{}, taken: map[string]bool{},
		wasRun: m.wasRun(filepath.Join(dir, "target", "run_results.json")),
	}
	built, tests := im.nodes("model", "seed", "snapshot"), im.nodes("test")
	if len(built) == 0 {
		return nil, fmt.Errorf("the dbt project in %s has no models, seeds or snapshots", dir)
	}
	if at := slices.IndexFunc(built, func(n *node) bool { return n.Kind != "seed" && n.Language != "python" && n.Compiled == nil }); at >= 0 {
		return nil, fmt.Errorf("the manifest has no compiled SQL for %s\n  hint: run `dbt build` or `dbt compile`, without --select, and no other dbt command after it", built[at].Name)
	}
	im.Database = commonest(built, func(n *node) string { return n.Database })
	im.schema = commonest(built, func(n *node) string { return n.Schema })
	im.Space = im.spaceName(built[0].Package)
	for _, n := range built {
		if err := im.addBuilt(n); err != nil {
			return nil, err
		}
	}
	im.keepEphemeralsForViews()
	im.addTests(tests)
	im.addUnitTests()
	im.describeColumns(built, tests)
	im.noteTheRest()
	return &im.Project, im.writeFiles()
}

// nodes lists the enabled ones of some kinds: the project's own and then its packages', each by id.
func (im *importer) nodes(kinds ...string) []*node {
	all := slices.SortedFunc(maps.Values(im.manifest.Nodes), func(a, b *node) int {
		return cmp.Or(cmp.Compare(im.packageFolder(a), im.packageFolder(b)), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(all, func(n *node) bool {
		return !slices.Contains(kinds, n.Kind) || n.Config.Enabled != nil && !*n.Config.Enabled
	})
}

// packageFolder is empty for one of the project's own nodes.
func (im *importer) packageFolder(n *node) string {
	if n.Package == cmp.Or(im.manifest.Metadata.ProjectName, n.Package) {
		return ""
	}
	return n.Package
}

func commonest(nodes []*node, property func(*node) string) (best string) {
	counts := map[string]int{}
	for _, n := range nodes {
		value := property(n)
		counts[value]++
		if counts[value] > counts[best] {
			best = value
		}
	}
	return best
}

// spaceName is the project's, unless a source has a schema of that name: its tables could then be taken for datasets.
func (im *importer) spaceName(fallback string) string {
	name := plainName(cmp.Or(im.manifest.Metadata.ProjectName, fallback))
	for _, source := range im.manifest.Sources {
		if strings.EqualFold(source.Schema, name) {
			return name + "_models"
		}
	}
	return name
}

var unfitForName = regexp.MustCompile(`[^\pL\pN_]|^$`)

func plainName(name string) string { return unfitForName.ReplaceAllString(name, "_") }

// add starts a node's dataset, under a name that no other has.
func (im *importer) add(n *node, wanted string) *dataset {
	d := &dataset{node: n, name: plainName(wanted), Description: strings.TrimSpace(n.Description), Tags: n.Tags}
	for i := 2; im.taken[strings.ToLower(d.name)]; i++ {
		d.name = fmt.Sprint(plainName(wanted), "_", i)
	}
	if n.Compiled != nil {
		d.query = withoutEphemeralCTEs(n)
	}
	im.taken[strings.ToLower(d.name)], im.datasets[n.ID] = true, d
	return d
}

func (im *importer) addBuilt(n *node) error {
	if n.Language == "python" {
		im.note(n.Name, "A Python model cannot run in Quern. Its table is left as it is, and models that read it still do.")
		return nil
	}
	name := n.Name
	if n.Version != "" {
		name += "_v" + string(n.Version)
	}
	d := im.add(n, name)
	d.Target = &target{Table: quoted(n.Alias), Option: spec.Delete, Indexes: indexesOf(n)}
	if n.Schema != im.schema {
		d.Target.Table = quoted(n.Schema) + "." + d.Target.Table
	}
	switch n.Config.Materialized {
	case "table":
	case "view":
		d.Target.Option, d.Target.Indexes = spec.View, nil
	case "ephemeral":
		d.Target, d.Transitory = nil, true
	case "incremental":
		im.incremental(d)
	case "snapshot":
		im.snapshot(d)
	case "seed":
		if err := im.seed(d); err != nil {
			return fmt.Errorf("cannot read the seed %s: %w", n.Name, err)
		}
	default:
		im.disable(d, "Quern has no materialisation "+n.Config.Materialized+". To load a table in its place, drop what dbt made and enable the dataset.")
	}
	if n.Database != im.Database && !d.Transitory {
		im.disable(d, "Its table is in the database "+n.Database+". Move its file to a space with a connection to that database, and enable it.")
	}
	im.noteSettings(d)
	return nil
}

// keepEphemeralsForViews makes a view of each ephemeral model that a view reads, since a transitory table would not last.
func (im *importer) keepEphemeralsForViews() {
	var keep func(*dataset)
	keep = func(view *dataset) {
		for _, id := range view.node.DependsOn.Nodes {
			if read := im.datasets[id]; read != nil && read.Transitory {
				read.Transitory, read.Target = false, &target{Table: read.name, Option: spec.View}
				keep(read)
			}
		}
	}
	for _, d := range im.datasets {
		if d.Target != nil && d.Target.Option == spec.View {
			keep(d)
		}
	}
}

func (im *importer) writeFiles() (err error) {
	type spaceFile struct {
		Description string              `yaml:"description,omitempty"`
		Schema      string              `yaml:"schema,omitempty"`
		Datasets    map[string]*dataset `yaml:"datasets,omitempty"`
	}
	names, seeds := newRenamer(im), map[string]*dataset{}
	for _, d := range im.datasets {
		if d.enabled() {
			im.Carried[d.node.Kind]++
		}
		if d.From != nil {
			seeds[d.name] = d
			continue
		}
		im.Files[im.pathOf(d, ".sql")], err = sqlFile(d, im.tidy(names.rename(d)))
		if err != nil {
			return err
		}
	}
	if err := im.writeFreshness(names); err != nil {
		return err
	}
	if len(seeds) > 0 {
		im.Files[path.Join(spec.SpacesDir, im.Space, "seeds.yaml")], err = toYAML(spaceFile{Datasets: seeds})
		if err != nil {
			return err
		}
	}
	im.Files[path.Join(spec.SpacesDir, im.Space+".yaml")], err = toYAML(spaceFile{Description: "Imported from dbt", Schema: im.schema})
	return err
}

// pathOf keeps a model's folders, and puts each other kind in a folder of its own.
func (im *importer) pathOf(d *dataset, extension string) string {
	folders := []string{im.packageFolder(d.node), d.node.Kind + "s"}
	if d.node.Kind == "model" {
		folders = append(folders[:1], strings.Split(path.Dir(strings.ReplaceAll(d.node.Path, `\`, "/")), "/")...)
	}
	parts := []string{spec.SpacesDir, im.Space}
	for _, folder := range folders {
		if folder != "" && folder != "." {
			parts = append(parts, plainName(folder))
		}
	}
	return path.Join(append(parts, d.name+extension)...)
}
