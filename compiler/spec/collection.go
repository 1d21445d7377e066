package spec

import (
	"regexp"
	"strings"
	"time"
)

// Collection is a table on a connection that holds documents.
type Collection struct {
	Connection, Name Text
	// Mentions is all the text in which the dataset can name a field, in lower case. It is empty if it may read any.
	Mentions string
}

// Needs reports whether the dataset may read one of the documents' fields.
func (c *Collection) Needs(field string) bool {
	field = strings.ToLower(strings.TrimSpace(field))
	if c.Mentions == "" || strings.ContainsAny(field, "\"'`]") { // a mention may have escaped those
		return true
	}
	asWord, err := regexp.Compile(`(^|[^\pL\pN_])` + regexp.QuoteMeta(field) + `($|[^\pL\pN_])`)
	return err != nil || asWord.MatchString(c.Mentions)
}

// Since returns the source of a collection's documents that are not stamped before a time.
func (s *Source) Since(from time.Time) *Source {
	recent := *s
	recent.From = from
	return &recent
}

// IsInspected reports whether the source's columns are found from its values: it is a file, a URL or a collection.
func (s *Source) IsInspected() bool { return s.File != nil || s.URL != nil || s.Collection != nil }

// HoldsDocuments reports whether a connection is to MongoDB, which can only be a source.
func (p *Project) HoldsDocuments(connection string) bool {
	address, err := p.Resolve(p.Connections[connection])
	if err != nil { // opening it will say so
		address = p.Connections[connection].Value
	}
	scheme, _, _ := strings.Cut(address, ":")
	return strings.EqualFold(scheme, "mongodb") || strings.EqualFold(scheme, "mongodb+srv")
}

// readCollection turns a table on such a connection into a source of its own kind.
func readCollection(r *reader, source *Source) {
	switch {
	case source.SQL.IsSet():
		r.fail(source.Pos, "the connection %s is to MongoDB, which has no SQL", source.Connection.Value).WithHint("name a collection with table")
	case source.Sync.Mode == SyncTriggers:
		r.fail(source.Sync.Pos, "a collection cannot have triggers").WithHint("write sync: {timestamp: field}")
	}
	if source.Table.IsSet() {
		source.Collection = &Collection{Connection: source.Connection, Name: source.Table}
		source.Connection, source.Table = Text{}, Text{}
	}
}

// noteMentions tells each collection which of its fields can be left on the server.
func (p *Project) noteMentions() {
	for _, space := range p.Spaces {
		for _, dataset := range space.Datasets {
			for source := range dataset.Sources() {
				if source.Collection != nil {
					source.Collection.Mentions = mentionsIn(dataset)
				}
			}
		}
	}
}

func mentionsIn(d *Dataset) string {
	if d.Fields == nil || d.NativeWhere.IsSet() {
		return ""
	}
	texts := append([]Text{d.Where}, d.OrderBy...)
	for _, field := range d.Fields {
		if strings.Contains(field.Name.Value, "*") || field.Native.IsSet() {
			return ""
		}
		texts = append(texts, field.Expression, field.Source, field.Function)
		if !field.Expression.IsSet() && !field.Source.IsSet() {
			texts = append(texts, field.Name)
		}
	}
	for source := range d.Sources() {
		if source.Steps != nil { // a step such as distinct reads columns without naming them
			return ""
		}
		texts = append(texts, source.Where, source.Sync.Timestamp)
		for _, column := range source.Types {
			texts = append(texts, column.Name)
		}
	}
	for _, join := range d.Joins {
		texts = append(texts, join.On)
	}
	if d.Partition != nil {
		texts = append(texts, d.Partition.By)
	}
	var all strings.Builder
	for _, text := range texts {
		all.WriteString(strings.ToLower(text.Value) + "\n")
	}
	return all.String()
}
