package runner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse/snowflake/snowflaketest"
)

// Snowflake needs no warehouse for a query that it has answered since the table's last change, if the text is the same.
func TestSnowflakeRunLeavesChecksQueriesCached(t *testing.T) {
	a := newCountedAccount(t, 2, 10)
	a.change("RAW.S0")
	a.Run()
	var cached []string
	ran := a.server.Statements()
	for _, statement := range ran {
		cached = append(cached, statement.SQL)
		if statement.SQL == "COMMIT" {
			cached = nil
		}
	}
	_, err := a.Runner().Check(t.Context())
	a.Must(err)
	reads := slices.DeleteFunc(a.server.Statements()[len(ran):], func(s snowflaketest.Statement) bool { return !strings.Contains(s.SQL, "FROM MART.") })
	if len(reads) != 2 || !slices.Contains(cached, reads[0].SQL) || !slices.Contains(cached, reads[1].SQL) {
		t.Errorf("check sent %v, and the run ended with %q", reads, cached)
	}
}
