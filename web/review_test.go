package web

import (
	"context"
	"testing"

	"github.com/quern-dev/quern/runner"
)

func TestReviewingAChange(t *testing.T) {
	s := emptySite(t, "")
	s.write("quern.yaml", "environments: {prod: {}, dev: {schema_prefix: dev_, defer: prod}}")
	s.write("spaces/s.yaml", `datasets:
  paid: {from: orders, key: [id]}
  priced:
    from: paid
    fields: [id, {gross: cents + 0}]
    key: [id]
    checks: [{assert: gross < 251, severity: warn}]
    tests: {copies: {given: {paid: [{cents: 5}]}, expect: [{gross: 5}]}}
  slow: {from: priced, tags: [nightly]}
`)
	s.sql("create table orders as select 1 as id, 250 as cents union all select 2, 100")
	s.config.Options.Environment = "prod"
	s.commandLine(func(r *runner.Runner) {
		_, err := r.Run(context.Background(), runner.Request{})
		s.must(err)
	})
	s.config.Options.Environment = "dev"
	s.start()
	const runs = "POST /api/v1/spaces/s/runs?wait=true"
	s.expect(422, runs, `{"changed": true}`).has("nothing to run")
	s.get("/api/v1/tests").has(`"passed":1,"failed":0`)

	s.edit("spaces/s.yaml", "cents + 0", "cents + 25")
	s.get("/api/v1/tests?select=s.priced,s.paid").has(`"failed":1`, `"expected":{"gross":"5"},"actual":{"gross":"30"}`)
	s.get("/api/v1/tests/junit").has(`<failure message="the rows are not as expected">`)
	s.expect(200, runs, `{"changed": true, "exclude": ["tag:nightly"]}`).has(`"name":"priced"`, `"warnings":["the check assert`).lacks(`"paid"`, `"slow"`)
	s.get(runPath(2)).has(`gross=275`)
	s.get("/api/v1/diff?samples=1").has(`"status":"different"`, `"samples":[{"key":{"id":"1"},"before":"250","after":"275"}]`, `"status":"not_built"`)
	s.get("/api/v1/diff/markdown?exclude=tag:nightly").has("| `gross` | `2` | `100` | `125` |").lacks("slow")
	s.expect(404, "GET /api/v1/diff?against=prd", "").has("prod")
	s.expect(200, runs, `{"datasets": ["tag:nightly"]}`).has(`"slow"`).lacks(`"priced"`)
	s.expect(404, runs, `{"exclude": ["tag:none"]}`)
	s.get("/api/v1/spaces/s/datasets/priced/preview?where=id%3D2").has(`"rows":[["2","125"]]`)
	s.expect(422, "GET /api/v1/spaces/s/datasets/priced/preview?where=di%3D2", "").has("unknown column")
}
