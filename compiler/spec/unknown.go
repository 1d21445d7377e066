package spec

import "github.com/quern-dev/quern/compiler/diag"

// UnknownIdentity is the identity of a dimension's unknown member.
const UnknownIdentity = -1

// Unknown is the row of a dimension that stands for any which it lacks. The columns that it leaves out are NULL.
type Unknown struct {
	Pos    diag.Pos
	Values []Named
}

var unknownForm = then(pairs(literal, namedPair), func(_ *reader, n *node, values []Named) *Unknown { return &Unknown{n.text.Pos, values} })

func checkUnknown(r *reader, n *node, target Target) {
	if target.Unknown != nil && target.Identity == "" && (n.find("identity") != nil || r.lacks(n, "identity")) {
		r.fail(n.position("unknown"), "the unknown member is the row whose identity is -1, and this target has no identity").WithHint("add identity: NAME")
	}
}
