package main

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner/atomicfile"
)

//go:embed example
var example embed.FS

const spaceSchemaPath = "schemas/space.schema.json"

// ignored is what git should not keep: the history of runs, and the example's warehouse.
var ignored = []string{".quern/", "*.duckdb", "*.duckdb.*"}

func init() { register(initCommand) }

func initCommand(a *app) *cobra.Command {
	var onlySchemas bool
	cmd := &cobra.Command{
		Use:     "init [DIR]",
		GroupID: groupEdit,
		Short:   "Write a small working example",
		Long: `Init writes a project that runs as it is, on the built-in DuckDB: a shop's CSV
files, a space that loads them, and a space that builds a star schema. JSON
Schemas let editors complete and validate the YAML. It overwrites nothing.`,
		Example: `  quern init shop
  quern init --schemas`,
		Args: arguments(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 && filepath.IsAbs(args[0]) {
				a.dir = args[0]
			} else if len(args) > 0 {
				a.dir = filepath.Join(a.dir, args[0])
			}
			if onlySchemas {
				return a.writeSchemas()
			}
			return a.writeExample()
		},
	}
	cmd.Flags().BoolVar(&onlySchemas, "schemas", false, "only write the JSON Schemas, replacing those of an older Quern")
	return cmd
}

func schemaFiles() map[string][]byte {
	return map[string][]byte{"schemas/project.schema.json": spec.ProjectSchema(), spaceSchemaPath: spec.SpaceSchema()}
}

func (a *app) writeSchemas() error {
	if err := a.requireProject(); err != nil {
		return err
	}
	return a.writeFiles(schemaFiles())
}

// writeFiles writes and lists files, by their paths in the project.
func (a *app) writeFiles(files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(a.folder(), name)
		if err := atomicfile.Write(path, files[name]); err != nil {
			return err
		}
		a.out.Printf("%s %s\n", a.out.Paint(terminal.Green, "wrote"), path)
	}
	return nil
}

func (a *app) writeExample() error {
	files := schemaFiles()
	err := fs.WalkDir(example, "example", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, "example/")], err = example.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return err
	}
	const hint = "\n  hint: name a new folder, as in `quern init example`"
	if info, err := os.Stat(a.folder()); err == nil && !info.IsDir() {
		return invalid("%s exists, and is not a folder"+hint, a.dir)
	}
	if isProject(a.folder()) {
		return invalid("%s already holds a project, so nothing was written"+hint, cmp.Or(a.dir, "this folder"))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path := filepath.Join(a.folder(), name); exists(path) {
			return invalid("%s already exists, so nothing was written"+hint, path)
		}
	}
	if err := addGitignore(files, a.folder()); err != nil {
		return err
	}
	if err := a.writeFiles(files); err != nil {
		return err
	}
	a.printNextSteps()
	return nil
}

// addGitignore adds the folder's .gitignore to files, with the lines that it lacks.
func addGitignore(files map[string][]byte, dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, ".gitignore"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := string(content)
	for _, pattern := range ignored {
		if !slices.Contains(strings.Fields(text), pattern) {
			if text != "" && !strings.HasSuffix(text, "\n") {
				text += "\n"
			}
			text += pattern + "\n"
			files[".gitignore"] = []byte(text)
		}
	}
	return nil
}

func (a *app) printNextSteps() {
	a.out.Printf("\nNext:\n")
	if filepath.Clean(a.dir) != "." {
		a.out.Printf("  %s\n", a.out.Paint(terminal.Bold, "cd "+shellWord(a.dir)))
	}
	for _, step := range [][2]string{
		{"quern run", "build every table"},
		{"quern sql shop.order_lines", "read a dataset's SQL"},
		{"quern preview shop.monthly_sales", "see its rows"},
		{"quern serve", "open the console"},
	} {
		a.out.Printf("  %s %s\n", a.out.Paint(terminal.Bold, terminal.Pad(step[0], 34)), a.out.Paint(terminal.Faint, "# "+step[1]))
	}
}
