package spec

import (
	"net/url"
	"regexp"
	"strings"
)

// Link leads from a column's values to web pages.
type Link struct {
	Column Text
	// Template is an http or https URL, in which {name} stands for the row's value of that column.
	Template Text
}

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

var linksForm = pairs(then(expanded, func(r *reader, _ *node, template Text) Text {
	if !template.IsSet() {
		return template
	}
	sample := placeholder.ReplaceAllString(template.Value, "0")
	address, err := url.Parse(sample)
	switch {
	case strings.ContainsAny(sample, "{}"):
		r.fail(template.Pos, "this link has a brace that names no column").WithHint("a column is written {name}, and a brace itself %%7B or %%7D")
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "":
		r.fail(template.Pos, "a link must be an address that starts with http:// or https://")
	case address.User != nil:
		r.fail(template.Pos, "a link cannot hold a user or a password, since every reader is shown it")
	}
	return template
}), func(column, template Text) Link { return Link{column, template} })

// Columns returns the columns that the template names.
func (l Link) Columns() (names []Text) {
	for _, at := range placeholder.FindAllStringIndex(l.Template.Value, -1) {
		names = append(names, l.Template.Slice(at[0]+1, at[1]-1))
	}
	return names
}

// Address returns one row's link, with its values escaped. It is empty if one of them is missing, or would name another folder.
func (l Link) Address(value func(column string) (text string, found bool)) string {
	usable := true
	address := placeholder.ReplaceAllStringFunc(l.Template.Value, func(hole string) string {
		text, found := value(hole[1 : len(hole)-1])
		usable = usable && found && text != "." && text != ".."
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	})
	if !usable {
		return ""
	}
	return address
}

// LinkOf returns the template of a column's link, or empty text.
func (d *Dataset) LinkOf(column string) string {
	for _, link := range d.Links {
		if strings.EqualFold(link.Column.Value, column) {
			return link.Template.Value
		}
	}
	return ""
}
