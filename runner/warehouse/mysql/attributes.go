package mysql

import (
	"regexp"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

var (
	onUpdate = regexp.MustCompile(`(?i)on update \w+(\(\d*\))?`)
	// unescape undoes the escaping that MySQL adds to an expression in information_schema.
	unescape = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
)

// definition is what information_schema says of a column besides its type.
type definition struct {
	fallback                          types.Value
	extra, expression, comment, check string
}

// attributes restates what follows the type and collation in a column's definition.
func (s *session) attributes(column types.Column, d definition) string {
	var parts []string
	add := func(wanted bool, part string) {
		if wanted {
			parts = append(parts, part)
		}
	}
	if !s.isMariaDB() {
		d.expression = unescape.Replace(d.expression)
	}
	add(column.Generated, "GENERATED ALWAYS AS ("+d.expression+")")
	add(column.Generated && strings.Contains(d.extra, "STORED"), "STORED")
	add(column.NotNull, "NOT NULL")
	// Some servers make a timestamp NOT NULL unless it says otherwise.
	add(!column.NotNull && !column.Generated && column.Type.Kind == types.TimestampTZ, "NULL")
	fallback := s.defaultSQL(column.Type, d)
	add(d.fallback.Valid && fallback != "NULL", "DEFAULT "+fallback)
	add(onUpdate.MatchString(d.extra), strings.ToUpper(onUpdate.FindString(d.extra)))
	add(column.Identity, "AUTO_INCREMENT")
	add(strings.Contains(d.extra, "INVISIBLE"), "INVISIBLE")
	add(d.comment != "", "COMMENT "+base.EscapedLiteral(d.comment))
	add(d.check != "", "CHECK ("+d.check+")")
	return strings.Join(parts, " ")
}

// defaultSQL spells a default. MariaDB gives it as SQL, and MySQL mostly as a bare value.
func (s *session) defaultSQL(t types.Type, d definition) string {
	text, computed := d.fallback.Text, strings.Contains(d.extra, "DEFAULT_GENERATED")
	switch {
	case s.isMariaDB(), computed && strings.HasPrefix(text, "CURRENT_TIMESTAMP"):
		return text
	case computed:
		return "(" + unescape.Replace(text) + ")"
	case strings.HasPrefix(t.Native, "bit("), t.Kind == types.Binary && strings.HasPrefix(text, "0x") && text != "0x":
		return text
	case t.Kind == types.Binary && text == "0x":
		return "''"
	}
	return base.EscapedLiteral(text)
}
