package spec

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
)

const maxRetries = 1000

var spaceForm = object("a space", Space{RollbackOnFailure: true},
	optional("description", "What the space is for.", freeText, func(s *Space, v string) { s.Description = v }),
	optional("connection", "The connection that holds the targets. The default is warehouse.", connection, func(s *Space, v Text) { s.Connection = v }),
	optional("schema", "The schema of the targets, created if missing.", expandedLiteral, func(s *Space, v Text) { s.Schema = v }),
	optional("rollback_on_failure", "Whether a failed run leaves every table as it was. The default is true.", boolean, func(s *Space, v bool) { s.RollbackOnFailure = v }),
	optional("timezone", "The time zone of schedules, today() and processing dates. The default is UTC.", timeZone, func(s *Space, v *time.Location) { s.Location = v }),
	optional("schedule", "Cron, every 15m, daily 02:30, weekly mon 06:00, monthly 1 06:00 or upstream.", expandedLiteral, func(s *Space, v Text) { s.Schedule = v }),
	optional("retries", "How many times a failed run is tried again.", wholeNumber(0, maxRetries), func(s *Space, v int) { s.Retries = v }),
	optional("timeout", "How long a run may take, such as 15m.", duration, func(s *Space, v time.Duration) { s.Timeout = v }),
	optional("undo", "How long the rows that runs change are kept, so that quern undo can take those runs back.", duration, func(s *Space, v time.Duration) { s.Undo = v }),
	optional("before", "Statements in the engine's own SQL, sent before the datasets of a run.", list(expression), func(s *Space, v []Text) { s.Before = v }),
	optional("after", "Statements in the engine's own SQL, sent after the datasets of a run and before its commit.", list(expression), func(s *Space, v []Text) { s.After = v }),
	optional("grants", "Who has which privilege on every dataset's table.", grantsForm, func(s *Space, v Grants) { s.Grants = v }),
	optional("on_failure", "Who is told when a run fails.", onFailureForm, func(s *Space, v *Recipients) { s.OnFailure = v }),
	optional("was", "The space's former name, whose tables and state it takes over.", name, func(s *Space, v Text) { s.Was = v }),
	optional("datasets", "The datasets by name.", datasetsForm, func(s *Space, v []*Dataset) { s.Datasets = v }),
)

var recipientKeys = []key[Recipients]{
	optional("email", "Mail addresses.", list(setting), func(r *Recipients, v []Setting) { r.Email = v }),
	optional("webhook", "A URL that is sent the alert as JSON.", secret, func(r *Recipients, v Setting) { r.Webhook = v }),
}

var onFailureForm = then(object("on_failure", Recipients{}, recipientKeys...), func(r *reader, n *node, read Recipients) *Recipients {
	needRecipient(r, n, "on_failure")
	return &read
})

func needRecipient(r *reader, n *node, what string) {
	if r.lacks(n, "email") && r.lacks(n, "webhook") {
		r.fail(n.text.Pos, "%s needs an email or a webhook", what)
	}
}

func readSpace(r *reader, root *node) *Space {
	space := spaceForm.read(r, root)
	space.Path, space.Name = r.file.Path, baseName(r.file.Path)
	if strings.Contains(space.Name, ".") {
		r.fail(diag.Pos{File: r.file}, "a space is named after its file, and the name %q cannot hold a dot", space.Name).
			WithHint("rename the file: a dot divides space.dataset")
	}
	if space.Connection.Value == "" {
		space.Connection = Text{Value: DefaultConnection}
	}
	if space.Schema.Value == "" {
		space.Schema = Text{}
	}
	if space.Schedule.Value == "" {
		space.Schedule = Text{}
	}
	if space.Location == nil {
		space.Location = time.UTC
	}
	space.Broken = lostDatasets(r, root)
	space.datasets = make(map[string]*Dataset, len(space.Datasets))
	for _, dataset := range space.Datasets {
		dataset.Space = &space
		space.datasets[strings.ToLower(dataset.Name.Value)] = dataset
	}
	return &space
}

// lostDatasets reports whether a file could not be read far enough to know all its datasets.
func lostDatasets(r *reader, root *node) bool {
	lost := r.mistakesMet > 0
	if datasets := root.find("datasets"); datasets != nil {
		lost = datasets.value.kind != mappingNode && datasets.value.kind != emptyNode
	}
	return lost || root.incomplete || len(r.droppedLines) > 0
}

var datasetsForm = &form[[]*Dataset]{&schema{Type: []string{"object", "null"}, Additional: datasetForm.schema}, func(r *reader, n *node) []*Dataset {
	if n.kind == emptyNode || !r.expect(n, mappingNode, "a mapping of dataset names to datasets") {
		return nil
	}
	datasets, seen := make([]*Dataset, 0, len(n.entries)), make(nameSet, len(n.entries))
	for i, entry := range n.entries {
		end := math.MaxInt
		if i+1 < len(n.entries) {
			end = n.entries[i+1].key.Pos.Line
		}
		r.partial = slices.ContainsFunc(r.droppedLines, func(line int) bool { return line > entry.key.Pos.Line && line < end })
		dataset := readDataset(r, entry.key, entry.value)
		if seen.add(r, "dataset", entry.key) {
			datasets = append(datasets, dataset)
		}
	}
	r.partial = false
	return datasets
}}
