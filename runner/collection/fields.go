package collection

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// maxRemembered bounds the memory for a collection whose documents have ever new names.
const maxRemembered = 10_000

// fieldChoice leaves out the fields that a dataset does not read.
type fieldChoice struct {
	needs   func(string) bool
	known   map[string]bool
	trimmed []byte
}

func newFieldChoice(needs func(string) bool) *fieldChoice {
	return &fieldChoice{needs: needs, known: map[string]bool{key: true}}
}

func (f *fieldChoice) wants(name []byte) bool {
	wanted, known := f.known[string(name)]
	if !known {
		wanted = f.needs == nil || f.needs(string(name))
		if len(f.known) < maxRemembered {
			f.known[string(name)] = wanted
		}
	}
	return wanted
}

// projection names the fields to leave on the server. It does not name the wanted ones in their place,
// since the server matches names by case and Quern does not: a document that spells one differently would lose its value.
func (f *fieldChoice) projection(names []string) bson.D {
	unwanted := bson.D{}
	for _, name := range names {
		isPath := name == "" || name[0] == '$' || strings.Contains(name, ".")
		if !isPath && !f.wants([]byte(name)) {
			unwanted = append(unwanted, bson.E{Key: name, Value: 0})
		}
	}
	return unwanted
}

// trim drops the unwanted fields that the projection did not know of. The result lasts until the next call.
func (f *fieldChoice) trim(document bsoncore.Document) bsoncore.Document {
	if f.needs == nil {
		return document
	}
	start, trimmed := bsoncore.AppendDocumentStart(f.trimmed[:0])
	for rest := document[4 : len(document)-1]; len(rest) > 0; {
		element, after, ok := bsoncore.ReadElement(rest)
		if !ok {
			return document // reading it will say that it is damaged
		}
		if f.wants(element.KeyBytes()) {
			trimmed = append(trimmed, element...)
		}
		rest = after
	}
	f.trimmed, _ = bsoncore.AppendDocumentEnd(trimmed, start) // start is valid
	return f.trimmed
}
