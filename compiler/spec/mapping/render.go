package mapping

import (
	"maps"
	"slices"

	"github.com/quern-dev/quern/compiler/spec/yamledit"
)

func scalar(text string) yamledit.Value { return yamledit.Scalar(text) }

// value spells a cell that cellOf wrote.
func value(cell string) yamledit.Value {
	if text, wrapped := unwrap(cell); wrapped {
		return yamledit.Quoted(text)
	}
	return scalar(cell)
}

// settings returns the keys of the field's long form.
func (r *row) settings() (written yamledit.BlockMap) {
	put := func(key string, value yamledit.Value) {
		written = append(written, yamledit.Entry{Key: key, Value: value})
	}
	add := func(key, text string, spell func(string) yamledit.Value) {
		if text != "" {
			put(key, spell(text))
		}
	}
	add("source", r.Source, scalar)
	add("function", r.Function, scalar)
	add("native", r.Native, scalar)
	add("criteria", r.Criteria, value)
	if len(r.CriteriaList) > 0 {
		var values yamledit.List
		for _, cell := range r.CriteriaList {
			values = append(values, value(cell))
		}
		put("criteria", values)
	}
	add("type", r.Type, scalar)
	add("default", r.Default, value)
	if r.Hidden {
		put("hidden", scalar("true"))
	}
	add("label", r.Label, scalar)
	if len(r.Labels) > 0 {
		var labels yamledit.Map
		for _, language := range slices.Sorted(maps.Keys(r.Labels)) {
			labels = append(labels, yamledit.Entry{Key: language, Value: scalar(r.Labels[language])})
		}
		put("label", labels)
	}
	add("description", r.Description, scalar)
	add("secure_as", r.SecureAs, scalar)
	return written
}

// item returns the field as an item of fields.
func (r *row) item() yamledit.Value {
	switch settings := r.settings(); {
	case r.Expression != "":
		return yamledit.BlockMap{{Key: r.Name, Value: scalar(r.Expression)}}
	case settings != nil:
		return yamledit.BlockMap{{Key: r.Name, Value: settings}}
	}
	return scalar(r.Name)
}

// sameRow reports whether two rows are written alike.
func sameRow(a, b row) bool { return yamledit.Line(a.item()) == yamledit.Line(b.item()) }
