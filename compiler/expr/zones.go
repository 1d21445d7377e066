package expr

import (
	"time"

	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// atTimeZone turns an instant into a zone's wall time, and a wall time or a date's midnight into its instant.
func (b *binder) atTimeZone(node *syntax.Node) *tree.Expr {
	timestamp, instant := types.Of(types.Timestamp), types.Of(types.TimestampTZ)
	moment := b.bindAs(node.Args[0], timestamp, types.Kind.IsMoment, "a date or timestamp")
	reported := len(*b.Mistakes)
	name := b.constantText(node.Args[1])
	to, sign := timestamp, 1
	if moment.Type.Kind != types.TimestampTZ {
		moment, to, sign = Widen(moment, timestamp), instant, -1
	}
	if len(*b.Mistakes) > reported || moment.IsNullLiteral() {
		return tree.Null(to)
	}
	if fixed, err := time.Parse("Z07:00", name); err == nil || name == "UTC" || name == "utc" {
		if _, offset := fixed.Zone(); offset != 0 {
			moment = AddTo(wallClock(moment), "second", tree.Int(sign*offset))
		}
		converted, err := Convert(moment, to)
		return b.orMistake(node, converted, err)
	}
	if zone, err := time.LoadLocation(name); err != nil || zone == time.Local || name == "" {
		b.fail(node.Args[1], "unknown time zone %q", name).WithHint("use a name such as Europe/Oslo or UTC, or an offset such as +02:00")
		return Invalid()
	}
	return tree.New(tree.AtTimeZone, to, moment).WithText(name)
}
