package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/graph"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Tables finds the tables and native queries that a dataset names, and notes what it reads of them.
type Tables struct {
	// Reads lists the tables of the dataset's own connection, landed copies included, once for each time that they are read.
	Reads []types.TableName
	// ThroughView is true when a source may hide which tables it reads.
	ThroughView bool
	// ThroughParts is true when a source may share rows with a table of another name, as a partition does.
	ThroughParts bool
	// RowSecured is true when a source holds rows that a row_security rule covered.
	RowSecured bool
	// Deferred is true when a table of the dataset's own connection is read from another environment.
	Deferred bool
	// Opaque says why the lineage of some native SQL is not exact.
	Opaque string
	// QueryColumns lists, when lineage is traced, the columns of the tables that native SQL names.
	QueryColumns []string
	// QueryReads has the columns that queries of the dataset's own connection read of each table, where their lineage is exact.
	QueryReads map[types.TableName][]types.Column

	unit     *unit.Unit
	upstream Upstream
	// fixtures is nil outside a unit test.
	fixtures *Fixtures
}

// Stored is a table or a native query on some connection.
type Stored struct {
	// Environment is empty unless the table is that of one which this one defers to.
	Environment string

	connection *schemas.Connection
	source     *tree.Source
	// Either table or query is set, unless it is what a fragment of native SQL reads.
	table   *types.Table
	query   *nativeQuery
	columns []types.Column
	// title starts the lineage of each column. Producers are the compiled datasets that write what it reads.
	title     string
	producers []*Producer
	// records are those of the tables that it reads.
	records []*plan.Record
	// built is the dataset that is being read, if it was compiled.
	built *Producer
}

// RowSecured reports whether it has rows that not every reader may see.
func (s *Stored) RowSecured() bool {
	return slices.ContainsFunc(s.records, func(record *plan.Record) bool { return record.RowSecured })
}

// Scan returns its columns as a frame of a unit. It is nil if it is on another connection than the unit's.
func (s *Stored) Scan(u *unit.Unit) *rel.Frame {
	if s.connection != u.Connection {
		return nil
	}
	return u.Fields.ScanFrame(s.source, s.columns)
}

// OwnTarget finds the dataset's own table, with every dataset that writes it. It is nil if there is none.
func (t *Tables) OwnTarget(self *Producer) *Stored {
	found := t.open(t.unit.Connection, t.unit.Target.Name, t.unit.TargetWriters(), t.unit.Dataset.Name.Pos)
	if found != nil {
		found.producers = append(found.producers, self)
	}
	return found
}

// Find finds a dataset, a table or a native query. It is nil after a mistake, or if its columns cannot be known yet.
func (t *Tables) Find(source *spec.Source) *Stored {
	name := cmp.Or(source.Name, source.Dataset)
	if other := t.unit.Graph.Named(t.unit.Dataset, name.Value); other != nil {
		return t.findDataset(other, name, source.Name.IsSet())
	}
	if source.Dataset.IsSet() {
		if !t.spaceBroken(name.Value) {
			t.unit.Fail(name.Pos, "unknown dataset %q", name.Value).Suggest(name.Value, t.unit.DatasetNames())
		}
		return nil
	}
	connection, err := t.unit.Connections.Open(graph.ConnectionOf(t.unit.Dataset, source))
	if t.unit.Failed(err, source.Connection.Pos) {
		return nil
	}
	if source.SQL.IsSet() {
		return t.findQuery(connection, source.SQL)
	}
	return t.findTable(connection, cmp.Or(source.Table, name), source.Name.IsSet())
}

// spaceBroken reports whether a name may mean a dataset that a mistake in its file has hidden.
func (t *Tables) spaceBroken(name string) bool {
	other := t.unit.Graph.Project.Space(graph.SplitName(name).Schema)
	broken := t.unit.Dataset.Space.Broken || other != nil && other.Broken
	t.unit.UpstreamMistaken = t.unit.UpstreamMistaken || broken
	return broken
}

// readable reports whether this dataset may read another.
func (t *Tables) readable(other *spec.Dataset, pos diag.Pos) bool {
	switch elsewhere := other.Space != t.unit.Dataset.Space; {
	case !other.Enabled:
		t.unit.Fail(pos, "%s is disabled", other.ID()).WithHint("enable it, or disable this dataset too")
	case elsewhere && !other.Shared:
		t.unit.Fail(pos, "%s is not shared with other spaces", other.ID()).WithHint("remove its shared: false")
	case elsewhere && other.Transitory:
		t.unit.Fail(pos, "%s is transitory, so it exists only while its own space runs", other.ID())
	case other.Transitory && t.unit.Dataset.Target.Option == spec.View:
		t.unit.Fail(pos, "a view cannot read %s, which is transitory and will not outlast the run", other.ID())
	default:
		return true
	}
	return false
}

func (t *Tables) findDataset(other *spec.Dataset, name spec.Text, bare bool) *Stored {
	connection, err := t.unit.Connections.Open(other.Space.Connection.Value)
	if t.unit.Failed(err, name.Pos) || !t.readable(other, name.Pos) {
		return nil
	}
	written := graph.OwnTable(other)
	found := t.open(connection, t.unit.Graph.Resolve(written, connection.Home()), t.unit.Graph.WritersOf(connection.Name, written), name.Pos)
	if found == nil {
		if !t.unit.Mistaken() && !t.unit.Fields.Open {
			t.unit.Fail(name.Pos, "%s has not been built", other.ID()).WithHint("run it first, or run +%s", t.unit.Dataset.ID())
		}
		return nil
	}
	if as := graph.SplitName(name.Value); bare && as.Schema != "" && !strings.EqualFold(as.String(), written.String()) {
		if same, err := t.unit.Connection.Find(as); !t.unit.Failed(err, name.Pos) && same.Existing != nil && same.Name != found.table.Name {
			t.unit.Fail(name.Pos, "%s is both a dataset and a different table", name.Value).WithHint("write {dataset: %[1]s} or {table: %[1]s}", name.Value)
		}
	}
	found.title, found.built = other.ID(), t.upstream.Compiled(other)
	schema, _ := found.connection.Schema(found.table.Name.Schema)
	found.columns = schemas.CurrentColumns(found.connection.Dialect, found.table, schema.Record(found.table.Name, other.ID()))
	return found
}

// locate returns where a table that the project names really is.
func (t *Tables) locate(connection *schemas.Connection, name types.TableName, writers []graph.Writer) types.TableName {
	if writers == nil {
		return name
	}
	// A dataset may be named after its source, if the environment's prefix keeps its target apart.
	// A table that this dataset loads in another environment is no such source.
	onlyItself := !slices.ContainsFunc(writers, func(w graph.Writer) bool { return w.Dataset != t.unit.Dataset })
	if onlyItself && name.Schema == "" {
		found, _ := connection.Find(name) // without its schema there is no such source
		if found.Existing != nil && !slices.ContainsFunc(found.Schema.RecordsOf(found.Name), func(r *plan.Record) bool { return r.Dataset == t.unit.Dataset.ID() }) {
			return name
		}
	}
	return t.unit.Graph.Resolve(writers[0].Table, connection.Home())
}

func (t *Tables) findTable(connection *schemas.Connection, written spec.Text, bare bool) *Stored {
	name := graph.SplitName(written.Value)
	writers := t.unit.Graph.WritersOf(connection.Name, name)
	for _, w := range writers {
		isOwn := graph.OwnTable(w.Dataset) == w.Table
		if isOwn && w.Dataset != t.unit.Dataset && !t.readable(w.Dataset, written.Pos) {
			return nil
		}
	}
	found := t.open(connection, t.locate(connection, name, writers), writers, written.Pos)
	if found != nil {
		return found
	}
	schema, err := connection.SchemaOf(name)
	explained := err != nil || t.unit.Err != nil || t.unit.UpstreamMistaken || writers != nil && t.unit.Fields.Open
	if explained || bare && t.spaceBroken(written.Value) {
		return nil
	}
	candidates, what := schema.TableNames(), "table"
	if bare {
		candidates, what = append(t.unit.DatasetNames(), candidates...), "dataset or table"
	}
	mistake := t.unit.Fail(written.Pos, "unknown %s %q", what, written.Value).Suggest(name.Name, candidates)
	if hint := otherSource(t.unit, written.Value); hint != "" {
		mistake.Hint = hint
	}
	if schema.IsAmbiguous(name.Name) {
		mistake.Message = "several tables are named " + written.Value + " but for their case"
	}
	return nil
}

// open finds a table as the datasets that write it will leave it. It is nil if there is none.
func (t *Tables) open(connection *schemas.Connection, name types.TableName, writers []graph.Writer, pos diag.Pos) *Stored {
	u := t.unit
	at, err := connection.Find(name)
	if u.Failed(err, pos) {
		return nil
	}
	if at.Existing == nil {
		if theirs := u.Deferred(writers, pos); theirs != nil {
			return t.openDeferred(theirs, pos)
		}
	}
	found, ownTarget := &Stored{connection: connection}, false
	for _, w := range writers {
		if w.Dataset == u.Dataset {
			ownTarget = true
		} else if producer := t.producer(w.Dataset, at.Existing != nil, pos); producer != nil {
			found.producers = append(found.producers, producer)
		}
	}
	table := connection.Table(name) // compiling its writers may have made or changed it
	if table == nil {
		return nil
	}
	table = t.withPresentColumns(connection, table, pos)
	found.table, found.records = table, at.Schema.RecordsOf(table.Name)
	if table.View && writers == nil && len(found.records) == 0 {
		found.records = lookBehind(u, connection, table, pos)
	}
	found.source = &tree.Source{Table: &tree.Table{Name: table.Name, AsIs: ownTarget}}
	found.columns, found.title = at.Schema.Readable(table).Columns, strings.TrimPrefix(table.Name.String(), connection.Home()+".")
	if connection == u.Connection {
		t.Reads = append(t.Reads, table.Name)
		t.ThroughView = t.ThroughView || table.View && writers == nil
		t.ThroughParts = t.ThroughParts || !table.View && !table.Plain
	} else {
		found.title = connection.Name + ":" + found.title
	}
	return found
}

// openDeferred finds another environment's table as it stands.
func (t *Tables) openDeferred(theirs *schemas.PeerTable, pos diag.Pos) *Stored {
	found := t.open(theirs.Connection, theirs.Name, nil, pos)
	found.Environment, t.Deferred = theirs.Environment, t.Deferred || theirs.Connection == t.unit.Connection
	t.unit.Note("it reads %s from %s", theirs.Name, theirs.Environment)
	return found
}

// withPresentColumns returns a table, or for a view whose listed columns may be out of date, the view as it would be read now.
// Only the views that are read are described, since that waits for any run that is changing their tables.
func (t *Tables) withPresentColumns(connection *schemas.Connection, table *types.Table, pos diag.Pos) *types.Table {
	if !table.StaleColumns {
		return table
	}
	columns := t.describe(connection, &tree.Source{Table: &tree.Table{Name: table.Name, AsIs: true}}, pos)
	if columns == nil {
		return table
	}
	present := *table
	present.Columns, present.StaleColumns = columns, false
	return &present
}

// describe asks an engine for the columns of a query or a view. It is nil after a mistake, or if they cannot be known yet.
func (t *Tables) describe(connection *schemas.Connection, source *tree.Source, pos diag.Pos) []types.Column {
	if t.unit.Fields.Open {
		return nil
	}
	columns, err := connection.DescribeAll(source)
	if t.unit.Failed(err, pos) {
		return nil
	}
	return columns
}

var (
	fileName = regexp.MustCompile(`(?i)\.(csv|tsv|jsonl?|ndjson|parquet|xlsx)(\.gz)?$`)
	sqlQuery = regexp.MustCompile(`(?i)^(select|with)\s`)
)

// otherSource says what a name that fits no table seems to mean. It is empty if it means nothing else.
func otherSource(u *unit.Unit, written string) string {
	connection, table, _ := strings.Cut(written, ".")
	_, remote := u.Graph.Project.Connections[connection]
	switch {
	case spec.InBucket(written):
		return "to read a bucket, write {file: …}"
	case strings.Contains(written, "://"):
		return "to read an API, write {url: …}"
	case fileName.MatchString(written):
		return fmt.Sprintf("to read a file, write {file: %s}", written)
	case sqlQuery.MatchString(written):
		return "to read a query, write {sql: …}"
	case remote && table != "":
		return fmt.Sprintf("to read from that connection, write {table: %s, connection: %s}", table, connection)
	}
	for _, space := range u.Graph.Project.Spaces {
		if other := space.Dataset(written); other != nil && space != u.Dataset.Space {
			return "a dataset of another space is written " + other.ID()
		}
	}
	return ""
}
