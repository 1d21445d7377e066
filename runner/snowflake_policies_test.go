package runner_test

import "testing"

// The mock runs no SQL, so this shows what is asked, and what a run makes of an answer without a token.
func TestSnowflakeNeverSkipsATableWithAPolicy(t *testing.T) {
	a := newCountedAccount(t, 4, 10)
	a.wantRun(idleStatements)
	a.wantSent(true, `REGEXP_INSTR\(asked.ddl, .*MASKING\|ROW ACCESS.*tag_references\('RAW', 'SCHEMA'\).*GET_DDL\('TABLE', 'RAW.S2'\)`)
	a.protect("RAW.S2")
	a.wantRun(savingStatements+2*statementsPerChange, "t2", "t3")
	a.wantRun(savingStatements+2*statementsPerChange, "t2", "t3")
}
