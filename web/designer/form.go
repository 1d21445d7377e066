// Package designer shows a dataset's YAML as a form, and makes the form's edits in that text.
// It reads the YAML's own nodes, so the form still works while the definition has mistakes.
package designer

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec/yamledit"
)

// Form is the part of a dataset that the designer shows.
type Form struct {
	// Line is where the dataset starts in its file.
	Line   int      `json:"line"`
	Source Source   `json:"source"`
	Where  string   `json:"where"`
	Fields []Field  `json:"fields"`
	Key    []string `json:"key"`
	Option string   `json:"option"`
	Steps  []Step   `json:"steps"`
}

// Source is a dataset's from. Kind is one of SourceKinds, or empty for one that only the YAML can change.
type Source struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

// SourceKinds are the sources that the form can set. A name is a dataset, or else a table.
var SourceKinds = []string{"name", "table", "dataset", "file", "sql"}

// Field is one entry of fields.
type Field struct {
	Name string `json:"name"`
	// Source is empty for `name: expression`, whose expression is then in Function.
	Source   string `json:"source"`
	Function string `json:"function"`
	Criteria string `json:"criteria"`
	Hidden   bool   `json:"hidden"`
}

// Step is one entry of steps.
type Step struct {
	Verb    string `json:"verb"`
	YAML    string `json:"yaml"`
	Enabled bool   `json:"enabled"`
}

// Read returns the names of a space's datasets, and the form of one of them, which is nil if there is no such dataset.
func Read(text, dataset string) ([]string, *Form, error) {
	d, err := yamledit.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	names := []string{}
	for _, body := range d.Root.Get("datasets").Items() {
		names = append(names, body.Key.String())
	}
	body := d.Root.Get("datasets").Get(dataset)
	if body == nil {
		return names, nil, nil
	}
	form := &Form{
		Line: d.Line(body), Source: readSource(d, body.Get("from")), Where: body.Get("where").String(),
		Key: readKey(body), Option: body.Get("target").Get("option").String(), Fields: []Field{}, Steps: []Step{},
	}
	for _, item := range body.Get("fields").Items() {
		form.Fields = append(form.Fields, readField(d, item))
	}
	for _, item := range body.Get("steps").Items() {
		form.Steps = append(form.Steps, readStep(d, item))
	}
	return names, form, nil
}

func readSource(d *yamledit.Document, from *yamledit.Node) Source {
	if !from.IsMapping() {
		return Source{"name", from.String()}
	}
	for _, kind := range SourceKinds {
		if value := from.Get(kind); value.IsScalar() {
			return Source{kind, value.Text}
		}
	}
	return Source{Value: d.Source(from)}
}

func readKey(body *yamledit.Node) []string {
	key := body.Get("key")
	if key.IsScalar() {
		return []string{key.Text}
	}
	names := []string{}
	for _, column := range key.Items() {
		names = append(names, column.Text)
	}
	return names
}

// definition returns the value under a field's name, or nil for a column that stands alone.
func definition(item *yamledit.Node) *yamledit.Node {
	switch {
	case item.Key != nil:
		return item
	case item.IsMapping() && len(item.Children) > 0:
		return item.Children[0]
	}
	return nil
}

func readField(d *yamledit.Document, item *yamledit.Node) Field {
	settings := definition(item)
	switch {
	case settings == nil:
		return Field{Name: columnName(item.Text), Source: item.Text}
	case settings.IsScalar():
		return Field{Name: settings.Key.Text, Function: settings.Text}
	}
	field := Field{
		Name: settings.Key.Text, Source: settings.Key.Text, Function: settings.Get("function").String(),
		Criteria: settings.Get("criteria").String(), Hidden: strings.EqualFold(settings.Get("hidden").String(), "true"),
	}
	if source := settings.Get("source"); source.IsScalar() {
		field.Source = source.Text
	}
	if criteria := settings.Get("criteria"); criteria.IsList() {
		field.Criteria = d.Inline(criteria)
	}
	return field
}

// columnName is the name of the field that a column makes when it stands alone.
func columnName(source string) string {
	if quoted, found := strings.CutSuffix(source, `"`); found {
		return quoted[strings.LastIndexByte(quoted, '"')+1:]
	}
	if strings.HasSuffix(source, "*") {
		return source
	}
	return source[strings.LastIndexByte(source, '.')+1:]
}

func readStep(d *yamledit.Document, item *yamledit.Node) Step {
	step := Step{YAML: d.Source(item), Enabled: !strings.EqualFold(item.Get("enabled").String(), "false")}
	for _, value := range item.Children {
		if key := value.Key.String(); step.Verb == "" && !slices.Contains([]string{"name", "enabled", "on_error", "then", "else"}, key) {
			step.Verb = key
		}
	}
	return step
}
