package web

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	workFile = "spaces/work.yaml"
	work     = `datasets:
  lines:
    from: {table: orders, as: o, where: id > 0, sync: full}  # the shop's
    # no free samples
    where: price > 0  # says finance
    fields:
      - id
      - price   # in euros
      - quantity
      - code
    steps:
      # bulk only
      - filter: quantity > 0  # for now
    # one row for each
    key: [id]  # unique
    # kept for the auditors
    target: {option: append_update}  # never deleted
`
)

func inWork(t *testing.T, test func(*designing)) {
	inDesigner(t, "work/design", map[string]string{workFile: work}, test)
}

// changed returns a text with each old part replaced by the new one that follows it.
func changed(text string, oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(text)
}

func TestApplyChecksTheWholeProject(t *testing.T) {
	inDesigner(t, "sales/design?dataset=order_lines", nil, func(d *designing) {
		const file = "spaces/sales.yaml"
		before := d.read(file)
		refused := func(reason string) {
			d.Helper()
			d.press(".heading button", "Apply")
			d.see("dialog", "Nothing was saved")
			d.see("dialog", reason)
			d.confirm("Close")
			d.hasFile(file, before)
			d.click("Undo")
			d.see(".heading [role=status]", "Saved")
		}
		d.fill("Function of field 3", "round(price * , 2)")
		d.see("[aria-invalid=true]", "round(")
		refused(file + ":20")
		d.choose("Dataset", "people")
		d.see(named("Name of field 4"), "country")
		d.click("Remove field 3")
		refused("p.name")

		d.see(named("Name of field 4"), "country")
		d.click("Remove field 4")
		d.press(".heading button", "Apply")
		d.see("dialog .mistakes", "spaces/reports.yaml")
		d.hasFile(file, before)
		d.confirm("Save anyway")
		d.see(".heading [role=status]", "Saved")
		d.hasFile(file, changed(before, "      - country\n", ""))
	})
}

func TestTheFormKeepsComments(t *testing.T) {
	inWork(t, func(d *designing) {
		d.fill("Keep rows where", kb.Backspace)
		d.until("!" + editorText + ".includes('where: price')")
		d.fill("Keep rows where", "price > 1")
		d.fill("Filter of step 1", kb.Backspace+"quantity > 1")
		d.click("id is part of the key")
		d.click("code is part of the key")
		d.choose("Target option", "")
		d.choose("Target option", "append_new")
		d.fill("Criteria of field 2", "> 5")
		d.fill("Criteria of field 3", "1"+kb.Backspace)
		d.apply()
		want := changed(work, "price > 0", "price > 1", "quantity > 0", "quantity > 1", "[id]", "[code]", "append_update", "append_new", "- price ", `- price: {criteria: "> 5"} `)
		d.hasFile(workFile, want)

		d.fill("Keep rows where", kb.Backspace)
		d.fill("Criteria of field 2", kb.Backspace)
		d.apply()
		d.hasFile(workFile, changed(want, "where: price > 1  #", "#", `: {criteria: "> 5"}`, ""))
	})
}

func TestEditsReachTheFileInOrder(t *testing.T) {
	inWork(t, func(d *designing) {
		d.slowly(func() {
			d.typeAtEnd("# typed")
			d.click("quantity is part of the key")
			d.click("Remove field 4")
			d.click("Move field 3 up")
			d.fill("Criteria of field 2", "> 1")
			d.typeAtEnd(" twice")
			d.fill("Name of field 1", "line")
			d.shortcut("s")
			d.see(".heading [role=status]", "saving")
		})
		d.see(".heading [role=status]", "Saved")
		want := changed(work, "- id\n", "- line: {source: id}\n      - quantity: {criteria: \"> 1\"}\n", "      - quantity\n      - code\n", "", "[id]", "[line, quantity]") + "# typed twice"
		d.hasFile(workFile, want)

		// What cannot be read is neither saved nor replaced by an earlier text.
		d.typeAtEnd("\rx-open: {a: b")
		d.see(".form .notice", "waits for valid YAML")
		d.shortcut("s")
		d.see("dialog", "Nothing was saved")
		d.hasFile(workFile, want)
		d.seeInEditor("x-open: {a: b")
	})
}

func TestAnEditChangesNothingElse(t *testing.T) {
	const text = `datasets:
  lines:
    from: {table: orders, as: o, where: id > 0, sync: full}
    where: |
      price is not null
      and quantity > 0
    fields: [o.id]
  query:
    from:
      sql: |  # by hand
        select 1 as n,
          'rye' as "item.sku"
    fields:
      - item.sku
`
	inDesigner(t, "work/design", map[string]string{workFile: text}, func(d *designing) {
		d.choose("Kind of source", "dataset")
		d.seeInEditor("{dataset: orders, as: o, where: id > 0, sync: full}")
		d.choose("Kind of source", "table")
		d.click("Keep rows where")
		d.shortcut(kb.End)
		d.do(chromedp.KeyEvent("\rand code is not null"))
		d.fill("Criteria of field 1", "2")
		d.see(".preview [role=status]", "1 row")
		d.see(".preview th", "id")

		d.choose("Dataset", "query")
		d.see(named("Name of field 1"), "item.sku")
		d.click("Source")
		d.shortcut(kb.End)
		d.do(chromedp.KeyEvent(", 2 as m"))
		d.fill("Criteria of field 1", "rye")
		d.see(".sql", "2 as m")
		d.see(".preview th", "item.sku")
		d.apply()
		d.hasFile(workFile, changed(text, "quantity > 0\n", "quantity > 0\n      and code is not null\n", "[o.id]", "[{o.id: {criteria: 2}}]",
			`"item.sku"`, `"item.sku", 2 as m`, "- item.sku", "- item.sku: {criteria: rye}"))
	})
}

func TestUndoRedoAndDiscard(t *testing.T) {
	inWork(t, func(d *designing) {
		shows := func(text string) {
			d.Helper()
			d.until(editorText + " === " + asJSON(text))
		}
		d.clickTwice(element(named("Remove field 2"), ""), func() {})
		d.contains(d.eval("document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', repeat: true, cancelable: true}))"), "false")
		removed := changed(work, "      - price   # in euros\n", "")
		shows(removed)
		d.fill("Criteria of field 1", "> 12")
		both := changed(removed, "- id\n", "- id: {criteria: \"> 12\"}\n")
		shows(both)

		d.shortcut("z")
		shows(removed)
		d.until(element(named("Criteria of field 1"), "") + ".value === ''")
		d.click("Undo")
		shows(work)
		d.see(named("Name of field 2"), "price")
		d.click("Redo")
		d.shortcut("y")
		shows(both)

		d.press(".heading button", "Discard")
		d.confirm("Cancel")
		shows(both)
		d.press(".heading button", "Discard")
		d.confirm("Discard changes")
		shows(work)
		d.click("Undo")
		d.visit("#/runs")
		d.see("h1", "Runs")
		d.visit("#/spaces/work/design")
		shows(both)
	})
}

func TestAConflictShowsTheOtherVersion(t *testing.T) {
	inWork(t, func(d *designing) {
		conflict := func(typed, old, new string) {
			d.Helper()
			d.fill("Keep rows where", typed)
			d.edit(workFile, old, new)
			d.press(".heading button", "Apply")
			d.see(".comparison", "")
			d.until(inEditor(".comparison", ".cm-deletedChunk") + ".includes(" + asJSON(new) + ")")
			d.contains(d.read(workFile), new)
		}
		conflict("price > 1", "never deleted", "someone else's")
		d.confirm("Continue")
		d.apply()
		want := changed(work, "price > 0", "price > 1", "never deleted", "someone else's")
		d.hasFile(workFile, want)

		conflict("price > 2", "says finance", "says audit")
		d.until("!" + element("dialog label", "both"))
		d.press("dialog label", "Take the version on disk")
		d.confirm("Continue")
		d.see(named("Keep rows where"), "price > 1")
		d.see(".heading [role=status]", "Saved")

		conflict("price > 3", "price > 1", "price > 9")
		d.press("dialog label", "Keep my version")
		d.confirm("Continue")
		d.apply()
		d.hasFile(workFile, changed(want, "price > 1", "price > 3", "says finance", "says audit"))

		d.edit(workFile, "price > 3", "price > 4")
		d.see(named("Keep rows where"), "price > 4")
	})
}

func TestTheDesignerOutlastsAnOutage(t *testing.T) {
	inWork(t, func(d *designing) {
		d.see(".preview [role=status]", "4 rows")
		d.down.Store(true)
		d.fill("Criteria of field 2", "> 10")
		d.click("Remove field 3")
		d.click("Undo")
		d.see(".notice", "Your edits are kept")
		d.press(".heading button", "Apply")
		d.see("dialog", "not saved yet")
		d.confirm("Close")
		d.see(".heading [role=status]", "Unsaved")

		d.down.Store(false)
		d.see(".preview [role=status]", "2 rows")
		d.losesReplies.Store(true)
		d.apply()
		d.hasFile(workFile, changed(work, "- price ", `- price: {criteria: "> 10"} `))
		d.until("!document.querySelector('dialog, .designer .notice')")
	})
}

func TestEditingTheFilesInASpacesFolder(t *testing.T) {
	const query, more = "spaces/work/marts/spend.sql", "spaces/work/more.yaml"
	files := map[string]string{workFile: work, query: "select c.id\nfrom customers c\nwhere ", more: "datasets:\n  ids:\n    from: spend\n    fields: [id]\n"}
	inDesigner(t, "work/design?dataset=spend", files, func(d *designing) {
		d.see(".problems", query)
		d.typeAtEnd("coun")
		d.complete("country")
		d.typeAtEnd(" = 'Norway' and c.ten")
		d.complete("tenant")
		d.typeAtEnd(" = 'acme'")
		d.see(".preview [role=status]", "1 row")
		d.fill("Key 1", "id")

		d.choose("File", more)
		d.see(named("Source"), "spend")
		d.typeAtEnd("    whe")
		d.complete("where")
		d.typeAtEnd("coales")
		d.complete("coalesce")
		d.typeAtEnd("id, 0) > 0")
		d.see(".sql", "COALESCE")

		d.press(".heading button", "New dataset")
		d.typeInto("[name=dataset]", "fresh")
		d.typeInto("[name=source]", "ids")
		d.eval("document.querySelector('dialog [aria-label=File]').value = '.sql'")
		d.confirm("Create")
		d.see(".preview [role=status]", "1 row")
		d.apply()
		d.hasFile(query, "/*---\nkey: [id]\n---*/\n"+files[query]+"country = 'Norway' and c.tenant = 'acme'")
		d.hasFile(more, files[more]+"    where: coalesce(id, 0) > 0")
		d.hasFile("spaces/work/fresh.sql", "select *\nfrom ids\n")
		d.runWell("work")
	})
}

func TestNestedStepsAndARename(t *testing.T) {
	inWork(t, func(d *designing) {
		d.runWell("work")
		d.choose("Add a step", "if")
		d.addCondition("Add a condition of step 2", "code", "is one of", "4, it's")
		d.choose("Add a step of then of step 2", "set")
		d.fill("Name of set 1 of step 1 of then of step 2", "odd")
		d.fill("Value of set 1 of step 1 of then of step 2", "true")
		d.click("Settings of field 3")
		d.click("Other form of criteria in field 3")
		d.fill("Criteria 1 in field 3", "1")
		d.fill("Criteria 2 in field 3", "2")
		d.press(".pane button", "Rename")
		d.typeInto("[name=dataset]", "items")
		d.confirm("Rename")
		d.apply()
		d.hasFile(workFile, changed(work, "lines:", "items:", "- quantity\n", "- quantity: {criteria: [1, 2]}\n", "# for now\n",
			"# for now\n      - if: code in ('4', 'it''s')\n        then:\n          - set: {odd: true}\n")+"    was: lines\n")
		d.runWell("work")
		d.get("/api/v1/spaces/work/datasets/items").has(`"row_count":4,`, `"name":"odd"`)

		d.press(".pane button", "Remove")
		d.confirm("Remove")
		d.see(".form", "No datasets")
		d.click("Undo")
		d.see(named("Dataset"), "items")
	})
}
