package runner

import (
	"math/big"
	"slices"

	"github.com/quern-dev/quern/compiler"
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects/types"
)

// tablesInQuery is how many tables one query scans.
const tablesInQuery = 100

// proofs holds the versions of tables as one transaction sees them. Every statement of it sees the same rows,
// so a version can be read long after the load that it describes, as long as nothing has written the table since.
type proofs struct {
	versions map[types.TableName]plan.Version
	// rewritten holds the sizes of the tables whose every row the transaction wrote. Their versions need no scan.
	rewritten map[types.TableName]int64
	// unrecorded are the proofs of datasets that have been loaded, whose versions are still to be read.
	unrecorded []*plan.Proof
	recorded   []*plan.Proof
	// outOfTurn is true once the transaction may have written, or may yet write, a table after a dataset that reads it.
	outOfTurn bool
	// spilled is true once it has written a table that is set up to change others.
	spilled bool

	moment  plan.Moment
	ownHash int64
}

func newProofs() proofs {
	return proofs{versions: map[types.TableName]plan.Version{}, rewritten: map[types.TableName]int64{}}
}

// Snapshot implements compiler.Warehouse.
func (c *connection) Snapshot() compiler.Snapshot {
	if c.transaction == nil || c.dialect.Versioning == nil {
		return nil
	}
	return c.transaction
}

// Version implements compiler.Snapshot.
func (t *transaction) Version(table types.TableName) (plan.Version, error) {
	err := t.readVersions(table)
	return t.proofs.versions[table], err
}

// Moment implements compiler.Snapshot.
func (t *transaction) Moment() (plan.Moment, error) {
	if t.proofs.moment.Own == 0 {
		rows, err := t.readProof("read the transaction's place among the others", t.connection.dialect.Versioning.Moment)
		if err != nil {
			return plan.Moment{}, err
		}
		t.proofs.moment, t.proofs.ownHash = plan.Moment{Horizon: rows[0][0].Int(), Own: rows[0][1].Int()}, rows[0][2].Int()
	}
	return t.proofs.moment, nil
}

func (t *transaction) readProof(purpose, sql string) ([]types.Row, error) {
	result, err := t.work.query(t.connection, plan.Statement{Kind: plan.Read, Purpose: purpose, SQL: sql})
	return result.Rows, err
}

// prove reports whether a dataset is current. If it is not, it gets ready for the dataset's statements.
func (t *transaction) prove(p *plan.Dataset) (bool, error) {
	if p.Landings != nil {
		t.outdate(p.Writes)
	}
	if current, err := t.isCurrent(p); current || err != nil {
		return current, err
	}
	reads := func(proof *plan.Proof) bool {
		return slices.ContainsFunc(proof.Tables, func(table types.TableName) bool { return slices.Contains(p.Writes, table) })
	}
	if p.Disturbs || slices.ContainsFunc(t.proofs.unrecorded, reads) {
		t.proofs.outOfTurn, t.proofs.spilled = true, t.proofs.spilled || p.Spills
		if err := t.fillRecords(); err != nil {
			return false, err
		}
	}
	if t.outdate(p.Writes); p.Disturbs {
		clear(t.proofs.versions)
		clear(t.proofs.rewritten)
	}
	return false, nil
}

func (t *transaction) isCurrent(p *plan.Dataset) (bool, error) {
	if p.Unchanged || p.Proof == nil || p.Proof.Last == nil {
		return p.Unchanged, nil
	}
	for _, table := range p.Proof.Tables {
		if version, err := t.Version(table); err != nil || version != p.Proof.Last[table.String()] {
			return false, err
		}
	}
	return true, nil
}

// awaitVersions notes a dataset that has been loaded.
func (t *transaction) awaitVersions(proof *plan.Proof, inserted int64) {
	if t.proofs.unrecorded = append(t.proofs.unrecorded, proof); proof.Rewrites {
		t.proofs.rewritten[proof.Record.Table] = inserted
	}
}

func (t *transaction) outdate(tables []types.TableName) {
	for _, table := range tables {
		delete(t.proofs.versions, table)
		delete(t.proofs.rewritten, table)
	}
}

func (t *transaction) readVersions(tables ...types.TableName) error {
	const purpose = "read the versions of the rows"
	var scanned, rewritten []types.TableName
	for _, table := range tables {
		if _, known := t.proofs.versions[table]; known {
			continue
		}
		t.proofs.versions[table] = ""
		if _, ours := t.proofs.rewritten[table]; ours {
			rewritten = append(rewritten, table)
		} else {
			scanned = append(scanned, table)
		}
	}
	for some := range slices.Chunk(scanned, tablesInQuery) {
		rows, err := t.readProof(purpose, t.connection.dialect.CensusOf(some))
		if err != nil {
			return err
		}
		for _, row := range rows {
			t.proofs.versions[some[row[0].Int()-1]] = plan.NewVersion(row[2].Text, row[3].Text, row[1].Text)
		}
	}
	if rewritten == nil {
		return nil
	} else if _, err := t.Moment(); err != nil {
		return err
	}
	rows, err := t.readProof(purpose, t.connection.dialect.StorageOf(rewritten))
	for _, row := range rows {
		table := rewritten[row[0].Int()-1]
		count := big.NewInt(t.proofs.rewritten[table])
		t.proofs.versions[table] = plan.NewVersion(count.String(), new(big.Int).Mul(count, big.NewInt(t.proofs.ownHash)).String(), row[1].Text)
	}
	return err
}

// recordVersions completes the records, once every dataset has been loaded.
func (t *transaction) recordVersions() error {
	if err := t.fillRecords(); err != nil || !t.proofs.spilled {
		return err
	}
	return t.distrustOwnRows()
}

// distrustOwnRows withdraws the versions of the tables that hold a row of this transaction. A trigger may have written
// that row again, or may at the commit, and it would keep its writer.
func (t *transaction) distrustOwnRows() error {
	own := map[types.TableName]bool{}
	for some := range slices.Chunk(tablesOf(t.proofs.recorded), tablesInQuery) {
		rows, err := t.readProof("find the tables that a trigger could change unseen", t.connection.dialect.OwnAmong(some))
		if err != nil {
			return err
		}
		for _, row := range rows {
			own[some[row[0].Int()-1]] = true
		}
	}
	for _, proof := range t.proofs.recorded {
		for _, table := range proof.Tables {
			if versions := proof.Record.Versions; own[table] {
				versions[table.String()] = versions[table.String()].Unproved()
			}
		}
	}
	return nil
}

// tablesOf lists the tables of some proofs, each once.
func tablesOf(proofs []*plan.Proof) (tables []types.TableName) {
	listed := map[types.TableName]bool{}
	for _, proof := range proofs {
		for _, table := range proof.Tables {
			if !listed[table] {
				listed[table], tables = true, append(tables, table)
			}
		}
	}
	return tables
}

// fillRecords puts the versions into the records of the datasets loaded so far.
func (t *transaction) fillRecords() error {
	if t.proofs.unrecorded == nil {
		return nil
	}
	moment, err := t.Moment()
	if err != nil {
		return err
	} else if err := t.readVersions(tablesOf(t.proofs.unrecorded)...); err != nil {
		return err
	}
	if t.proofs.outOfTurn {
		moment.Own = 0
	}
	for _, proof := range t.proofs.unrecorded {
		proof.Record.Moment, proof.Record.Versions = &moment, map[string]plan.Version{}
		for _, table := range proof.Tables {
			proof.Record.Versions[table.String()] = t.proofs.versions[table]
		}
	}
	t.proofs.recorded, t.proofs.unrecorded = append(t.proofs.recorded, t.proofs.unrecorded...), nil
	return nil
}
