package web

import (
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
)

// Column is a column as every reply gives it.
type Column struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Label string `json:"label,omitempty"`
	Link  string `json:"link,omitempty" doc:"The address of a web page, in which {name} stands for a column's escaped value."`
}

type columnDetail struct {
	Column
	Key         bool     `json:"key"`
	Description string   `json:"description"`
	SecureAs    []string `json:"secure_as"`
	// Sources are the columns that it is computed from, followed through every dataset upstream.
	Sources []string `json:"sources"`
}

// geolocations maps a group's name to its roles, and each role to a column.
type geolocations map[string]map[string]string

type datasetDetail struct {
	DatasetSummary
	Space   string         `json:"space"`
	Table   string         `json:"table"`
	Columns []columnDetail `json:"columns"`
	// RowCount is null when the table does not exist.
	RowCount      *int64       `json:"row_count"`
	LastCompleted time.Time    `json:"last_completed,omitzero"`
	Changes       []string     `json:"changes"`
	Notes         []string     `json:"notes"`
	Lineage       string       `json:"lineage" enum:"exact,opaque"`
	LineageReason string       `json:"lineage_reason,omitempty"`
	Geolocations  geolocations `json:"geolocations"`
	// Mistakes are in files that have gone bad. The rest then goes by the copies that the last run landed.
	Mistakes []mistake `json:"mistakes"`
	plan.Forecast
}

type datasetInput struct {
	DatasetPath
	LabelLanguage
}

func getDataset(c *call, in *datasetInput) (datasetDetail, error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return datasetDetail{}, err
	}
	var described *runner.Description
	err = c.inWarehouse(func() (err error) {
		described, err = c.version.Describe(c.ctx, dataset)
		return err
	})
	mistakes := mistakesIn(err, c.version.Secrets)
	if err != nil && (described == nil || len(mistakes) == 0) {
		return datasetDetail{}, err
	}
	known, err := c.statuses()
	if err != nil {
		return datasetDetail{}, err
	}
	languages := c.languages(in.LabelLanguage)
	answer := datasetDetail{
		DatasetSummary: c.summariseDataset(dataset, languages, known), Space: dataset.Space.Name, Table: described.Table.String(),
		Columns: []columnDetail{}, RowCount: described.Rows, LastCompleted: described.LastCompleted,
		Changes: orEmpty(described.Changes), Notes: orEmpty(described.Notes), Forecast: described.Forecast,
		Lineage: described.Lineage(), LineageReason: described.Opaque, Mistakes: mistakes,
	}
	var columns []Column
	for _, d := range described.Columns {
		plain := Column{d.Name, d.Type.String(), languages.pick(d.Label), dataset.LinkOf(d.Name)}
		columns = append(columns, plain)
		answer.Columns = append(answer.Columns, columnDetail{plain, d.Key, d.Description, orEmpty(d.SecureAs), orEmpty(d.Sources)})
	}
	answer.Geolocations = geolocationsOf(dataset, columns)
	return answer, nil
}

// geolocationsOf keeps the parts of a dataset's groups that are among the columns shown.
func geolocationsOf(dataset *spec.Dataset, columns []Column) geolocations {
	groups := geolocations{}
	for _, group := range dataset.Geolocations {
		roles := map[string]string{}
		for _, part := range group.Parts {
			if at := slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, part.Value.Value) }); at >= 0 {
				roles[part.Name.Value] = columns[at].Name
				groups[group.Name.Value] = roles
			}
		}
	}
	return groups
}

type sqlInput struct {
	DatasetPath
	Dialect string `query:"dialect" doc:"The default is the connection's own."`
	Script  bool   `query:"script" doc:"Gives every statement that a run would send now."`
}

func getSQL(c *call, in *sqlInput) (plainText, error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return "", err
	}
	var sql string
	err = c.inWarehouse(func() (err error) {
		if in.Script {
			sql, err = c.version.Script(c.ctx, runner.Request{Names: []string{dataset.ID()}}, in.Dialect)
		} else {
			sql, err = c.version.Select(c.ctx, dataset, in.Dialect)
		}
		return err
	})
	return plainText(sql), err
}

type preview struct {
	Columns []Column `json:"columns"`
	// Rows hold each value as text or null.
	Rows     [][]cell `json:"rows"`
	More     bool     `json:"more"`
	Errors   int64    `json:"errors"`
	Rejected int64    `json:"rejected"`
}

type previewInput struct {
	DatasetPath
	Step  int    `query:"step" minimum:"0" maximum:"1e18" doc:"Stops after that many steps, so that 0 is the source."`
	Limit int64  `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The most rows."`
	Where string `query:"where" doc:"Keeps the rows that meet a condition."`
}

func getPreview(c *call, in *previewInput) (*preview, error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return nil, err
	}
	request := runner.PreviewRequest{Limit: in.Limit, Where: in.Where}
	if c.query.Has("step") {
		request.Step = &in.Step
	}
	return c.preview(c.version.Runner, dataset, request)
}

func (c *call) preview(r *runner.Runner, dataset *spec.Dataset, request runner.PreviewRequest) (*preview, error) {
	var result *runner.Preview
	err := c.inWarehouse(func() (err error) {
		result, err = r.Preview(c.ctx, dataset, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	return previewOf(result), nil
}

func previewOf(result *runner.Preview) *preview {
	answer := &preview{Columns: columnsOf(result.Columns), Rows: [][]cell{}, More: result.More, Errors: result.Errors, Rejected: result.Rejected}
	for _, row := range result.Rows {
		cells := make([]cell, len(row))
		for i, value := range row {
			if value.Valid {
				cells[i] = &value.Text
			}
		}
		answer.Rows = append(answer.Rows, cells)
	}
	return answer
}

type storedInput struct {
	DatasetPath
	Limit int64 `query:"limit" minimum:"0" maximum:"1000" doc:"The most rows. The default is none."`
}

type storedTable struct {
	// Columns is empty if there is no table.
	Columns []Column `json:"columns"`
	Rows    [][]cell `json:"rows"`
	More    bool     `json:"more"`
	// AwaitsRename is true if the table still has the name in the dataset's was.
	AwaitsRename bool `json:"awaits_rename"`
}

func getStored(c *call, in *storedInput) (storedTable, error) {
	dataset, err := c.dataset(in.DatasetPath)
	if err != nil {
		return storedTable{}, err
	}
	var stored runner.StoredTable
	err = c.inWarehouse(func() (err error) {
		stored, err = c.version.Stored(c.ctx, dataset, in.Limit)
		return err
	})
	first := previewOf(&stored.Preview)
	return storedTable{first.Columns, first.Rows, first.More, stored.AwaitsRename}, err
}

// cell is a value as text, or nil for NULL.
type cell *string

func columnsOf(columns []types.Column) []Column {
	shown := make([]Column, len(columns))
	for i, c := range columns {
		shown[i] = Column{Name: c.Name, Type: c.Type.String()}
	}
	return shown
}
