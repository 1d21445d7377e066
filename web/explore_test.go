package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
)

func TestTheGraphAndRunningFromIt(t *testing.T) {
	inBrowser(t, nil, func(b *proxied) {
		b.press("nav a", "Graph")
		b.see("[role=status]", "5 of 5 datasets")
		b.press(".node", "people")
		b.see("[role=status]", "3 of 5 datasets")
		b.press("aside button", "email")
		b.see(named("Comes from"), "customers.email")
		b.see(".node small", "shouted")
		b.seeNo(".node", "order_lines")
		b.press(named("Feeds")+" button", "reports.contacts.shouted")
		b.see(named("Comes from"), "sales.people.email")

		b.press("button", "More ways to run")
		b.see("dialog", "1 dataset: reports.contacts")
		b.press("[name=upstream]", "")
		b.see("dialog", "2 datasets")
		b.press("button", "Dry run")
		b.see("dialog tr", "sales.peopleReplaced300")
		b.get("/api/v1/runs").has(`"runs":[]`)
		b.expect(409, "GET /api/v1/spaces/sales/datasets/people/rows", "")
		b.press("dialog .primary", "Run")
		b.see("h1", "Runs")
		b.await(runPath(2), `"space":"reports","status":"succeeded"`)
		b.get(runPath(1)).has(`"people"`).lacks(`"order_lines"`)

		const start, downstream = "POST /api/v1/spaces/sales/runs?wait=true", `{"datasets": ["people"], "downstream": true}`
		b.expect(200, start, downstream, "Idempotency-Key", "k").has(`"id":4,"space":"reports"`)
		b.expect(200, start, downstream, "Idempotency-Key", "k").has(`"id":3,`, `"order_lines"`)
		b.expect(200, "POST /api/v1/spaces/codes/dry-runs", "").has(`"status":"failed"`, "n/a")
	})
}

func TestAGraphOfAThousandDatasets(t *testing.T) {
	s := emptySite(t, "")
	s.sql("create table t as select 1 as n")
	for space := range 20 {
		text := "datasets:\n  d0: {from: t}\n"
		for i := 1; i < 50; i++ {
			text += fmt.Sprintf("  d%d: {from: d%d}\n", i, (i-1)/2)
		}
		s.write(fmt.Sprintf("spaces/s%d.yaml", space), strings.Replace(text, "datasets", fmt.Sprintf("schema: s%d\ndatasets", space), 1))
	}
	b := openTab(s.start()).signIn()
	b.visit("#/graph")
	b.see("[role=status]", "20 spaces of 1,000 datasets")
	b.press(".node", "s750 datasets")
	b.see("[role=status]", "50 of 1,000 datasets")
	b.choose("Space", "*")
	b.until("document.querySelectorAll('a.node').length === 1000")
	b.press("button", "Fit")
	b.typeInto("[type=search]", "s7.d11\r")
	b.see("[role=status]", "9 of 1,000 datasets")
	b.choose("Reach", "1")
	b.see("[role=status]", "4 of 1,000 datasets")
	b.press("aside .button[aria-pressed]", "n")
	b.see(named("Feeds"), "s7.d49.n")
}

func TestChangedRowsWarningsChartsAndUndo(t *testing.T) {
	inBrowser(t, map[string]string{"spaces/stock.yaml": stockSpace, "stock.csv": goodStock}, func(b *proxied) {
		b.runWell("stock")
		b.write("stock.csv", "id,amount\n1,5\n2,700\n")
		b.runWell("stock")
		b.visit("#/runs/2")
		b.see(".notice", "warnings in doubled")
		b.see(".lane .notice", "twice=1400")
		b.press("button", "Changed rows")
		b.see("dialog .side-before", "before214")
		b.see("dialog .side-after", "after21400")
		b.confirm("Close")
		b.press(".heading button", "Undo")
		b.see("dialog tr", "doubled11")
		b.confirm("Undo")
		b.see(".facts", "Started byUndo")

		b.visit("#/spaces/stock/datasets/raw?tab=Result+rows")
		b.see(".grid tbody", "1527")
		b.see(`.grid a[href="https://erp.example/items/2"][rel~=noopener]`, "2")
		b.press("[role=tab]", "History")
		b.until(`document.querySelectorAll('[aria-label=Duration] .bars a').length === 2`)
		b.press(`[aria-label="Rows changed"] a[aria-label$="0 inserted, 1 updated, 0 deleted"]`, "")
		b.see("h1", "Run 2")

		b.runWell("sales")
		b.visit("#/runs/4")
		b.see("h1", "Run 4")
		b.press(".heading button", "Undo")
		b.see("dialog", "undo: 7d")
	})
}

func TestTheDiffPage(t *testing.T) {
	inBrowser(t, nil, func(b *proxied) {
		b.press("nav a", "Diff")
		b.see(".empty", "No other environment")
		b.stop()
		b.write("quern.yaml", "environments: {prod: {}, dev: {schema_prefix: dev_, defer: prod}, twin: {schema_prefix: dev_}}")
		b.config.Options.Environment = "prod"
		b.commandLine(func(r *runner.Runner) {
			_, err := r.Run(b.Context(), runner.Request{Names: []string{"sales"}})
			b.must(err)
		})
		b.sql("update customers set name = '<b>Bo</b>' where id = 2", "delete from orders where id = 4")
		b.config.Options.Environment = "dev"
		b.start().runWell("sales")
		b.signIn().visit("#/diff?select=sales")
		b.see("[role=status]", "Differences from prod in 2 of 2 tables")
		b.see(".difference tr", "nameid = 2Bo<b>Bo</b>")
		b.see(".difference .grid tr", "4Cy45.00")
		b.typeInto(named("Datasets"), "sales.people\r")
		b.see("[role=status]", "1 of 1 table")
		b.choose("Against", "twin")
		b.see("tr", "both environments read this one tableSame–")
		b.typeInto(named("Datasets"), "peple\r")
		b.see(".notice", "people")
	})
}
