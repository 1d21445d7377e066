package syntax

// IsPlain reports whether a call has nothing but its arguments.
func (n *Node) IsPlain() bool {
	return !n.Star && !n.Distinct && n.OrderBy == nil && n.Filter == nil && n.Over == nil
}

// Map returns a copy of a node in which change has replaced each node directly inside it.
func (n *Node) Map(change func(*Node) *Node) *Node {
	all := func(nodes []*Node) (changed []*Node) {
		for _, node := range nodes {
			changed = append(changed, change(node))
		}
		return changed
	}
	keys := func(order []Order) (changed []Order) {
		for _, key := range order {
			key.Node = change(key.Node)
			changed = append(changed, key)
		}
		return changed
	}
	result := *n
	result.Args, result.OrderBy = all(n.Args), keys(n.OrderBy)
	if n.Filter != nil {
		result.Filter = change(n.Filter)
	}
	if n.Over != nil {
		result.Over = &Window{PartitionBy: all(n.Over.PartitionBy), OrderBy: keys(n.Over.OrderBy), Frame: n.Over.Frame}
	}
	return &result
}
