package load

import (
	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// suspectRepeats appends a query that shows, in far fewer groups than there are keys, whether a table may repeat one.
// It returns the condition that it may, or nil if there is no such query.
func suspectRepeats(s *Script, t *target) *plan.Condition {
	rows := t.scan(s, "", t.columns)
	key := rel.IDs(t.key.columns(rows))
	if !s.Dialect.Has(tree.Block) || len(key) == 0 || rows.Ref(key[0]).Type.Kind != types.Integer {
		return nil
	}
	first, slot := rows.Ref(key[0]), t.slot("suspects")
	key[0] = rows.Define("block", tree.New(tree.Block, tree.IntegerType, first))
	grouping := rows.Grouping()
	total, different := grouping.Fold("total", tree.CountRows()), grouping.Fold("different", tree.Nullable(tree.CountInBlock, tree.IntegerType, first))
	grouping.By(key...)
	rows.Filter(tree.Test(tree.Greater, total, tree.FirstOf(tree.IntegerType, different, tree.Int(1)))) // all the NULLs are one key
	s.Read("see whether a key is repeated", Count(rows.Relation), slot)
	return &plan.Condition{Plus: []plan.Slot{slot}, Meaning: "a key is repeated"}
}
