package web

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestDesignRunAndCopySQL(t *testing.T) {
	b := openTab(newSite(t, "").start())
	before := b.read("spaces/sales.yaml")
	b.do(chromedp.Navigate(b.url))
	b.typeInto("[name=key]", acmeKey+"\r")
	b.see(".notice", "reader")
	b.typeInto("[name=key]", adminKey+"\r")
	b.press("a.name", "sales")
	b.see(".graph .node", "order_lines")
	b.press("a", "New dataset")
	b.typeInto("[name=dataset]", "dear")
	b.typeInto("[name=source]", "ord")
	b.press(".suggestions > *", "orders")
	b.confirm("Create")

	b.press(named("Add id"), "")
	b.see(named("Name of field 1"), "id")
	b.press(named("Add price"), "")
	b.typeInto(named("Criteria of field 2"), "> 5")
	b.typeInto(named("Function of field 2"), "rond(#, ")
	b.see(".problems", "mistake")
	b.typeInto(named("Function of field 2"), "# * 2")
	b.see(".preview td", "240.00")
	b.see(".sql", "price > 5")
	b.press(named("id is part of the key"), "")
	b.see(named("Key 1"), "id")
	b.choose("Target option", "append_update")
	b.choose("Add a step", "filter")
	b.typeInto(named("Filter of step 1"), "price < 100")
	b.see(".preview [role=status]", "2 rows")
	b.choose("Add a step", "drop")
	b.typeInto(named("Drop 1 of step 2"), "price")
	b.press(named("Move step 2 up"), "")
	b.see(".step strong", "1. Drop")
	b.press(named("Switch of step 1"), "")
	b.seeInEditor("enabled: false")

	b.press("button", "Sample rows")
	b.typeInto("dialog textarea", "id,price\r70,6\r71,60")
	b.press("button", "Use these rows")
	b.press(named("Test step 2"), "")
	b.see(".preview [role=status]", "1 row from the sample")

	b.press("button", "Apply")
	b.see(".toast", "Saved")
	want := before + `  dear:
    from: orders
    fields:
      - id
      - price: {criteria: "> 5", function: "# * 2"}
    steps:
      - drop: [price]
        enabled: false
      - filter: price < 100
    key: [id]
    target: {option: append_update}
`
	if got := b.read("spaces/sales.yaml"); got != want {
		t.Fatalf("the file is\n%s\nwant\n%s", got, want)
	}

	b.press(".heading button", "Run")
	b.see(".heading .badge", "Succeeded")
	b.press("summary", "dear")
	b.press("a", "Open the dataset")
	b.press("[role=tab]", "Result rows")
	b.see(".grid td", "19.00")
	b.press("[role=tab]", "Source rows")
	b.see(".grid td", "n/a")
	b.press("[role=tab]", "SQL")
	b.allowClipboard()
	const sql = "/api/v1/spaces/sales/datasets/dear/sql"
	b.press("button", "Copy")
	b.see(".toast", "Copied")
	if got, want := b.clipboard(), b.get(sql).body; got != want {
		t.Errorf("copied %q, want %q", got, want)
	}
	b.choose("Dialect", "mysql")
	b.choose("Statements", "true")
	b.see(".sql code", b.get(sql+"?dialect=mysql&script=true").body)
}

func TestFindTheFailingStatementAndCancel(t *testing.T) {
	s := newSite(t, "")
	s.write("spaces/codes.yaml", "datasets:\n  numbers:\n    from: orders\n    fields: [id, {number: {source: code, native: 'cast(# as integer)'}}]\n")
	s.write("spaces/slow.yaml", slowSpace)
	b := openTab(s.start()).signIn()
	b.press(named("Run codes"), "")
	b.see(".heading .badge", "Failed")
	b.see(".statement.is-failed .notice", "n/a")
	b.see(".statement.is-failed .sql", "cast(")

	b.visit("#/spaces/slow")
	b.see("h1", "slow")
	b.press(".heading button", "Run")
	b.see(".lane .badge.is-running", "Running")
	b.press("button", "Cancel run")
	b.see(".heading .badge", "Cancelled")

	b.visit("#/runs")
	b.choose("Status", "failed")
	b.until(`document.querySelectorAll('tbody tr').length === 1`)
	b.see("tbody tr", "codes")
}

func TestSearchAndFavourites(t *testing.T) {
	b := openTab(newSite(t, "").start()).signIn()
	b.press(named("Favourite sales"), "")
	b.do(chromedp.Reload())
	b.see("tbody tr:first-child", "sales")
	b.do(chromedp.KeyEvent("/"))
	b.typeInto("[type=search]:focus", "contac")
	b.see("tbody tr:only-child", "reports")
}

func TestMarkupStaysText(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	s := emptySite(t, "")
	s.sql(`create table t as select '` + markup + `' as "` + markup + `"`)
	s.write("spaces/<b>.yaml", strings.ReplaceAll(`description: M
datasets:
  M: {from: t, description: M, label: M}
  bad: {from: M, fields: [{n: 'cast("M" as integer)'}]}
rollback_on_failure: false
`, "M", markup))
	s.start().run(url.PathEscape("<b>"))
	s.write("spaces/broken.yaml", markup+": 1")
	b := openTab(s).signIn()
	space := "#/spaces/" + url.PathEscape("<b>")
	dataset := space + "/datasets/" + url.PathEscape(markup)
	for _, page := range [][]string{
		{"#/", "td small", "#notices"},
		{space, ".node", "td a"},
		{dataset, "h1", "td .name"},
		{dataset + "?tab=Result+rows", ".grid th", ".grid td"},
		{dataset + "?tab=SQL", ".sql"},
		{space + "/design", ".chip", ".preview td"},
		{"#/graph?dataset=" + url.QueryEscape("<b>."+markup) + "&column=" + url.QueryEscape(markup), ".node", "aside .button", "aside li"},
		{"#/runs", "td small"},
		{"#/runs/1", "summary", ".notice"},
		{"#/spaces/" + url.PathEscape(markup), ".empty"},
	} {
		b.visit(page[0])
		for _, selector := range page[1:] {
			b.see(selector, markup)
		}
		if strings.HasSuffix(page[0], "/design") {
			b.seeInEditor(markup)
		}
		if found := b.eval(`document.querySelectorAll('b, img[src=x]').length`); found != "0" {
			t.Errorf("%s has %s elements made from text", page[0], found)
		}
	}
}
