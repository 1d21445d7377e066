package yamledit

import (
	"slices"
	"strings"
)

// Replace returns the text with another value in a node's place. A comment beside the old value stays beside the first line
// of the new one, and those inside it move above.
func (d *Document) Replace(n *Node, value Value) string {
	start, written := n.start, indent(value.render(n.inFlow()), d.column(n.start))
	switch {
	case n.Key != nil:
		start, written = d.pastColon(n.Key), indent(afterColon(value, n.inFlow()), d.column(n.Key.start))
		if n.anchor != "" {
			written = " &" + n.anchor + written
		}
		if start == n.Key.end {
			written = ":" + written
		}
	case n.IsEmpty():
		written = " " + written
	case n.anchor != "":
		written = "&" + n.anchor + " " + written
	}
	inside, end := d.comments(n, start), n.end
	beside := d.text[end:d.lineEnd(end)]
	if header := d.headerComment(n); header != "" {
		inside, beside = inside[:len(inside)-1], header
	}
	if !n.inFlow() {
		end = d.lineEnd(end)
		firstLine := strings.IndexByte(written+"\n", '\n')
		written = written[:firstLine] + beside + written[firstLine:]
	}
	return d.splice(start, end, written, inside)
}

// splice returns the text with other text for a stretch, and with comments above the line on which that starts.
func (d *Document) splice(start, end int, written string, comments []string) string {
	above := d.lineStart(start)
	margin := d.text[above : len(d.text)-len(strings.TrimLeft(d.text[above:], " "))]
	var kept strings.Builder
	for _, comment := range comments {
		kept.WriteString(margin + comment + "\n")
	}
	return d.text[:above] + kept.String() + d.text[above:start] + written + d.text[end:]
}

// Set returns the text with a value for a mapping's key. A new key goes after the last of the keys listed, or else last.
// The mapping may be an empty value, or nil for the Root of an empty document.
func (d *Document) Set(mapping *Node, key string, value Value, after ...string) string {
	entry := Entry{key, value}
	switch old := mapping.Get(key); {
	case old != nil:
		return d.Replace(old, value)
	case mapping == nil:
		return d.Begin(BlockMap{entry})
	case len(mapping.Children) == 0:
		return d.Replace(mapping, BlockMap{entry})
	}
	previous := mapping.Children[len(mapping.Children)-1]
	for _, child := range mapping.Children {
		if slices.Contains(after, child.Key.Text) {
			previous = child
		}
	}
	return d.AddAfter(previous, entry)
}

// Begin returns the text of a document that has no Root, with a value below its comments.
func (d *Document) Begin(root Value) string {
	return strings.TrimLeft(strings.TrimRight(d.text, "\n")+"\n", "\n") + root.render(false) + "\n"
}

// AddApart is Set for a new last key of a mapping that has others. Outside brackets, a blank line goes before it.
func (d *Document) AddApart(mapping *Node, entry Entry) string {
	if mapping.flow {
		return d.Set(mapping, entry.Key, entry.Value)
	}
	last := mapping.Children[len(mapping.Children)-1]
	at := d.lineEnd(last.end)
	for next := at; next < len(d.text); { // indented comments below the last entry are part of it
		line := d.text[next+1 : d.lineEnd(next+1)]
		next += 1 + len(line)
		if strings.HasPrefix(line, " ") && strings.HasPrefix(strings.TrimSpace(line), "#") {
			at = next
		} else if strings.TrimSpace(line) != "" {
			break
		}
	}
	return d.text[:at] + "\n" + indent("\n"+entry.render(false), d.column(last.Key.start)) + d.text[at:]
}

// AddAfter returns the text with an entry after another. In a list, only the entry's value counts.
func (d *Document) AddAfter(previous *Node, entry Entry) string {
	switch parent := previous.parent; {
	case parent.bare:
		return d.text[:parent.start] + "{" + d.text[parent.start:parent.end] + ", " + entry.render(true) + "}" + d.text[parent.end:]
	case parent.IsMapping():
		return d.insertAfter(previous, entry.render(parent.flow))
	case parent.flow:
		return d.insertAfter(previous, entry.Value.render(true))
	}
	return d.insertAfter(previous, dashed(entry.Value))
}

func (d *Document) insertAfter(previous *Node, written string) string {
	at := previous.end
	if previous.inFlow() {
		written = ", " + written
	} else {
		at, written = d.lineEnd(at), indent("\n"+written, d.column(d.opening(previous)))
	}
	return d.text[:at] + written + d.text[at:]
}

// Remove returns the text without a node's entry and its comments.
func (d *Document) Remove(n *Node) string {
	start, end := d.extent(n)
	return d.cut(n, start, end, nil)
}

// Clear is Remove for an entry whose comments stay.
func (d *Document) Clear(n *Node) string {
	start, end := n.first(), n.end
	if !n.inFlow() {
		start, end = d.opening(n), d.lineEnd(end)
		if strings.TrimSpace(d.text[d.lineStart(start):start]) == "" {
			start = d.lineStart(start)
		}
	}
	return d.cut(n, start, end, append(d.commentsWithin(n), commentsIn(d.text[n.end:end])...))
}

// cut takes out the stretch of an entry with what divides it from the others, and leaves some comments above.
func (d *Document) cut(n *Node, start, end int, comments []string) string {
	siblings := n.parent.Children
	if len(siblings) == 1 && (n.parent.parent != nil || n.inFlow()) {
		if n.parent.IsList() {
			return d.Replace(n.parent, List{})
		}
		return d.Replace(n.parent, Map{})
	}
	at := slices.Index(siblings, n)
	switch last := at+1 == len(siblings); {
	case !n.inFlow() && (start == d.lineStart(start) || last):
		end = min(end+1, len(d.text))
	case !n.inFlow():
		// The entry shares its line with a dash, which the next entry takes over.
		next, _ := d.extent(siblings[at+1])
		comments, end = append(comments, commentsIn(d.text[end:next])...), len(d.text)-len(strings.TrimLeft(d.text[next:], " "))
	case !last:
		comma := d.skip(end, " \t\n")
		comments, end = append(comments, commentsIn(d.text[end:comma])...), len(d.text)-len(strings.TrimLeft(d.text[comma+1:], " "))
	case !strings.Contains(d.text[siblings[at-1].end:start], "#"):
		start = siblings[at-1].end
	case strings.HasPrefix(d.text[end:], ","):
		end++
	}
	return d.splice(start, end, "", comments)
}

// SwapWithNext returns the text with an entry, which is not the last, and the next in each other's place.
func (d *Document) SwapWithNext(n *Node) string {
	aStart, aEnd := d.extent(n)
	bStart, bEnd := d.extent(n.parent.Children[slices.Index(n.parent.Children, n)+1])
	first, between, second := d.text[aStart:aEnd], d.text[aEnd:bStart], d.text[bStart:bEnd]
	if !n.inFlow() && aStart > d.lineStart(aStart) { // The first entry shares its line with a dash.
		first, second = strings.Repeat(" ", d.column(aStart))+first, strings.TrimLeft(second, " ")
	}
	return d.text[:aStart] + second + between + first + d.text[bEnd:]
}

// Rename returns the text with another key for a mapping's value.
func (d *Document) Rename(n *Node, key string) string {
	return d.text[:n.Key.start] + Scalar(key).render(n.inFlow()) + d.text[n.Key.end:]
}

// opening is where an entry outside brackets starts: at its key or its dash.
func (d *Document) opening(n *Node) int {
	if n.Key != nil {
		return n.Key.start
	}
	if at := slices.Index(n.parent.Children, n); at > 0 {
		return d.skip(n.parent.Children[at-1].end, " \t\n")
	}
	at := n.parent.start
	for d.text[at] != '-' { // The list has an anchor or a tag.
		at = d.skip(d.lineEnd(at), " \t\n")
	}
	return at
}

// extent is the stretch of an entry. Outside brackets that is its whole lines and the comments right above, without the last \n.
func (d *Document) extent(n *Node) (start, end int) {
	if n.inFlow() {
		return n.first(), n.end
	}
	start, end = d.opening(n), d.lineEnd(n.end)
	if strings.TrimSpace(d.text[d.lineStart(start):start]) != "" {
		return start, end
	}
	floor := 0
	if at := slices.Index(n.parent.Children, n); at > 0 {
		floor = n.parent.Children[at-1].end
	}
	for start = d.lineStart(start); start > 0; {
		above := d.lineStart(start - 1)
		if above < floor || !strings.HasPrefix(strings.TrimSpace(d.text[above:start]), "#") {
			break
		}
		start = above
	}
	return start, end
}
