package web

import (
	"fmt"
	"testing"
)

const keptSpace = "undo: 1d\ndatasets:\n  days: {from: {calendar: {from: 2024-01-01, to: 2024-01-03}}, target: {option: append}}\n"

func TestUndo(t *testing.T) {
	const space = "/api/v1/spaces/kept"
	s := emptySite(t, "")
	s.write("spaces/kept.yaml", keptSpace)
	s.write("spaces/plain.yaml", "datasets: {}\n")
	s.start()
	s.expect(400, "GET /api/v1/spaces/plain/undo", "").has("keeps nothing")
	s.get(space + "/undo").has(`"runs":[]`)
	first, second, third := s.run("kept").ID, s.run("kept").ID, s.run("kept").ID
	s.get(space+"/undo").has(fmt.Sprintf(`"runs":[{"id":%d,`, third), `"removes":3,"restores":0`, fmt.Sprintf(`"earlier":[%d,%d]`, second, first))

	page := parse[changesPage](s.get(space+"/datasets/days/changes?limit=2").has(`"quern_side":"after"`, "2024-01-02").lacks("2024-01-03"))
	s.get(*page.Next).has("2024-01-03", `"next":null`).lacks("2024-01-02")

	s.expect(409, "POST "+space+"/undo", asJSON(undoOptions{From: second, Through: second}))
	s.expect(200, "POST "+space+"/undo", asJSON(undoOptions{From: second, Through: third})).has(`"trigger":"undo"`, `"deleted":6`)
	s.expect(404, "POST "+space+"/undo", asJSON(undoOptions{From: second}))
	s.get(space + "/datasets/days").has(`"row_count":3`)

	s.stop()
	s.sql("delete from days")
	s.start().expect(409, "POST "+space+"/undo", asJSON(undoOptions{From: first})).has("someone else has written")
}
