package spec

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/dialects/types"
)

type typeWithPos struct {
	of  *types.Type
	pos diag.Pos
}

var fieldSettingKeys = []key[FieldSettings]{
	optional("type", "The type that the value is converted to.",
		then(dataType, func(_ *reader, n *node, of types.Type) typeWithPos { return typeWithPos{&of, n.text.Pos} }),
		func(s *FieldSettings, v typeWithPos) { s.Type, s.TypePos = v.of, v.pos }),
	optional("default", "A value that replaces NULL.", literal, func(s *FieldSettings, v Text) { s.Default = v }),
	optional("label", "A title, as text or by language.", label, func(s *FieldSettings, v Label) { s.Label = v }),
	optional("description", "What the column holds.", freeText, func(s *FieldSettings, v string) { s.Description = v }),
	optional("secure_as", "The clearance that a reader needs, or none.", name, func(s *FieldSettings, v Text) { s.SecureAs = v }),
}

var criteriaForm = either(listNode,
	then(nonEmpty(&form[[]Text]{&schema{Type: []string{"array"}, Items: literal.schema}, list(literal).read}),
		func(_ *reader, _ *node, values []Text) *Criteria {
			if len(values) == 0 {
				return nil
			}
			return &Criteria{List: values}
		}),
	then(literal, func(_ *reader, _ *node, text Text) *Criteria { return &Criteria{Text: text} }),
)

var longFieldForm = then(object("a field", Field{}, slices.Concat([]key[Field]{
	optional("source", "The source column. The default is the field's name.", name, func(f *Field, v Text) { f.Source = v }),
	optional("function", "An expression in which # is the source.", expression, func(f *Field, v Text) { f.Function = v }),
	optional("native", "The engine's own SQL, in which # is the source.", expression, func(f *Field, v Text) { f.Native = v }),
	optional("criteria", "Keeps the rows whose source value matches.", criteriaForm, func(f *Field, v *Criteria) { f.Criteria = v }),
	optional("was", "The field's former name, whose column is renamed.", name, func(f *Field, v Text) { f.Was = v }),
	optional("hidden", "True makes the field filter without being a column.", boolean, func(f *Field, v bool) { f.Hidden = v }),
}, embedded(func(f *Field) *FieldSettings { return &f.FieldSettings }, fieldSettingKeys))...), func(r *reader, n *node, field Field) Field {
	if field.Function.IsSet() && field.Native.IsSet() {
		r.fail(n.position("native"), "a field cannot have both function and native").WithHint("keep one")
	}
	return field
})

// namedFields reads `name: expression` and `name: {…}`.
var namedFields = pairs(
	either(mappingNode, longFieldForm, then(expression, func(_ *reader, _ *node, text Text) Field { return Field{Expression: text} })),
	func(name Text, field Field) Field {
		field.Name = name
		return field
	},
)

// fieldItem is one entry of the list. A second name in it is usually a setting that lost its indent.
var fieldItem = either(mappingNode,
	&form[[]Field]{namedFields.schema, func(r *reader, n *node) []Field {
		if len(n.entries) > 1 {
			r.fail(n.entries[1].key.Pos, "an entry of fields has one name, and this is a second").
				WithHint("start another field with its own dash, or indent a field's settings further than its name")
			return nil
		}
		return namedFields.read(r, n)
	}},
	then(scalar("a field"), func(_ *reader, _ *node, name Text) []Field { return []Field{{Name: name, Alone: true}} }),
)

var fieldsForm = then(nonEmpty(either(mappingNode, namedFields, flat(fieldItem))), func(r *reader, _ *node, fields []Field) []Field {
	seen := nameSet{}
	return slices.DeleteFunc(fields, func(field Field) bool {
		needColumnName(r, field.Name)
		return !field.Hidden && !strings.HasSuffix(field.Name.Value, "*") && !seen.add(r, "field", field.Name)
	})
})
