package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// remarks are the keys of a dataset or a field that have no bearing on what a run builds.
var remarks = []string{"description", "label", "tags", "tests", "was"}

// recipeOf returns a digest of a dataset as it is written, with the functions and the values of the tokens that it names.
func recipeOf(project *Project, dataset *node) string {
	var text strings.Builder
	for _, entry := range slices.SortedFunc(slices.Values(dataset.entries), func(a, b entry) int { return strings.Compare(a.key.Value, b.key.Value) }) {
		if slices.Contains(remarks, entry.key.Value) {
			continue
		}
		toSettings := -1
		if entry.key.Value == "fields" {
			toSettings = 2 // past the list and the field's name
		}
		text.WriteString(entry.key.Value)
		writeRecipe(&text, entry.value, toSettings)
	}
	digest := sha256.Sum256([]byte(text.String() + namedIn(project, text.String())))
	return hex.EncodeToString(digest[:8])
}

// writeRecipe writes a node, without the remarks that are some levels below it.
func writeRecipe(text *strings.Builder, n *node, toRemarks int) {
	fmt.Fprintf(text, "(%d %s", len(n.text.Value), n.text.Value)
	if n.text.Quoted && isNull(n.text.Value) {
		text.WriteByte('"')
	}
	for _, item := range n.items {
		writeRecipe(text, item, toRemarks-1)
	}
	for _, entry := range n.entries {
		if toRemarks != 0 || !slices.Contains(remarks, entry.key.Value) {
			fmt.Fprintf(text, " %q", entry.key.Value)
			writeRecipe(text, entry.value, toRemarks-1)
		}
	}
	text.WriteByte(')')
}

// namedIn spells out the project's functions and tokens whose names are among the words of a text, or of those functions.
func namedIn(project *Project, text string) string {
	if len(project.Functions)+len(project.Tokens) == 0 {
		return ""
	}
	var named []string
	words, hasTokens := map[string]bool{}, false
	for todo := []string{text}; len(todo) > 0; todo = todo[1:] {
		hasTokens = hasTokens || strings.Contains(todo[0], "{{")
		for word := range strings.FieldsFuncSeq(strings.ToLower(todo[0]), isNotInWord) {
			if function := project.Functions[word]; function != nil && !words[word] {
				named, todo = append(named, fmt.Sprint(word, function.Parameters, function.Text.Value)), append(todo, function.Text.Value)
			}
			words[word] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(project.Tokens)) {
		isAbsent := func(word string) bool { return !words[word] }
		if token := project.Tokens[name]; hasTokens && !slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(name), isNotInWord), isAbsent) {
			named = append(named, fmt.Sprint(name, token.Type, token.Value))
		}
	}
	return fmt.Sprintf("%q", named)
}

func isNotInWord(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
