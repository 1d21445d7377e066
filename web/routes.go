package web

import (
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// The structs that others embed are exported, since huma sees no field of one that is not.
type (
	// SpacePath names a space in a call's path.
	SpacePath struct {
		Space string `path:"space"`
	}
	// DatasetPath names a dataset in a call's path.
	DatasetPath struct {
		SpacePath
		Dataset string `path:"dataset"`
	}
)

// addRoutes serves every call, and returns their description. Each is for the admin alone unless it says otherwise.
func (s *Server) addRoutes(mux *http.ServeMux) *huma.OpenAPI {
	const (
		space   = "/api/v1/spaces/{space}"
		dataset = space + "/datasets/{dataset}"
	)
	r := newRouter(s, mux)
	description := r.api.OpenAPI()
	getDescription := func(*call, *noInput) (json.RawMessage, error) { return json.Marshal(description) }

	add(r, route{pattern: "GET /healthz", name: "health", access: anyone,
		summary: "Shows that the server is alive."}, health)
	add(r, route{pattern: "GET /metrics", name: "metrics",
		summary: "Metrics in the Prometheus text format."}, getMetrics)
	add(r, route{pattern: "GET /api/v1/openapi.json", name: "openapi",
		summary: "This description."}, getDescription)
	add(r, route{pattern: "GET /api/v1/project", name: "getProject",
		summary: "The project, and the mistakes that keep edits from coming into force."}, getProject)
	add(r, route{pattern: "GET /api/v1/connections/{connection}/tables", name: "listTables",
		summary: "The tables and views of a schema."}, listTables)

	add(r, route{pattern: "GET /api/v1/spaces", name: "listSpaces",
		summary: "Every space, with its last and next run."}, listSpaces)
	add(r, route{pattern: "GET " + space, name: "getSpace",
		summary: "A space, its datasets and what each reads."}, getSpace)

	add(r, route{pattern: "POST " + space + "/runs", name: "startRun", statuses: []int{http.StatusAccepted, http.StatusOK},
		summary: "Starts a run. It is 409 while another holds the space."}, startRun)
	add(r, route{pattern: "POST " + space + "/dry-runs", name: "dryRun",
		summary: "Counts the rows that a run would change, and writes nothing. It is 200 whatever the outcome."}, dryRun)
	add(r, route{pattern: "GET /api/v1/graph", name: "getGraph",
		summary: "Every dataset of the project, with its status and what it reads."}, getGraph)
	add(r, route{pattern: "GET " + dataset + "/lineage", name: "getLineage",
		summary: "The columns that one is computed from, and those that are computed from it."}, getLineage)
	add(r, route{pattern: "GET " + dataset + "/runs", name: "getDatasetHistory",
		summary: "What each finished run did to a dataset, newest first."}, getDatasetHistory)
	add(r, route{pattern: "GET /api/v1/runs", name: "listRuns",
		summary: "Runs, newest first, without their statements."}, listRuns)
	add(r, route{pattern: "GET /api/v1/runs/{id}", name: "getRun",
		summary: "A run and its log."}, getRun)
	add(r, route{pattern: "DELETE /api/v1/runs/{id}", name: "cancelRun", statuses: []int{http.StatusAccepted},
		summary: "Cancels a run of any process that shares the catalog."}, cancelRun)

	add(r, route{pattern: "GET " + space + "/undo", name: "getUndo",
		summary: "What taking back a space's last run, or every run from one on, would do."}, getUndo)
	add(r, route{pattern: "POST " + space + "/undo", name: "undoRuns",
		summary: "Takes back every run from one on, all or nothing. It is 409 if someone has written since."}, undoRuns)
	add(r, route{pattern: "GET " + dataset + "/changes", name: "getChanges",
		summary: "The rows that a run changed, before and after, while they are kept for undo."}, getChanges)

	add(r, route{pattern: "GET " + dataset, name: "getDataset",
		summary: "A dataset's columns, lineage, row count and source changes."}, getDataset)
	add(r, route{pattern: "GET " + dataset + "/stored", name: "getStored",
		summary: "The columns and first rows of a dataset's table as it stands, even if its definition has mistakes."}, getStored)
	add(r, route{pattern: "GET " + dataset + "/sql", name: "getSQL",
		summary: "The SELECT that gives a dataset's rows."}, getSQL)
	add(r, route{pattern: "GET " + dataset + "/rows", name: "getRows", access: readersToo,
		summary: "A page of a dataset's stored rows."}, getRows)
	add(r, route{pattern: "POST " + dataset + "/rows", name: "pushRows",
		summary: "Stores rows in a push source, all or none."}, pushRows)
	add(r, route{pattern: "GET " + dataset + "/preview", name: "getPreview",
		summary: "Works out a dataset's first rows and writes nothing."}, getPreview)

	add(r, route{pattern: "GET " + space + "/files", name: "listFiles",
		summary: "A space's own file and those in its folder, with the datasets of each."}, listFiles)
	add(r, route{pattern: "PUT " + space + "/files", name: "putFiles",
		summary: "Checks the project with some new texts, and writes them. It is 409 unless each file is at the revision given, or is new and none is; " +
			"422 if the space would stop working; and 424, unless forced, if there would be other new mistakes."}, putFiles)
	add(r, route{pattern: "GET /api/v1/diff", name: "getDiff",
		summary: "How this environment's tables differ from another's, with samples."}, getDiff)
	add(r, route{pattern: "GET /api/v1/diff/markdown", name: "getDiffMarkdown",
		summary: "The same, as Markdown for a pull request."}, getDiffMarkdown)
	add(r, route{pattern: "GET /api/v1/tests", name: "runTests",
		summary: "Runs unit tests and writes nothing. It is 200 whatever their outcome."}, runTests)
	add(r, route{pattern: "GET /api/v1/tests/junit", name: "runTestsAsJUnit",
		summary: "The same, as JUnit XML."}, runTestsAsJUnit)
	add(r, route{pattern: "GET " + space + "/file", name: "getFile",
		summary: "One of a space's files as it is on disk."}, getFile)
	add(r, route{pattern: "PUT " + space + "/file", name: "putFile",
		summary: "Writes a space's own file, as putFiles does."}, putFile)
	add(r, route{pattern: "GET /api/v1/vocabulary", name: "getVocabulary",
		summary: "The keys of a space and the names of the functions, for editors."}, getVocabulary)
	add(r, route{pattern: "POST " + space + "/draft/edit", name: "editDraft",
		summary: "Makes edits in a file's unsaved text, and reads its YAML as a tree."}, editDraft)
	add(r, route{pattern: "POST " + space + "/draft/columns", name: "draftColumns",
		summary: "The columns that a dataset's definition would give, among unsaved files."}, draftColumns)
	add(r, route{pattern: "POST " + space + "/draft/preview", name: "previewDraft",
		summary: "The mistakes, SQL and rows of a dataset in unsaved files."}, previewDraft)
	return description
}

type liveness struct {
	Status string `json:"status"`
}

func health(*call, *noInput) (liveness, error) { return liveness{"ok"}, nil }
