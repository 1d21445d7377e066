package designer

import (
	"fmt"
	"path"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/spec/yamledit"
)

// File is the text of a YAML or SQL file. The tree of a SQL file is that of the keys in its first comment.
type File struct {
	Text string
	Root *Node

	path     string
	document *yamledit.Document
}

// headerMargin stands in for the mark that starts a SQL file's keys, so that each keeps its column.
var headerMargin = strings.Repeat(" ", len(spec.HeaderStart))

// Parse reads a file's text, which has \n for line endings.
func Parse(path, text string) (f *File, err error) {
	f, yaml := &File{Text: text, path: path}, text
	if spec.IsSQL(path) {
		switch start, end := spec.FindHeader(text); {
		case start < 0:
			yaml = ""
		case end < 0:
			return nil, fmt.Errorf("the first comment holds the dataset's keys, and must end with %s", spec.HeaderEnd)
		default:
			yaml = strings.ReplaceAll(text[:start], "\t", " ") + headerMargin + text[start+len(headerMargin):end]
		}
	}
	f.document, err = yamledit.Parse(yaml)
	if err != nil {
		return nil, err
	}
	f.Root, err = treeOf(f.document)
	return f, err
}

// withYAML returns the file's text with other YAML. A SQL file has its first comment only while that holds something.
func (f *File) withYAML(yaml string) string {
	if !spec.IsSQL(f.path) {
		return yaml
	}
	before, after := "", "\n"+f.Text
	if start, end := spec.FindHeader(f.Text); start >= 0 {
		before, after = f.Text[:start], f.Text[end+len(spec.HeaderEnd):]
	}
	keys, besideMark := strings.CutPrefix(yaml, strings.ReplaceAll(before, "\t", " ")+headerMargin)
	switch {
	case strings.TrimSpace(yaml) == "":
		return before + strings.TrimPrefix(after, "\n")
	case !besideMark:
		keys = "\n" + yaml
	}
	return before + spec.HeaderStart + keys + spec.HeaderEnd + after
}

// Datasets returns the names of the datasets that a file defines, as far as its text can be read.
func Datasets(name, text string) []string {
	if spec.IsSQL(name) {
		return []string{strings.TrimSuffix(path.Base(name), path.Ext(name))}
	}
	names := []string{}
	if d, err := yamledit.Parse(text); err == nil {
		for _, dataset := range d.Root.Get("datasets").Items() {
			names = append(names, dataset.Key.String())
		}
	}
	return names
}
