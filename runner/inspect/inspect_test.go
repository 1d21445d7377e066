package inspect_test

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/inspect"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) { warehousetest.Main(m) }

func TestLookingAtUnbuiltDatasetsLeavesNothing(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		ctx, p := t.Context(), runnertest.New(t, engine)
		p.Write("in.csv", "n\n1\n2\n3\n")
		p.Write("spaces/s.yaml", "datasets:\n  raw: {from: {file: in.csv}}\n  twice: {from: raw, fields: {n: n * 2}}\n")
		shared := p.Shared()
		twice := shared.Project.Dataset("s.twice")

		checked, err := inspect.Check(ctx, shared, nil)
		p.Must(err)
		preview, err := inspect.PreviewRows(ctx, shared, twice, inspect.PreviewRequest{Limit: 2})
		p.Must(err)
		fed, err := inspect.Feeds(ctx, shared, "raw.n")
		p.Must(err)
		if checked.Datasets != 2 || len(preview.Rows) != 2 || !preview.More || !slices.Equal(fed, []string{"s.twice.n"}) {
			t.Errorf("checked %+v, previewed %+v, and raw.n feeds %v", checked, preview, fed)
		}
		if err := inspect.Rows(ctx, shared, twice, inspect.RowsRequest{}, nil); !errors.Is(err, fault.ErrNotBuilt) {
			t.Errorf("the stored rows gave %v", err)
		}

		_, c := p.Connect()
		schema, err := c.Schema(ctx, c.Dialect.Server.Schema)
		p.Must(err)
		if len(schema.Tables) > 0 {
			t.Errorf("the warehouse has %v", schema.Tables)
		}
	})
}

// Enough files are checked for their queries to be described ahead of the compiler.
func TestCheckFindsEveryMistakeAmongManySQLFiles(t *testing.T) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Exec("CREATE TABLE seed (id int, born date)")
		p.Write("spaces/s.yaml", "datasets: {}\n")
		var want []string
		for i := range 40 {
			first, middle, last := fmt.Sprintf("select id as c%d, born from seed", i), "next: c%d + 1", "select next from y%d"
			switch i {
			case 7: // only the engine can tell
				first, want = "select no_such_function(id) as c7 from seed", append(want, "a7.sql")
			case 18: // only the columns of its own first file can tell
				middle, want = "next: c%d9 + 1", append(want, "y18.yaml")
			case 29:
				middle, want = "other: c%d + 1", append(want, "z29.sql")
			}
			p.Write(fmt.Sprintf("spaces/s/a%d.sql", i), first)
			p.Write(fmt.Sprintf("spaces/s/b%d.sql", i), fmt.Sprintf("select * from a%d", i))
			p.Write(fmt.Sprintf("spaces/s/y%d.yaml", i), fmt.Sprintf("datasets: {y%[1]d: {from: b%[1]d, fields: {%s}}}", i, fmt.Sprintf(middle, i)))
			p.Write(fmt.Sprintf("spaces/s/z%d.sql", i), fmt.Sprintf(last, i))
		}
		_, err := inspect.Check(t.Context(), p.Shared(), nil)
		mistakes, _ := errors.AsType[diag.List](err)
		var got []string
		for _, mistake := range mistakes {
			got = append(got, path.Base(mistake.Pos.File.Path))
		}
		if !slices.Equal(got, want) {
			t.Errorf("there are mistakes in %v, want %v: %v", got, want, err)
		}
	})
}
