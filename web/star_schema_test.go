package web

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const starSchema = `schedule: weekly fri 05:30
timezone: Europe/Oslo
datasets:
  dim_customer:
    from: customers
    fields:
      - id
      - country
    key: [id]
    target: {option: history, identity: customer_key}
  fact_sales:
    from: {table: orders, as: o}
    join:
      - {inner: dim_customer, as: c, on: c.id = o.customer_id}
    where: c.is_current = true and o.quantity >= 1
    fields:
      - o.id
      - customer_key
      - net: o.price * quantity
    key: [id]
    checks:
      - not_null: [net]
      - references: {customer_key: dim_customer.customer_key}
      - assert: net >= 0
  by_country:
    from: fact_sales
    join:
      - {left: dim_customer, on: dim_customer.customer_key = fact_sales.customer_key}
    fields:
      - country
      - net
    steps:
      - aggregate: {by: [country], fields: {revenue: "sum(net)"}}
      - pivot: {column: country, value: revenue, aggregate: sum}
`

func (t *tab) newDataset(name, source string) {
	t.Helper()
	t.typeInto("[name=dataset]", name)
	t.typeInto("[name=source]", source)
	t.confirm("Create")
	t.see(named("Dataset"), name)
}

func (t *tab) addFields(columns ...string) {
	t.Helper()
	for _, column := range columns {
		t.click("Add " + column)
	}
}

func (t *tab) addCondition(button, column, test, value string) {
	t.Helper()
	t.click(button)
	t.choose("Column", column)
	t.choose("Test", test)
	t.fill("Value", value)
	t.confirm("Add")
}

func (t *tab) addMatch(earlier, joined string) {
	t.Helper()
	t.click("Add a match of join 1")
	t.choose("Column so far", earlier)
	t.choose("Column of the joined source", joined)
	t.confirm("Add")
}

// pick types the start of a word, and takes a suggestion by the keyboard.
func (t *tab) pick(label, typed, suggestion string) {
	t.Helper()
	t.fill(label, typed)
	t.see(".suggestions > :first-child code", suggestion)
	t.do(chromedp.KeyEvent(kb.ArrowDown + kb.Tab))
}

func TestAStarSchemaWithoutYAML(t *testing.T) {
	inDesigner(t, "star/design?new", nil, func(d *designing) {
		d.newDataset("dim_customer", "customers")
		d.addFields("id", "country")
		d.click("id is part of the key")
		d.choose("Target option", "history")
		d.fill("Surrogate key", "customer_key")

		d.press(".heading button", "New dataset")
		d.newDataset("fact_sales", "orders")
		d.press("button", "Add a join")
		d.fill("Alias", "o")
		d.choose("Kind of join 1", "inner")
		d.pick("Source of join 1", "dim", "dim_customer")
		d.fill("Alias of join 1", "c")
		d.addMatch("o.customer_id", "c.id")
		d.addCondition("Add a condition", "c.is_current", "is", "true")
		d.addCondition("Add a condition", "o.quantity", "is at least", "1")
		d.addFields("o.id", "customer_key")
		d.press("button", "Computed field")
		d.fill("Name of field 3", "net")
		d.pick("Function of field 3", "pri", "o.price")
		d.do(chromedp.KeyEvent(" * quantity"))
		d.click("id is part of the key")
		d.choose("Add a check", "not_null")
		d.pick("Never NULL 1 of check 1", "ne", "net")
		d.choose("Add a check", "references")
		d.fill("Name of reference 1 of check 2", "customer_key")
		d.pick("Value of reference 1 of check 2", "dim_customer.cu", "dim_customer.customer_key")
		d.choose("Add a check", "assert")
		d.addCondition("Add a condition of check 3", "net", "is at least", "0")

		d.press(".heading button", "New dataset")
		d.newDataset("by_country", "fact_sales")
		d.press("button", "Add a join")
		d.fill("Source of join 1", "dim_customer")
		d.addMatch("fact_sales.customer_key", "dim_customer.customer_key")
		d.addFields("country", "net")
		d.choose("Add a step", "aggregate")
		d.fill("Group by 1 of step 1", "country")
		d.click("Add a total of step 1")
		d.choose("Column", "net")
		d.fill("Name", "revenue")
		d.confirm("Add")
		d.choose("Add a step", "pivot")
		d.fill("A column for each of step 2", "country")
		d.pick("Filled from of step 2", "rev", "revenue")
		d.choose("Combined by of step 2", "sum")
		d.see(".preview th", "Norway")

		d.press("[role=tab]", "Schedule")
		d.choose("Runs", "weekly")
		d.choose("Weekday", "fri")
		d.fill("Time", "05:30")
		d.pick("Time zone", "oslo", "Europe/Oslo")
		d.apply()
		d.hasFile("spaces/star.yaml", starSchema)

		run := func(status string) {
			d.Helper()
			d.press(".heading button", "Run")
			d.see(".heading .badge", status)
		}
		const totals = "/api/v1/spaces/star/datasets/by_country/rows?text=true"
		run("Succeeded")
		d.get(totals).has(`"France":"45.00"`, `"Norway":"139.00"`, `"Sweden":"42.50"`)
		d.get("/api/v1/spaces/star").has(`"next_run"`)

		d.sql("insert into orders values (5, 1, -20.00, 1, 'refund'), (6, 2, 1.00, 1, '')")
		d.visit("#/spaces/star/design?dataset=fact_sales")
		d.see(named("Dataset"), "fact_sales")
		run("Failed")
		d.see(".cause .notice", "net >= 0")
		d.get(totals).has(`"Sweden":"42.50"`)

		d.visit("#/spaces/star/design?dataset=fact_sales")
		d.addCondition("Add a condition", "o.code", "is not", "refund")
		d.apply()
		run("Succeeded")
		d.get(totals).has(`"Norway":"139.00"`, `"Sweden":"43.50"`)
	})
}
