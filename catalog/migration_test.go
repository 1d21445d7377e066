package catalog_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/migrations"
)

func TestCatalogOfMigrationOneOpensWhole(t *testing.T) {
	rows, err := os.ReadFile("testdata/migration1.sql")
	if err != nil {
		t.Fatal(err)
	}
	onEachEngine(t, func(t *testing.T, p place) {
		dialect := goose.DialectPostgres
		if strings.HasPrefix(p.url, "sqlite:") {
			dialect = goose.DialectSQLite3
		}
		provider, err := goose.NewProvider(dialect, p.direct(), migrations.Files, goose.WithTableName("quern_catalog_version"))
		p.ok(err)
		_, err = provider.UpTo(t.Context(), 1)
		p.ok(err)
		p.exec(string(rows))

		c := p.open()
		old := p.read(c, 1)
		want(t, "statuses", statuses(old), "succeeded: succeeded")
		want(t, "statement", old.Datasets[0].Statements[0].SQL, "INSERT INTO amounts SELECT 1")
		got := *old.Datasets[0]
		want(t, "dataset", got, catalog.Dataset{
			Name: "amounts", Status: catalog.Succeeded, Inserted: 2, Updated: 3, Deleted: 4, Rejected: 1, Errors: 1, Notes: []string{"a note"},
			Samples: []catalog.RecordError{{Reason: "not an integer", Value: "many"}}, StartedAt: old.StartedAt, FinishedAt: old.FinishedAt, Statements: got.Statements,
		})
		completion, err := c.LastCompleted(t.Context(), "s", "amounts")
		p.ok(err)
		want(t, "completion", completion.RunID, 1)
		outcomes, err := c.Outcomes(t.Context())
		p.ok(err)
		want(t, "outcomes", outcomes, []catalog.Outcome{{Space: "s", Dataset: "amounts", Run: 1, Status: catalog.Succeeded}})

		next := &catalog.Dataset{Name: "amounts", Status: catalog.Succeeded, Refresh: "compared", Reason: "it reads the clock"}
		p.ok(p.start(c, &catalog.Run{Space: "s", Status: catalog.Running, Datasets: []*catalog.Dataset{next}}).Finish(catalog.Succeeded, ""))
		want(t, "the next run", p.read(c, 2).Datasets[0], next)
	})
}
