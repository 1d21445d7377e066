package runner_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestImportsPointOneWay holds the layers apart: a folder imports only itself and those listed for it.
func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/quern-dev/quern/"
	below := map[string][]string{
		"cmd":        {"web", "runner", "compiler", "dialects", "catalog"},
		"web":        {"runner", "compiler", "dialects", "catalog"},
		"runner":     {"compiler", "dialects", "catalog", "internal"},
		"compiler":   {"dialects"},
		"dialects":   {},
		"catalog":    {"migrations", "internal"},
		"internal":   {},
		"migrations": {},
	}
	engines := []string{"duckdb", "postgres", "mysql", "sqlserver", "snowflake", "trino"}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		layer, _, _ := strings.Cut(importer, "/")
		if _, known := below[layer]; !known {
			t.Errorf("%s is in no layer", importer)
		}
		isDriver := strings.HasPrefix(importer, "runner/warehouse/") || importer == "runner/engines"
		readsOrWritesParquet := importer == "runner/files" || importer == "runner/export" // through DuckDB, whatever the warehouse
		isShared := layer == "compiler" || layer == "runner" && !isDriver && !readsOrWritesParquet || importer == "dialects"
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			top, _, _ := strings.Cut(imported, "/")
			isEngine := slices.Contains(engines, imported[strings.LastIndexByte(imported, '/')+1:])
			switch {
			case ours && top != layer && !slices.Contains(below[layer], top):
				t.Errorf("%s imports %s, which is not below it", importer, imported)
			case ours && isEngine && isShared:
				t.Errorf("%s is shared logic, and imports the engine %s", importer, imported)
			case (layer == "compiler" || layer == "dialects") && (path == "database/sql" || path == "net" || path == "net/http"):
				t.Errorf("%s imports %s, but must open no connection", importer, path)
			}
		}
	}
}
