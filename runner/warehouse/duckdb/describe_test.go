package duckdb

import (
	"reflect"
	"testing"
)

func TestPreparingGivesTheColumnsThatDescribeDoes(t *testing.T) {
	ctx, s := t.Context(), connectIn(t, t.TempDir())
	if _, err := s.Exec(ctx, "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE code AS VARCHAR"); err != nil {
		t.Fatal(err)
	}
	names, err := s.Texts(ctx, "SELECT DISTINCT type_name FROM duckdb_types() WHERE type_category IS DISTINCT FROM 'COMPOSITE'")
	if err != nil {
		t.Fatal(err)
	}
	queries := []string{"SELECT NULL, 'a', 1 AS a, 2 AS a, 1.50, [1], {'a': 1}", "SELECT NULL, 'a' COLLATE nocase, 1 AS a, 2 AS a, 1.50, sum(1)", "SELECT ?", "SELECT 1; SELECT 2"}
	for _, name := range names {
		queries = append(queries, "SELECT CAST(NULL AS "+name+") AS a")
	}
	for _, sql := range queries {
		got, gotErr := s.Describe(ctx, sql)
		if setting, err := s.Texts(ctx, "SELECT current_setting('enable_optimizer')"); err != nil || setting[0] != "true" {
			t.Fatalf("after %s, the optimizer is %v (%v)", sql, setting, err)
		}
		if err := s.Begin(ctx); err != nil { // where only DESCRIBE is used
			t.Fatal(err)
		}
		want, wantErr := s.Describe(ctx, sql)
		if err := s.Rollback(ctx); err != nil || !reflect.DeepEqual(got, want) || (gotErr == nil) != (wantErr == nil) {
			t.Errorf("%s has %#v (%v), want %#v (%v, %v)", sql, got, gotErr, want, wantErr, err)
		}
	}
}
