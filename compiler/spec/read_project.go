package spec

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
)

const (
	environmentsKey  = "environments"
	defaultWarehouse = "duckdb:warehouse.duckdb"
)

var projectForm = object("the project's settings", Project{Schedules: true, Alerts: true},
	optional("connections", "Database URLs by name. The default is warehouse.", dictionary("connection", setting), func(p *Project, v map[string]Setting) { p.Connections = v }),
	optional("tokens", "Values that {{name}} stands for in expressions.", dictionary("token", tokenForm), func(p *Project, v map[string]Token) { p.Tokens = v }),
	optional("functions", "Functions for expressions in every space, each as name(parameters): expression.", functionsForm,
		func(p *Project, v map[string]*Function) { p.Functions = v }),
	optional("catalog", "Where run history is kept: a sqlite: or postgres:// URL.", setting, func(p *Project, v Setting) { p.Catalog = v }),
	optional("mail", "How alerts are mailed.", mailForm, func(p *Project, v Mail) { p.Mail = v }),
	optional("readers", "API keys that can only read rows.", dictionary("reader", readerForm), func(p *Project, v map[string]Reader) { p.Readers = v }),
	optional("schema_prefix", "Goes before the schema of every target.", expandedLiteral, func(p *Project, v Text) { p.SchemaPrefix = v.Value }),
	optional("defer", "The environment from which to read the datasets that this one has not built.", expandedLiteral, func(p *Project, v Text) { p.defers = v }),
	optional("lock_timeout", "How long a statement waits for a lock that someone else holds. The default is 60s.", duration,
		func(p *Project, v time.Duration) { p.LockTimeout = v }),
	optional("schedules", "False switches all schedules off.", boolean, func(p *Project, v bool) { p.Schedules = v }),
	optional("alerts", "False switches all mail and webhooks off.", boolean, func(p *Project, v bool) { p.Alerts = v }),
)

var mailForm = object("mail", Mail{},
	optional("url", "The mail server, such as smtp://localhost:25.", setting, func(m *Mail, v Setting) { m.URL = v }),
	optional("from", "The sender's address.", setting, func(m *Mail, v Setting) { m.From = v }),
)

// readerForm has no required key, because an environment may give only part of a reader.
var readerForm = then(object("a reader", Reader{},
	optional("key", "The reader's API key.", secret, func(r *Reader, v Setting) { r.Key = v }),
	optional("datasets", "What the reader may read, each as space.dataset.", list(expanded), func(r *Reader, v []Text) { r.Datasets = v }),
	optional("attributes", "Values that {{reader.name}} stands for in row_security.", dictionary("attribute", setting), func(r *Reader, v map[string]Setting) { r.Attributes = v }),
	optional("clearances", "The secure_as classes that the reader may see.", list(expanded), func(r *Reader, v []Text) {
		for _, clearance := range v {
			r.Clearances = append(r.Clearances, clearance.Value)
		}
	}),
), func(r *reader, n *node, read Reader) Reader {
	if r.lacks(n, "key") {
		r.fail(n.text.Pos, "a reader needs the key %q", "key")
	}
	return read
})

// readSettings reads quern.yaml under an environment, and returns the file's reader.
func (p *Project) readSettings(files projectFiles, environment string) *reader {
	r := &reader{project: p, reporter: newReporter("quern.yaml")}
	root := &node{}
	switch long, short := files.exists("quern.yaml"), files.exists("quern.yml"); {
	case long && short:
		r.fail(diag.Pos{File: r.file}, "the project has both quern.yaml and quern.yml").WithHint("keep one")
		root = r.open(files)
	case short:
		r.file.Path = "quern.yml"
		root = r.open(files)
	case long:
		root = r.open(files)
	}
	if environment == "" {
		environment, _ = p.variable("QUERN_ENV")
	}
	r.partial = len(r.droppedLines) > 0
	root, environments, peers := applyEnvironment(r, root, environment)

	read := projectForm.read(r, root)
	read.Dir, read.Environment, read.lookupEnv, read.spaces = p.Dir, environment, p.lookupEnv, p.spaces
	*p = read
	p.Environments, p.peers = environments, peers
	r.anyConnection = r.partial || root.kind == badNode || len(r.mistakes) > 0 && len(p.Connections) == 0
	p.Connections, p.Tokens, p.Readers = orEmpty(p.Connections), orEmpty(p.Tokens), orEmpty(p.Readers)
	p.setWarehouse(p.Connections)
	for _, peer := range peers {
		p.setWarehouse(peer.connections)
	}
	return r
}

// setWarehouse gives an environment's connections the default one, from QUERN_WAREHOUSE if that is set.
func (p *Project) setWarehouse(connections map[string]Setting) {
	if address, _ := p.variable("QUERN_WAREHOUSE"); address != "" {
		connections[DefaultConnection] = Setting{Text: Text{Value: address}, Verbatim: true}
	} else if _, declared := connections[DefaultConnection]; !declared {
		connections[DefaultConnection] = Setting{Text: Text{Value: defaultWarehouse}, Verbatim: true}
	}
}

func orEmpty[V any](values map[string]V) map[string]V {
	if values == nil {
		return map[string]V{}
	}
	return values
}

// applyEnvironment returns the settings with the chosen environment laid over them, and the names and settings of all. It checks the others.
func applyEnvironment(r *reader, root *node, chosen string) (*node, []string, map[string]peerSettings) {
	environments := &node{}
	if found := root.find(environmentsKey); found != nil {
		environments = found.value
		root.entries = slices.DeleteFunc(root.entries, func(e entry) bool { return e.key.Value == environmentsKey })
	}
	if environments.kind != emptyNode {
		r.expect(environments, mappingNode, "a mapping of environment names to settings")
	}
	for _, entry := range root.entries {
		if diag.Closest(entry.key.Value, []string{environmentsKey}) != "" {
			r.fail(entry.key.Pos, "unknown key %q in the project's settings", entry.key.Value).WithHint("did you mean %q?", environmentsKey)
		}
	}

	partial := r.partial
	r.partial, r.unused = true, true
	projectForm.read(r, root)
	var names []string
	peers := map[string]peerSettings{}
	for _, entry := range environments.entries {
		names, peers[entry.key.Value] = append(names, entry.key.Value), readPeer(overlaid(root, entry.value))
		projectForm.read(r, entry.value)
	}
	r.partial, r.unused = partial, false

	if found := environments.find(chosen); found != nil && chosen != "" {
		return overlaid(root, found.value), names, peers
	}
	if chosen != "" && !partial && root.kind != badNode && environments.kind != badNode {
		r.fail(diag.Pos{}, "unknown environment %q", chosen).WithHint("quern.yaml has no environments").Suggest(chosen, names)
	}
	return root, names, peers
}

// overlaid merges mappings by key. Anything else in top replaces what is in base.
func overlaid(base, top *node) *node {
	if top.kind == emptyNode && base.kind != scalarNode && base.kind != listNode {
		return base
	}
	if base.kind != mappingNode || top.kind != mappingNode {
		return top
	}
	merged := &node{kind: mappingNode, text: base.text, incomplete: base.incomplete || top.incomplete, entries: slices.Clone(base.entries)}
	indexes := make(map[string]int, len(base.entries))
	for i, entry := range base.entries {
		indexes[entry.key.Value] = i
	}
	for _, over := range top.entries {
		if i, found := indexes[over.key.Value]; found {
			merged.entries[i].value = overlaid(base.entries[i].value, over.value)
		} else {
			merged.entries = append(merged.entries, over)
		}
	}
	return merged
}

// checkReaders reports the datasets that readers list and the project lacks.
func (p *Project) checkReaders() (mistakes diag.List) {
	var known []string
	for _, name := range slices.Sorted(maps.Keys(p.Readers)) {
		for _, id := range p.Readers[name].Datasets {
			spaceName, datasetName, _ := strings.Cut(id.Value, ".")
			if space := p.Space(spaceName); len(mistakes) == MaxMistakes || space != nil && (space.Broken || space.Dataset(datasetName) != nil) {
				continue
			}
			if known == nil {
				known = p.DatasetIDs()
			}
			mistakes.Add(id.Pos, "unknown dataset %q for the reader %s", id.Value, name).
				WithHint("write it as space.dataset").Suggest(id.Value, known)
		}
	}
	return mistakes
}

// connection is the name of one of the project's connections.
var connection = then(expanded, func(r *reader, _ *node, name Text) Text {
	if _, known := r.project.Connections[name.Value]; !known && !r.anyConnection {
		r.fail(name.Pos, "unknown connection %q", shownName(name.Value)).
			Suggest(name.Value, slices.Sorted(maps.Keys(r.project.Connections)))
	}
	return name
})

// shownName cuts a URL that was written where a name belongs, since it may hold a password.
func shownName(name string) string {
	if scheme, _, isURL := strings.Cut(name, ":"); isURL {
		return scheme + ":…"
	}
	return name
}
