package spec

import (
	"fmt"
	"testing"
)

func TestAPeerIsReachedByOurLoginIfItIsInTheSamePlace(t *testing.T) {
	for _, c := range []struct{ dev, prod, want string }{
		{"postgres://me:${SET}@db/w?sslmode=disable", "postgres://quern:${UNSET}@db/w", "warehouse"},
		{"snowflake://me@acme/w/s?role=dev", "snowflake://quern@acme/w/s?role=prod&token=${UNSET}", "warehouse"},
		{"postgres://me:p/s?@db/w", "postgres://${SET}/w", "warehouse"},
		{"postgres://me@db/dev", "postgres://me@db/w", "warehouse@prod"},
		{"sqlserver://me@db?database=dev", "sqlserver://me@db?database=w", "warehouse@prod"},
		{"duckdb:dev.duckdb", "duckdb:w.duckdb", "warehouse@prod"},
		{"duckdb:dev.duckdb", "${UNSET}", ""},
	} {
		settings := fmt.Sprintf("environments: {prod: {connections: {warehouse: %q}}, dev: {connections: {warehouse: %q}, defer: prod}}", c.prod, c.dev)
		project, mistakes := Load(t.TempDir(), Options{
			Environment: "dev", Overlay: map[string][]byte{"quern.yaml": []byte(settings)}, LookupEnv: func(name string) (string, bool) { return map[string]string{"SET": "db"}[name], name == "SET" },
		})
		if len(mistakes) > 0 {
			t.Fatal(mistakes)
		}
		if got, err := project.ConnectionIn(project.Deferred[0], DefaultConnection); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s beside %s: got %q, %v", c.dev, c.prod, got, err)
		}
	}
}
