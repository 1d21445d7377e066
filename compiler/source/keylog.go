package source

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
)

// askForLog gives an input its key log, if it has sync: triggers. Otherwise a note says why it has none.
func (s *Set) askForLog(in *Input, found *Stored) {
	u := s.unit
	if in.Source.Sync.Mode != spec.SyncTriggers || found.connection.IsForeign() || u.Target.Schema == nil {
		return
	}
	source := found.table.Name
	place := &plan.KeyLogRecord{Schema: u.Target.Name.Schema, SourceSchema: source.Schema, SourceName: source.Name, Environment: u.Graph.Project.Environment}
	if found.connection != u.Connection {
		place.Connection, place.Schema = found.connection.Name, source.Schema
		place.Warehouse = warehouseName(u, place)
	}
	log, err := capture.NewLog(found.connection.Dialect, found.table, capture.Reader{
		Schema: place.Schema, Dataset: u.Dataset.ID(), Environment: place.Environment, Warehouse: place.Warehouse,
	})
	if found.producers != nil || isOwned(found, u) {
		err = errors.New("a dataset of this project writes it")
	} else if peer := sharedWith(u.Graph.Project, found); peer != "" {
		err = fmt.Errorf("%s reads it too, and this environment only reads from that one", peer)
	} else if u.Dataset.Target.Option == spec.View {
		err = errors.New("a view always shows its current rows")
	} else if err == nil {
		err = s.whyNotFollowed(found, log)
	}
	if err != nil {
		u.Note("%s gets no triggers: %v", found.title, err)
		return
	}
	in.Log = log
	record := u.Target.Schema.Record(types.TableName{Schema: u.Target.Name.Schema, Name: log.Table.Name}, u.Dataset.ID())
	if !slices.ContainsFunc(s.KeyLogs, func(other plan.KeyLog) bool { return other.Record.Table == record.Table }) {
		planned := log.Plan()
		planned.Record, planned.Recorded = record, record.KeyLog != nil && *record.KeyLog == *place
		record.KeyLog = place
		s.KeyLogs = append(s.KeyLogs, planned)
	}
}

// sharedWith returns an environment that this one defers to, and that may have the same source. It is empty if there is none.
func sharedWith(project *spec.Project, found *Stored) string {
	for _, peer := range project.Deferred {
		if theirs, err := project.ConnectionIn(peer, found.connection.Name); err != nil || theirs == found.connection.Name {
			return peer.Name
		}
	}
	return ""
}

// whyNotFollowed says why no run could rely on a log, whose triggers would then only slow the source's writes. It may be nil.
func (s *Set) whyNotFollowed(found *Stored, log *capture.Log) error {
	switch {
	case found.connection.Dialect.Triggers.MissBulkCopies:
		return errors.New("a bulk copy would change it without firing them")
	case found.connection == s.unit.Connection:
		return nil
	case s.Sealer == nil:
		return errors.New("nothing in this warehouse shows whether its copy is intact, so it is copied whole each run")
	}
	for _, column := range log.Key {
		if !landsExactly(column.Type, s.unit.Dialect) || s.unit.Dialect.TooLong(column.Name) {
			return fmt.Errorf("its key %s cannot match changed rows to the copy, so it is copied whole each run", column.Name)
		}
	}
	return nil
}

// landsExactly reports whether different values of a type stay different in a copy, and equal ones equal.
func landsExactly(t types.Type, warehouse *dialects.Dialect) bool {
	switch t.Kind {
	case types.Decimal:
		return t.Precision > 0 && !tooWide(t, warehouse)
	case types.Float, types.JSON, types.Other:
		return false
	}
	return true
}

// isOwned reports whether one of the project's datasets has loaded a table.
func isOwned(found *Stored, u *unit.Unit) bool {
	return slices.ContainsFunc(found.records, func(record *plan.Record) bool {
		return record.Owner && u.Graph.Project.Dataset(record.Dataset) != nil && found.connection == u.Connection
	})
}

// warehouseName tells the dataset's warehouse from any other that reads a source, since two that shared a log would
// each miss the entries that the other took. It is the warehouse's address, which a copy of it does not have,
// and the time when it first asked, which tells apart two at the same path on different machines.
func warehouseName(u *unit.Unit, place *plan.KeyLogRecord) string {
	address := dialects.Digest(addressOf(u.Graph.Project, u.Connection), u.Target.Name.Schema)[:16] + "."
	for _, record := range u.Target.Schema.RecordsBy(u.Dataset.ID()) {
		known := record.KeyLog
		if known != nil && known.Connection == place.Connection && known.Source() == place.Source() && strings.HasPrefix(known.Warehouse, address) {
			return known.Warehouse
		}
	}
	return fmt.Sprint(address, u.Options.Now.UnixNano())
}

// addressOf returns a connection's host and database, or its file, without credentials or settings.
func addressOf(project *spec.Project, connection *schemas.Connection) string {
	written, _ := project.Resolve(project.Connections[connection.Name]) // it has been opened
	address, err := url.Parse(written)
	switch {
	case err != nil:
		return connection.Name
	case address.Opaque != "":
		dir, _ := filepath.Abs(project.Dir) // without it the path is still told from others beside it
		return filepath.Join(dir, address.Opaque)
	}
	return address.Host + "/" + cmp.Or(connection.Dialect.Server.Database, address.Path)
}
