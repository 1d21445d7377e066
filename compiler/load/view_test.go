package load

import (
	"strings"
	"testing"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/snowflake"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

func TestWhatHasAPolicyIsNotReplaced(t *testing.T) {
	for label, replace := range map[string]func(*Script, Load){
		"a view is redefined":    func(s *Script, load Load) { defineView(s, keptTable, load) },
		"a view becomes a table": func(s *Script, load Load) { dropOtherKind(s, keptTable, load) },
	} {
		for _, protected := range []bool{false, true} {
			s, load := newLoad(t, snowflake.New(snowflake.Baseline), spec.View, "id integer", "id integer")
			load.Existing.View = true
			s.Catalog.Ask = func(_ string, query *tree.Query) []types.Row {
				if sql, _ := s.Dialect.Select(query); protected && strings.Contains(sql, "GET_DDL") {
					return []types.Row{{types.ValueOf("a policy")}}
				}
				return nil
			}
			replace(s, load)
			if err := s.Mistakes.Err(); (err != nil) != protected || protected && !strings.Contains(err.Error(), "would drop a policy") {
				t.Errorf("%s, protected %t: %v", label, protected, err)
			}
		}
	}
}
