package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/quern-dev/quern/web/designer"
	"github.com/quern-dev/quern/web/live"
)

// description is the part of OpenAPI that the test reads.
type description struct {
	Paths map[string]map[string]struct {
		ID          string `json:"operationId"`
		Security    []map[string][]string
		RequestBody *struct{}
		Responses   map[string]struct{ Content map[string]*struct{} }
	}
}

// TestTheDescriptionHoldsForEveryHandler makes each call that the served description lists, and validates both bodies against it.
func TestTheDescriptionHoldsForEveryHandler(t *testing.T) {
	s := newSite(t, "")
	s.write("spaces/slow.yaml", slowSpace)
	s.write("quern.yaml", s.read("quern.yaml")+"environments: {empty: {schema_prefix: empty_}}\n")
	s.write("spaces/kept.yaml", keptSpace)
	s.start()
	s.runWell("sales", "reports", "kept")
	file := parse[spaceFile](s.get("/api/v1/spaces/reports/file"))
	bodies := map[string]string{
		"startRun":     `{"full_refresh": true}`,
		"dryRun":       `{"upstream": true}`,
		"undoRuns":     asJSON(undoOptions{From: s.run("kept").ID}),
		"pushRows":     `[{"id": 1, "note": null}]`,
		"putFile":      asJSON(fileChange{&file.Text, file.Revision}),
		"putFiles":     asJSON(fileChanges{Files: []live.Change{{Path: "spaces/reports/one.sql", Text: "select 1 as n"}}}),
		"editDraft":    asJSON(draftEdits{file.Path, file.Text, []designer.Edit{{Action: designer.Rename, Path: []int{0, 0}, Key: "people"}}}),
		"draftColumns": `{"definition": {"kind": "map", "items": [{"kind": "text", "key": "from", "text": "orders"}]}}`,
		"previewDraft": asJSON(draftQuestion{Text: file.Text, Dataset: "contacts"}),
	}
	served := s.get("/api/v1/openapi.json")
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(served.body))
	s.must(err)
	compiler := jsonschema.NewCompiler()
	s.must(compiler.AddResource("urn:quern", document))
	validate := func(body, path, pointer string) {
		schema, err := compiler.Compile("urn:quern#/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + pointer + "/schema")
		s.must(err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
		s.must(err)
		s.must(schema.Validate(value))
	}

	described := 0
	for path, operations := range parse[description](served).Paths {
		for method, op := range operations {
			described++
			target := examples.Replace(path)
			switch op.ID {
			case "pushRows":
				target = "/api/v1/spaces/inbox/datasets/events/rows"
			case "getUndo", "undoRuns", "getChanges":
				target = strings.NewReplacer("{space}", "kept", "{dataset}", "days").Replace(path)
			case "getLineage":
				target += "?column=id"
			case "startRun":
				target += "?wait=true"
			case "getDiff", "getDiffMarkdown":
				target += "?against=empty"
			case "cancelRun":
				target = s.expect(202, "POST /api/v1/spaces/slow/runs", "").header.Get("Location")
			}
			if op.RequestBody != nil {
				validate(bodies[op.ID], path, "/"+method+"/requestBody/content/application~1json")
			}
			answer, err := s.send(strings.ToUpper(method)+" "+target, bodies[op.ID])
			s.must(err)
			contentType, _, _ := strings.Cut(answer.header.Get("Content-Type"), ";")
			if op.Responses[fmt.Sprint(answer.status)].Content[contentType] == nil {
				t.Fatalf("%s gave %d as %s, which is not described: %s", op.ID, answer.status, contentType, answer.body)
			}
			if contentType == jsonType {
				validate(answer.body, path, fmt.Sprintf("/%s/responses/%d/content/application~1json", method, answer.status))
			}
			if len(op.Security) > 0 {
				refused := s.expect(401, strings.ToUpper(method)+" "+target, "", "Authorization", "")
				validate(refused.body, path, "/"+method+"/responses/default/content/application~1problem+json")
			}
		}
	}
	if described != len(exampleCalls()) {
		t.Errorf("%d calls are described, and %d served", described, len(exampleCalls()))
	}
}
