package spec

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
)

// Peer is another of the project's environments, as far as finding its tables takes.
type Peer struct {
	Name, SchemaPrefix string
}

// peerSettings are an environment's settings as written. Their variables need to be set only once it is read.
type peerSettings struct {
	prefix, defers Setting
	connections    map[string]Setting
}

// readPeer takes them from settings whose mistakes have been reported.
func readPeer(settings *node) peerSettings {
	value := func(key string) *node {
		if found := settings.find(key); found != nil {
			return found.value
		}
		return &node{}
	}
	peer := peerSettings{Setting{Text: value("schema_prefix").text}, Setting{Text: value("defer").text}, map[string]Setting{}}
	for _, connection := range value("connections").entries {
		peer.connections[connection.key.Value] = Setting{Text: connection.value.text}
	}
	return peer
}

// Peers returns an environment, and then those that it defers to, each once.
func (p *Project) Peers(environment Text) (peers []Peer, err error) {
	for name := environment; name.Value != "" && !slices.ContainsFunc(peers, func(peer Peer) bool { return peer.Name == name.Value }); {
		settings, known := p.peers[name.Value]
		if !known {
			return nil, diag.Errorf(name.Pos, "unknown environment %q", name.Value).WithHint("quern.yaml has no environments").Suggest(name.Value, p.Environments)
		}
		prefix, err := p.Resolve(settings.prefix)
		if err != nil {
			return nil, err
		}
		peers, name = append(peers, Peer{name.Value, prefix}), settings.defers.Text
		name.Value, err = p.Resolve(settings.defers)
		if err != nil {
			return nil, err
		}
	}
	return peers, nil
}

// followDefer fills in Deferred. It refuses an environment whose tables would be those of one that it defers to.
func (p *Project) followDefer() (mistakes diag.List) {
	if p.defers.Value == p.Environment { // a defer at the top of quern.yaml is inherited by the environment that it names
		return nil
	}
	peers, err := p.Peers(p.defers)
	if err != nil {
		return diag.MistakesIn(err)
	}
	for _, peer := range peers {
		sharesDatabase := slices.ContainsFunc(p.Spaces, func(space *Space) bool {
			name, _ := p.ConnectionIn(peer, space.Connection.Value) // an unset variable is reported where it is needed
			return name == space.Connection.Value
		})
		switch {
		case peer.Name == p.Environment:
			mistakes.Add(p.defers.Pos, "%s and %s defer to each other", p.Environment, p.defers.Value)
		case sharesDatabase && strings.EqualFold(peer.SchemaPrefix, p.SchemaPrefix):
			mistakes.Add(p.defers.Pos, "this environment would write the tables of %s, which it defers to", peer.Name).
				WithHint("give it a schema_prefix, or a database of its own")
		}
	}
	p.Deferred = peers
	return mistakes
}

// peerMark joins the names of a connection and of the environment whose database it reaches.
const peerMark = "@"

// ConnectionIn returns the name of the connection that reaches a peer's database.
// That is this environment's own, with its own login, if both lead to the same place.
func (p *Project) ConnectionIn(peer Peer, name string) (string, error) {
	own, theirs := p.Connections[name], p.peers[peer.Name].connections[name]
	if !theirs.IsSet() || own.Value == theirs.Value {
		return name, nil
	}
	var places [2]string
	for i, setting := range []Setting{own, theirs} {
		setting.Value = placeOf(setting.Value) // the other's password is seldom at hand
		address, err := p.Resolve(setting)
		if err != nil {
			_, err = p.Resolve([]Setting{own, theirs}[i]) // for the mistake's position
			return "", err
		}
		places[i] = placeOf(address)
	}
	if places[0] == places[1] {
		return name, nil
	}
	return name + peerMark + peer.Name, nil
}

// Connection returns the URL of one of the project's connections, or of one that ConnectionIn has named.
func (p *Project) Connection(name string) (Setting, bool) {
	if setting, known := p.Connections[name]; known {
		return setting, true
	}
	name, environment, _ := strings.Cut(name, peerMark)
	setting, known := p.peers[environment].connections[name]
	return setting, known
}

// placeParameters are those of a URL that choose the server, the database or the default schema.
var placeParameters = []string{"host", "port", "socket", "database", "dbname", "schema", "search_path", "options"}

// placeOf returns a URL without its login, and without the parameters that do not say where it leads.
func placeOf(address string) string {
	scheme, rest, hasScheme := strings.Cut(address, ":")
	if !hasScheme || strings.Contains(scheme, "${") {
		return address
	}
	if server, isRemote := strings.CutPrefix(rest, "//"); isRemote {
		end := len(server)
		if query := strings.LastIndexByte(server, '?'); query > strings.IndexByte(server, '@') {
			end = query
		}
		rest = server[strings.LastIndexByte(server[:end], '@')+1:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	parameters := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return !slices.Contains(placeParameters, strings.ToLower(name))
	})
	slices.Sort(parameters)
	return strings.TrimSuffix(scheme+":"+path.Clean(rest)+"?"+strings.Join(parameters, "&"), "?")
}

// HasSchema reports whether a schema's name makes it this environment's, and not that of one which it defers to.
func (p *Project) HasSchema(schema string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(schema), strings.ToLower(prefix)) }
	return starts(p.SchemaPrefix) && !slices.ContainsFunc(p.Deferred, func(peer Peer) bool {
		return len(peer.SchemaPrefix) > len(p.SchemaPrefix) && starts(peer.SchemaPrefix)
	})
}

// allConnections lists the URLs of every environment, since any may be read.
func (p *Project) allConnections() []Setting {
	all := slices.Collect(maps.Values(p.Connections))
	for _, peer := range p.peers {
		all = slices.AppendSeq(all, maps.Values(peer.connections))
	}
	return all
}
