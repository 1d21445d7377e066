package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/syntax"
	"github.com/quern-dev/quern/web/designer"
)

type vocabulary struct {
	// Schema is the JSON Schema of a space's file.
	Schema json.RawMessage `json:"schema"`
	// Functions are Quern's and the project's.
	Functions []string `json:"functions"`
	// Reserved are the words that name a column only in quotes.
	Reserved []string `json:"reserved"`
}

func getVocabulary(c *call, _ *noInput) (vocabulary, error) {
	names := slices.AppendSeq(expr.FunctionNames(), maps.Keys(c.version.Project.Functions))
	slices.Sort(names)
	return vocabulary{spec.SpaceSchema(), slices.Compact(names), syntax.ReservedWords()}, nil
}

type columnsQuestion struct {
	// Files are unsaved texts, by path.
	Files      map[string]string `json:"files,omitempty"`
	Definition *designer.Node    `json:"definition"`
}

type columnList struct {
	// Columns is empty if the definition has mistakes, or would call a URL that no saved file names.
	Columns []Column `json:"columns"`
}

// probeName is the dataset that a definition is tried as.
const probeName = "designer_column_probe"

func draftColumns(c *call, in *spaceBody[columnsQuestion]) (answer columnList, err error) {
	question := in.Body
	if err := question.Definition.Validate(); err != nil {
		return answer, refuse(http.StatusBadRequest, "%v", err)
	}
	folder, err := c.spaceFolder(in.Space)
	if err != nil {
		return answer, err
	}
	texts := map[string]string{
		fmt.Sprintf("%s/%s/%s.yaml", spec.SpacesDir, folder.Name, probeName): fmt.Sprintf("datasets: {%s: %s}", probeName, question.Definition.YAML()),
	}
	maps.Copy(texts, question.Files)
	draft, _, err := draftOf(c, folder, texts)
	if err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	answer.Columns = []Column{}
	probe := draft.Project.Dataset(folder.Name + "." + probeName)
	if probe == nil || namesNewAddress(c.version.Project, probe.Space) {
		return answer, nil
	}
	err = c.inWarehouse(func() error {
		described, err := draft.Describe(c.ctx, probe)
		if err != nil {
			return err
		}
		for _, column := range described.Columns {
			answer.Columns = append(answer.Columns, Column{Name: column.Name, Type: column.Type.String()})
		}
		return nil
	})
	if is[*diag.Mistake](err) {
		return answer, nil
	}
	return answer, draft.Secrets.Error(err)
}
