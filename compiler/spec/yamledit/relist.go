package yamledit

import "strings"

// Item is one item of a list that Relist writes.
type Item struct {
	Value Value
	// Old is the entry whose place and comments it takes, or nil. With Same set, that is copied as written where it can be.
	Old  *Node
	Same bool
}

// Relist returns the text with a list of items in place of a mapping's value, in the layout that this had.
func (d *Document) Relist(n *Node, items []Item) string {
	var values List
	for _, item := range items {
		values = append(values, item.Value)
	}
	switch {
	case n.alias || len(n.Children) == 0:
		return d.Replace(n, values)
	case !n.flow:
		return d.relistBlock(n, items)
	}
	start := n.start + strings.IndexAny(d.text[n.start:], "[{") // an anchor stays
	if !strings.Contains(d.text[start:n.end], "\n") {
		return d.text[:start] + values.render(true) + d.text[n.end:]
	}
	comments := d.flowComments(n, start)
	var lines strings.Builder
	for _, item := range items {
		lines.WriteString("\n" + commented(item.Value.render(true)+",", comments[item.Old]))
	}
	return d.text[:start] + indent("["+indent(lines.String(), 2)+"\n]", d.column(n.Key.start)) + d.text[n.end:]
}

// relistBlock moves with each entry the lines between it and the one before.
func (d *Document) relistBlock(n *Node, items []Item) string {
	start, above := d.lineEnd(n.Key.end), map[*Node]int{}
	end := start
	for _, child := range n.Children {
		above[child], end = end, d.lineEnd(child.end)
	}
	column := d.column(d.opening(n.Children[0]))
	var lines strings.Builder
	for _, item := range items {
		written := dashed(item.Value)
		switch old := item.Old; {
		case old == nil:
		case item.Same && n.IsList():
			lines.WriteString(d.text[above[old]:d.lineEnd(old.end)])
			continue
		default:
			lines.WriteString(d.text[above[old]:max(above[old], d.lineStart(d.opening(old))-1)])
			written = commented(written, append(d.commentsWithin(old), commentsIn(d.text[old.end:d.lineEnd(old.end)])...))
		}
		lines.WriteString(indent("\n"+written, column))
	}
	return d.text[:start] + lines.String() + d.text[end:]
}

// flowComments gives each comment in brackets to the entry that it follows on its line, or else to the next.
func (d *Document) flowComments(n *Node, start int) map[*Node][]string {
	comments := map[*Node][]string{}
	previous := n.Children[0]
	for _, child := range n.Children {
		beside, below, _ := strings.Cut(d.text[start:max(start, child.first())], "\n")
		comments[previous] = append(comments[previous], commentsIn(beside)...)
		comments[child] = append(append(comments[child], commentsIn(below)...), d.commentsWithin(child)...)
		previous, start = child, child.end
	}
	comments[previous] = append(comments[previous], commentsIn(d.text[start:max(start, n.end)])...)
	return comments
}

// commented puts a lone comment beside an entry's first line, and several above it.
func commented(entry string, comments []string) string {
	if len(comments) != 1 {
		return strings.Join(append(comments, entry), "\n")
	}
	first, rest, more := strings.Cut(entry, "\n")
	if more {
		rest = "\n" + rest
	}
	return first + " " + comments[0] + rest
}
