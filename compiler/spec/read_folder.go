package spec

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quern-dev/quern/compiler/diag"
)

// The marks around the keys at the start of a SQL file.
const (
	HeaderStart = "/*---"
	HeaderEnd   = "---*/"
)

// banner matches a comment that only starts like a header: a longer rule, or a title on one line.
var banner = regexp.MustCompile(`^/\*---(?:-|[^:\n]*\*/)`)

// memberForm is a YAML file in a space's folder. It holds only datasets, since the settings are in the space's own file.
var memberForm = object("a file in a space's folder", Space{},
	optional("datasets", "The datasets by name.", datasetsForm, func(s *Space, v []*Dataset) { s.Datasets = v }),
)

// readMember reads a file of a space's folder, as the part of the space that it holds.
func readMember(r *reader, files projectFiles) *Space {
	if IsSQL(r.file.Path) {
		return &Space{Datasets: []*Dataset{readSQLFile(r, files)}}
	}
	root := r.open(files)
	part := memberForm.read(r, root)
	part.Broken = lostDatasets(r, root)
	return &part
}

// adopt adds the datasets of a file in the space's folder.
func (s *Space) adopt(r *reader, part *Space) {
	s.Broken = s.Broken || part.Broken
	for _, dataset := range part.Datasets {
		if first := s.Dataset(dataset.Name.Value); first != nil {
			r.fail(dataset.Name.Pos, "the space %s already has a dataset %q, in %s", s.Name, first.Name.Value, first.Path()).
				WithHint("rename one: folders and case do not tell datasets apart")
			continue
		}
		dataset.Space = s
		s.Datasets, s.datasets[strings.ToLower(dataset.Name.Value)] = append(s.Datasets, dataset), dataset
	}
}

// readSQLFile reads a file as the dataset that its header describes, with the rest as a sql source.
func readSQLFile(r *reader, files projectFiles) *Dataset {
	name := Text{Value: baseName(r.file.Path), Pos: diag.Pos{File: r.file}}
	p := parser{reporter: &r.reporter}
	keys, source := &node{kind: mappingNode}, &node{kind: badNode}
	if content, found := r.content(files); found && p.decode(content) {
		header, queryStart := p.parseHeader()
		if header.kind != emptyNode && r.expect(header, mappingNode, "the keys of a dataset") {
			keys = header
		}
		if query := textFrom(r.file, queryStart); query.Value != "" {
			source = &node{kind: mappingNode, entries: []entry{{Text{Value: "sql"}, &node{kind: scalarNode, text: query}}}}
		} else if r.mistakesMet == 0 {
			r.fail(name.Pos, "the file holds no query")
		}
	}
	if from := keys.find("from"); from != nil {
		r.fail(from.key.Pos, "a SQL file takes no from, as its query is the source")
	}
	keys.entries = slices.DeleteFunc(keys.entries, func(e entry) bool {
		return e.key.Value == "from" || strings.HasPrefix(e.key.Value, extensionPrefix)
	})
	keys.entries = append(keys.entries, entry{Text{Value: "from"}, source})
	r.partial = r.mistakesMet > 0
	return readDataset(r, name, keys)
}

// FindHeader returns the offsets of the marks around a SQL file's keys. The first is -1 if the file has no keys,
// and the second if their comment never ends.
func FindHeader(text string) (start, end int) {
	start = len(text) - len(strings.TrimLeft(text, " \t\n"))
	if !strings.HasPrefix(text[start:], HeaderStart) || banner.MatchString(text[start:]) {
		return -1, -1
	}
	keys, _, closed := strings.Cut(text[start+len(HeaderStart):], HeaderEnd)
	if !closed {
		return start, -1
	}
	return start, start + len(HeaderStart) + len(keys)
}

// parseHeader returns the YAML in a SQL file's first comment, and the offset at which the query starts.
func (p *parser) parseHeader() (header *node, queryStart int) {
	text := p.file.Text
	start, end := FindHeader(text)
	if start < 0 {
		return &node{}, 0
	}
	if end < 0 {
		p.fail(textFrom(p.file, start).Pos, "this comment holds the dataset's keys, and must end with %s", HeaderEnd)
		return &node{kind: badNode}, len(text)
	}
	// Spaces stand in for the mark, so that every key keeps its line and column.
	lead := strings.ReplaceAll(text[:start], "\t", " ") + strings.Repeat(" ", len(HeaderStart))
	return p.parseText(lead + text[len(lead):end]), end + len(HeaderEnd)
}

// textFrom returns a file's text from an offset on, without the space around it.
func textFrom(file *diag.File, offset int) Text {
	rest := strings.TrimLeft(file.Text[offset:], " \t\n")
	before, value := file.Text[:len(file.Text)-len(rest)], strings.TrimRight(rest, " \t\n")
	next := segment{line: strings.Count(before, "\n") + 1, column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1}
	text := Text{Value: value, Quoted: true, Pos: diag.Pos{File: file}, layout: &layout{value: value}}
	for line := range strings.Lines(value) {
		text.layout.segments = append(text.layout.segments, next)
		next = segment{next.offset + len(line), next.line + 1, 1}
	}
	text.Pos = text.Span(0, len(value))
	return text
}
