package changes

import (
	"cmp"
	"slices"

	"github.com/quern-dev/quern/compiler/capture"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/unit"
	"github.com/quern-dev/quern/dialects/types"
)

// worthGuarding is the size of a table from which a trigger shows outside edits more cheaply than a scan.
const worthGuarding = 10_000

// sealer reads the version of a dataset's own table, by which the next run can tell whether someone else has written there.
type sealer struct {
	*session
	// guard is nil where none is wanted.
	guard *capture.Guard
	// token is the guard's before the load, or zero if it has none.
	token plan.Version
	// committed is the engine's token of the table before the load, or zero.
	committed plan.Version
	// after holds the slots of the version that a statement reads after the load, for each method.
	after map[plan.Method]awaited
}

// newSealer leaves out the guard of a table that has none, and is small like the largest of its sources.
func newSealer(s *session, sourceRows int64) *sealer {
	sealer := &sealer{session: s, after: map[plan.Method]awaited{}}
	existing := s.Target.Existing
	mayBeLarge := sourceRows >= worthNarrowing || max(sourceRows, sealer.last().Rows) >= sealer.guardFrom() || existing != nil && existing.Triggers != nil
	if mayBeLarge && (s.Target.Record.Owner || existing == nil) {
		sealer.guard = guardFor(s.Unit, s.Target.Name)
	}
	if sealer.isGuarded() {
		sealer.token = s.version(plan.ByGuard, s.Target.Existing)
	}
	if existing != nil {
		sealer.committed = s.version(plan.ByToken, existing)
	}
	return sealer
}

// guardFor is nil if a guard would slow every load and the project has not asked for triggers.
func guardFor(u *unit.Unit, table types.TableName) *capture.Guard {
	if capture.GuardsEveryRow(u.Dialect) && !u.Graph.UsesTriggers() {
		return nil
	}
	return capture.NewGuard(u.Dialect, table)
}

func (s *sealer) isGuarded() bool {
	return s.guard != nil && s.Target.Existing != nil && s.guard.IsOn(s.Target.Existing)
}

// last returns the seal of the last load, or zero.
func (s *sealer) last() plan.Version {
	if s.Previous.Edition == nil || s.Target.Existing == nil {
		return plan.Version{}
	}
	return s.Previous.Edition.Seal
}

// intact reports whether the table is as the last load left it.
func (s *sealer) intact() bool {
	return s.last().Method != "" && s.version(s.last().Method, s.Target.Existing).Is(s.last())
}

// lacksGuard reports whether a guard should be put on the table once it is large. One that has stopped working is replaced once.
func (s *sealer) lacksGuard() bool {
	return s.guard != nil && s.token.Method == "" && (!s.isGuarded() || s.last().Method == plan.ByGuard)
}

// improvable reports whether a run that has nothing to load should still seal the table in a cheaper way.
func (s *sealer) improvable() bool {
	if s.committed.Method != "" {
		// A small table's checksum is quicker to take again than a record is to save, unless others are being saved.
		return s.last().Method != plan.ByToken && (s.last().Rows >= s.Dialect.CheapChecksum || s.snapshot.HasWritten())
	}
	return s.token.Method != "" && s.last().Method != plan.ByGuard || s.lacksGuard() && s.last().Rows >= s.guardFrom()
}

// guardFrom is the size from which a table gets a guard.
func (s *session) guardFrom() int64 {
	if s.Options.PreferChanges {
		return 5
	} else if !s.Dialect.HasRowVersions() { // a checksum is the slower scan
		return worthGuarding / 5
	}
	return worthGuarding
}

// asOwn marks the writes that a function appends as Quern's own.
func (s *sealer) asOwn(write func()) {
	if !s.isGuarded() {
		write()
		return
	}
	enter := s.guard.Enter()
	if !s.Dialect.TransactionalDDL { // the mark outlasts a rollback
		enter.Undo.SQL = s.guard.Leave().SQL
	}
	s.script.Add(enter)
	write()
	s.script.Add(s.guard.Leave())
}

// seal appends the statements that read the version after the load. A scan is sent only if a condition holds.
func (s *sealer) seal(table *types.Table, scanIf *plan.Condition) {
	isLarge, install := s.needsGuard, func() { s.install(s.guard) }
	method := s.scanMethod(table)
	scan := func() {
		if method == plan.ByWriters && s.Target.Existing == nil {
			s.read(method, s.Dialect.Versioning.OfNew(s.Dialect, table))
		} else {
			s.read(method, s.versionQuery(method, table))
		}
	}
	switch {
	case s.token.Method != "":
		if s.Dialect.ReadsSnapshot { // elsewhere a later token could hide an edit that was made meanwhile
			s.read(plan.ByGuard, "SELECT "+s.guard.Token())
		}
	case s.guard != nil && s.Target.Existing == nil && s.Dialect.TransactionalDDL:
		s.script.Branch(isLarge(plan.Inserted), func() {
			install()
			s.read(plan.ByGuard, "SELECT "+s.guard.Token())
		})
		s.script.Branch(isLarge(plan.Inserted).Otherwise("the table is small"), scan)
	case method != "":
		s.script.Branch(scanIf, scan)
		if s.lacksGuard() && s.last().Rows >= s.guardFrom() {
			install()
		} else if s.lacksGuard() {
			s.script.Branch(isLarge(s.after[method][0]), install)
		}
	}
}

func (s *sealer) read(method plan.Method, sql string) {
	s.after[method] = s.readSeal("the table", method, sql)
}

// readSeal appends the query for the version of a table that has just been written.
func (s *session) readSeal(table string, method plan.Method, sql string) awaited {
	into := await("seal of "+table+" by "+string(method), versionCells[method])
	s.script.Add(plan.Statement{Kind: plan.Read, Purpose: "seal " + table + ", so that an outside edit will show", SQL: sql, Into: into})
	return into
}

// needsGuard returns the condition that a slot counts enough of a table's rows.
func (s *session) needsGuard(rows plan.Slot) *plan.Condition {
	return &plan.Condition{Plus: []plan.Slot{rows}, Margin: s.guardFrom() - 1, Meaning: "the table is large"}
}

// install puts a guard on its table. Where DDL commits, it waits until the transaction has, and is then sent last first.
func (s *session) install(guard *capture.Guard) {
	statements := slices.Concat(guard.Prepare(), guard.Install())
	if !s.Dialect.TransactionalDDL {
		slices.Reverse(statements)
	}
	for _, statement := range statements {
		statement.Deferred = !s.Dialect.TransactionalDDL
		s.script.Add(statement)
	}
}

// sealed returns the version that a statement has read after the load, or the token if none needed to. It may be zero.
func (s *sealer) sealed(slots plan.Slots) plan.Version {
	for method, into := range s.after {
		version := parseVersion(method, into.row(slots))
		if version.Method == plan.ByGuard { // later transactions of the run may read the token
			s.Target.Schema.Add(cmp.Or(s.Connection.Table(s.guard.Edits), &types.Table{Name: s.guard.Edits}))
		}
		if version.Method != "" {
			return version
		}
	}
	if s.Dialect.ReadsSnapshot {
		return plan.Version{}
	}
	return s.token
}
