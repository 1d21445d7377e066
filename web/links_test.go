package web

import "testing"

func TestLinksAreEscapedAndWithheldWithTheirColumns(t *testing.T) {
	const dataset = "/api/v1/spaces/s/datasets/t"
	s := emptySite(t, "")
	s.write("quern.yaml", "readers:\n  acme: {key: '${ACME_KEY}', datasets: [s.t]}\n")
	s.write("t.csv", "id,name,code\n1,a/b c&d#e?,7\n2,,8\n3,..,9\n")
	s.write("spaces/s.yaml", `datasets:
  t:
    from: {file: t.csv}
    key: [id]
    fields: [id, name, code: {secure_as: pii}]
    links: {name: "https://erp.example/{name}?id={id}", id: "https://erp.example/codes/{code}"}
`)
	s.start().runWell("s")
	s.get(dataset).has(`"link":"https://erp.example/codes/{code}"`)
	s.get(dataset + "/rows?limit=2").has(`"links":[{"id":"https://erp.example/codes/7","name":"https://erp.example/a%2Fb%20c%26d%23e%3F?id=1"},{"id":"https://erp.example/codes/8"}]`)
	s.get(dataset+"/rows", as(acmeKey)...).has(`?id=1"},{},{}]`).lacks("codes")
}
