package web

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestRenamingInTheFormKeepsAHistory(t *testing.T) {
	const text = "datasets:\n  towns:\n    from: customers\n    fields:\n      - id\n      - country\n    key: id\n    target: {option: history}\n"
	inDesigner(t, "work/design", map[string]string{workFile: text}, func(d *designing) {
		d.runWell("work")
		d.do(chromedp.Reload())
		d.see(".preview [role=status]", "3 rows")
		// Each name is saved and then changed again before a run, and the key's is left blank for a while.
		for _, names := range [][3]string{{"places", "number", "nation"}, {"homes", "code", "land"}} {
			d.fill("Name of field 1", kb.Backspace)
			d.fill("Name of field 2", names[2])
			d.fill("Name of field 1", names[1])
			d.press(".pane button", "Rename")
			d.typeInto("[name=dataset]", names[0])
			d.confirm("Rename")
			d.apply()
			d.lookAgain()
			d.see(".preview th", names[2])
		}
		d.hasFile(workFile, changed(text, "towns:", "homes:", "- id", "- code: {source: id, was: id}", "- country", "- land: {source: country, was: country}",
			"key: id", "key: [code]")+"    was: towns\n")
		d.runWell("work")
		d.get("/api/v1/spaces/work/datasets/homes").has(`"row_count":3,`)
		d.get("/api/v1/spaces/work/datasets/homes/rows").has(`"land":"Norway"`)
	})
}

func TestTheEditorFollowsTheForm(t *testing.T) {
	s := newSite(t, "")
	s.write(workFile, "datasets:\n  lines:\n    from: orders\n"+strings.Repeat("    # and so on\n", 200)+"    fields: [id]\n")
	b := openTab(s.start()).signIn()
	b.visit("#/spaces/work/design")
	b.addFields("price")
	b.seeInEditor("[id, price]") // It holds only the lines that are in view.
}

func TestTheFormWritesWhatWasMeant(t *testing.T) {
	const text = `datasets:
  lines:
    label: Lines
    from: {table: odd}
    where: n = 1 or n = 2 -- for now
  reader:
    from: lines
    fields: [n]
`
	inDesigner(t, "work/design", map[string]string{workFile: text}, func(d *designing) {
		d.sql(`create table odd as select 1 as n, 5 as "end" union all select 2, 6`, "create schema erp", "create table erp.stores (n integer)")
		d.addCondition("Add a condition", `"end"`, "is", "6")
		d.see(".preview [role=status]", "1 row")

		d.until(`document.querySelector('[aria-label="Other form of label"]').disabled`)
		d.choose("Kind of source", "union")
		d.seeInEditor("{union: [odd]}")
		d.choose("Kind of source", "table")
		d.seeInEditor("{table: odd}")

		// The new join takes the focus, and a match starts with no columns.
		d.press("button", "Add a join")
		d.do(chromedp.KeyEvent("erp."))
		d.press(".suggestions [role=option]", "erp.stores")
		d.click("Add a match of join 1")
		d.see("dialog select:invalid", "Choose")
		d.confirm("Cancel")
		d.click("Remove join 1")

		// A mistake in another dataset leads to its box.
		d.addFields("end")
		d.press(".heading button", "Apply")
		d.press("dialog .link", workFile)
		d.see(named("Dataset"), "reader")
		d.see(".form [aria-invalid=true]", "n")
	})
}
