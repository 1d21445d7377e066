package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/dbt"
	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/native"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/runner/atomicfile"
	"github.com/quern-dev/quern/runner/engines"
)

func init() { register(importCommand) }

func importCommand(a *app) *cobra.Command {
	const example = "  quern import dbt ../analytics\n  quern -C warehouse import dbt analytics"
	cmd := &cobra.Command{
		Use:     "import",
		GroupID: groupEdit,
		Short:   "Write a project from a dbt project",
		Example: example,
		Args:    noSubcommand,
		RunE:    showHelp,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "dbt DIR",
		Short: "Write a space from a dbt project that has been compiled",
		Long: `Import reads DIR/target/manifest.json, which "dbt build" or "dbt compile" writes,
and the seeds. It writes a space whose datasets take over the tables that dbt
built, and lists what it could not carry over. It overwrites nothing.`,
		Example: example,
		Args:    arguments(0, "DIR"),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(_ *cobra.Command, args []string) error { return importDbt(a, args[0]) },
	})
	return cmd
}

func importDbt(a *app, dir string) error {
	project, err := dbt.Import(dir, adapterGrammar)
	if err != nil {
		return invalidError{err}
	}
	space := filepath.Join(a.folder(), spec.SpacesDir, project.Space)
	for _, suffix := range []string{"", dbt.FreshnessSuffix} {
		if exists(space+suffix) || exists(space+suffix+".yaml") || exists(space+suffix+".yml") {
			return invalid("there is already a space %s, so nothing was written\n  hint: remove its file and folder, or name a new folder with -C DIR", project.Space+suffix)
		}
	}
	needsAddress := false
	if !exists(filepath.Join(a.folder(), "quern.yaml")) && !exists(filepath.Join(a.folder(), "quern.yml")) {
		address := warehouseOf(project, dir, a.folder())
		needsAddress = address == warehouseVariable
		project.Files["quern.yaml"] = fmt.Appendf(nil, "connections:\n  warehouse: %s\n", strconv.Quote(address))
	}
	if err := addGitignore(project.Files, a.folder()); err != nil {
		return err
	}
	// Until the space's own file is written, its folder is not read. So an import that is cut short leaves nothing that runs.
	own := spec.SpacesDir + "/" + project.Space + ".yaml"
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(project.Files)), func(name string) bool { return name == own })
	for _, name := range append(others, own) {
		if err := atomicfile.Write(filepath.Join(a.folder(), name), project.Files[name]); err != nil {
			return err
		}
	}

	carried := project.Carried
	a.out.Printf("%s %s, %s, %s and %s into %s\n", a.out.Paint(terminal.Green, "Imported"),
		count(carried["model"], "model"), count(carried["seed"], "seed"), count(carried["snapshot"], "snapshot"), count(carried["test"], "test"), space)
	if n := carried["unit test"]; n > 0 {
		a.out.Printf("%s runs its %s\n", a.suggest("test"), count(n, "unit test"))
	}
	if n := carried["source"]; n > 0 {
		a.out.Printf("The space %s checks the freshness of %s\n", project.Space+dbt.FreshnessSuffix, count(n, "source"))
	}
	if needsAddress {
		a.out.Printf("Next: set WAREHOUSE_URL to the URL of the %s database %s, and run %s\n", project.Adapter, project.Database, a.suggest("check"))
	} else {
		a.out.Printf("Next: %s\n", a.suggest("check"))
	}
	if len(project.Notes) > 0 {
		a.out.Printf("\n%s\n", a.out.Paint(terminal.Yellow, "Not carried over:"))
	}
	for _, note := range project.Notes {
		a.out.Printf("- %s\n    %s\n", note.Reason, strings.Join(note.Names, ", "))
	}
	return nil
}

// adapterGrammar returns the grammar of the engine that a dbt adapter is named after, or else the standard one.
func adapterGrammar(adapter string) sqlsyntax.Grammar {
	for _, engine := range engines.All {
		for _, server := range engine.Baselines {
			if server.Product == adapter {
				return native.GrammarOf(engine.Dialect(server))
			}
		}
	}
	return sqlsyntax.Grammar{}
}

const warehouseVariable = "${WAREHOUSE_URL}"

// warehouseOf returns the address of a DuckDB file in the dbt project. Any other is in dbt's profile, which holds secrets and is not read.
func warehouseOf(project *dbt.Project, dbtDir, dir string) string {
	file, _ := filepath.Abs(filepath.Join(dbtDir, project.Database+".duckdb"))
	base, _ := filepath.Abs(dir)
	if relative, err := filepath.Rel(base, file); err == nil && project.Adapter == "duckdb" && exists(file) {
		return "duckdb:" + filepath.ToSlash(relative)
	}
	return warehouseVariable
}
