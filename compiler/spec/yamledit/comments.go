package yamledit

import "strings"

// HasComments reports whether an entry has a comment above it, beside it or inside it.
func (d *Document) HasComments(n *Node) bool {
	start, end := d.extent(n)
	return strings.Contains(d.text[start:n.first()], "#") || strings.Contains(d.text[n.end:end], "#") || len(d.commentsWithin(n)) > 0
}

func (d *Document) commentsWithin(n *Node) []string {
	if n.Key != nil {
		return d.comments(n, n.Key.end)
	}
	return d.comments(n, n.start)
}

// comments returns the comments from an offset to a node's end: what follows a # outside the scalars.
func (d *Document) comments(n *Node, from int) (comments []string) {
	scan := func(to int) { comments = append(comments, commentsIn(d.text[from:max(from, to)])...) }
	var visit func(*Node)
	visit = func(n *Node) {
		if n.alias || !n.IsMapping() && !n.IsList() {
			scan(n.start)
			comments, from = append(comments, commentsIn(d.headerComment(n))...), n.end
			return
		}
		for _, child := range n.Children {
			if child.Key != nil {
				visit(child.Key)
			}
			visit(child)
		}
	}
	visit(n)
	scan(n.end)
	return comments
}

// headerComment returns the comment beside a block's | or >, with the space before it.
func (d *Document) headerComment(n *Node) string {
	if !n.IsBlock() {
		return ""
	}
	header := d.text[n.body:d.lineEnd(n.body)]
	marks, _, _ := strings.Cut(header, "#")
	if marks == header {
		return ""
	}
	return header[len(strings.TrimRight(marks, " \t")):]
}

// commentsIn returns the comments in a stretch that holds no scalar.
func commentsIn(stretch string) (comments []string) {
	for line := range strings.Lines(stretch) {
		if at := strings.IndexByte(line, '#'); at >= 0 {
			comments = append(comments, strings.TrimSpace(line[at:]))
		}
	}
	return comments
}
