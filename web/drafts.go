package web

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/web/designer"
	"github.com/quern-dev/quern/web/live"
)

const draftPreviewRows = 100

type draftEdits struct {
	// Path tells a SQL file from a YAML one.
	Path  string          `json:"path"`
	Text  string          `json:"text"`
	Edits []designer.Edit `json:"edits,omitempty"`
}

type editedDraft struct {
	Text string         `json:"text"`
	Tree *designer.Node `json:"tree"`
}

func editDraft(c *call, in *spaceBody[draftEdits]) (editedDraft, error) {
	draft := in.Body
	if len(draft.Text) > spec.MaxFileSize {
		return editedDraft{}, refuse(http.StatusRequestEntityTooLarge, "the text is larger than the limit of %d MB", spec.MaxFileSize>>20)
	}
	file, err := designer.Parse(draft.Path, strings.ReplaceAll(draft.Text, "\r\n", "\n"))
	for _, edit := range draft.Edits {
		if err == nil && c.ctx.Err() == nil {
			file, err = file.Apply(edit)
		}
	}
	if err != nil {
		return editedDraft{}, refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return editedDraft{file.Text, file.Root}, c.ctx.Err()
}

// draftOf returns the project with unsaved texts for some of a space's files. The caller closes it.
func draftOf(c *call, folder spaceFolder, texts map[string]string) (*live.Version, diag.List, error) {
	for path := range texts {
		if err := folder.admit(path); err != nil {
			return nil, nil, err
		}
	}
	draft, mistakes := c.server.project.Draft(folder.Space, texts)
	return draft, mistakes, nil
}

type draftQuestion struct {
	// Text stands in for the space's own file, and Files for any of its files, by path.
	Text    string            `json:"text,omitempty"`
	Files   map[string]string `json:"files,omitempty"`
	Dataset string            `json:"dataset"`
	Dialect string            `json:"dialect,omitempty"`
	// Step stops the rows after that many steps.
	Step *int `json:"step,omitempty"`
	// Sample is CSV or JSON that takes the place of the from source.
	Sample string `json:"sample,omitempty"`
	// Fetch allows a call to a URL that no saved file names.
	Fetch bool `json:"fetch,omitempty"`
}

type draftOutcome struct {
	Mistakes []mistake `json:"mistakes"`
	// NeedsFetch is true when nothing was tried, because the text names a new URL.
	NeedsFetch    bool     `json:"needs_fetch,omitempty"`
	SQL           string   `json:"sql,omitempty"`
	SourceColumns []Column `json:"source_columns,omitempty"`
	Preview       *preview `json:"preview,omitempty"`
}

func previewDraft(c *call, in *spaceBody[draftQuestion]) (answer draftOutcome, err error) {
	question := in.Body
	folder, err := c.spaceFolder(in.Space)
	if err != nil {
		return answer, err
	}
	texts := map[string]string{}
	if question.Text != "" {
		texts[folder.Path] = question.Text
	}
	maps.Copy(texts, question.Files)
	draft, mistakes, err := draftOf(c, folder, texts)
	if err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	failure := mistakes.Err()
	if space := draft.Project.Space(in.Space); failure == nil && space != nil && space.Dataset(question.Dataset) != nil {
		answer.NeedsFetch = !question.Fetch && namesNewAddress(c.version.Project, space)
		if !answer.NeedsFetch {
			failure = c.tryDraft(draft, space.Dataset(question.Dataset), question, &answer)
		}
	}
	if failure != nil && !is[*diag.Mistake](failure) {
		failure = diag.Errorf(diag.Pos{}, "%v", failure)
	}
	answer.Mistakes = mistakesIn(failure, draft.Secrets)
	return answer, c.ctx.Err()
}

// namesNewAddress reports whether a draft has a URL that no saved file does.
// An address that is half typed is somebody else's, and must not be sent the headers.
func namesNewAddress(saved *spec.Project, draft *spec.Space) bool {
	known := addresses(saved.Spaces...)
	return slices.ContainsFunc(addresses(draft), func(address string) bool { return !slices.Contains(known, address) })
}

func addresses(spaces ...*spec.Space) (found []string) {
	for _, space := range spaces {
		for _, dataset := range space.Datasets {
			for source := range dataset.Sources() {
				if source.URL != nil {
					found = append(found, source.URL.Address.Value)
				}
			}
		}
	}
	return found
}

// tryDraft fills in as much of an answer as the dataset's mistakes allow.
func (c *call) tryDraft(draft *live.Version, dataset *spec.Dataset, question draftQuestion, answer *draftOutcome) (err error) {
	request := runner.PreviewRequest{Limit: draftPreviewRows, Step: question.Step}
	if sample := strings.TrimSpace(question.Sample); sample != "" {
		var dir string
		dir, err = os.MkdirTemp("", "quern-sample-")
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, os.RemoveAll(dir)) }()
		request.Input = filepath.Join(dir, "sample.csv")
		if strings.ContainsAny(sample[:1], "[{") {
			request.Input = filepath.Join(dir, "sample.json")
		}
		if err := os.WriteFile(request.Input, []byte(question.Sample), 0o600); err != nil {
			return err
		}
	}
	if source, err := c.preview(draft.Runner, dataset, runner.PreviewRequest{Limit: 1, Step: new(0)}); err == nil {
		answer.SourceColumns = source.Columns
	}
	compiled := c.inWarehouse(func() (err error) {
		answer.SQL, err = draft.Select(c.ctx, dataset, question.Dialect)
		if err == nil && dataset.Enabled {
			// The key, the target and the checks are no part of the SELECT.
			_, err = draft.Check(c.ctx, "+"+dataset.ID())
		}
		return err
	})
	answer.Preview, err = c.preview(draft.Runner, dataset, request)
	return cmp.Or(err, compiled)
}
