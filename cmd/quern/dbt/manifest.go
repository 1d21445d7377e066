package dbt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// oldestManifest is the manifest's version in dbt 1.3, the first with compiled_code.
const oldestManifest = 7

// manifest is the part of target/manifest.json that an import reads.
type manifest struct {
	Metadata struct {
		SchemaVersion string `json:"dbt_schema_version"`
		ProjectName   string `json:"project_name"`
		AdapterType   string `json:"adapter_type"`
		Invocation    string `json:"invocation_id"`
	}
	Nodes, Sources, Macros map[string]*node

	UnitTests map[string]*unitTest `json:"unit_tests"`
	// Quern has nothing like these.
	Exposures, Metrics, Functions map[string]*struct{}
	SemanticModels                map[string]*struct{} `json:"semantic_models"`
}

// node is a model, seed, snapshot, test, hook, source or macro.
type node struct {
	ID                            string `json:"unique_id"`
	Kind                          string `json:"resource_type"`
	Package                       string `json:"package_name"`
	Name, Database, Schema, Alias string
	Version                       scalar
	// Relation is the table's name as dbt writes it into queries.
	Relation string `json:"relation_name"`
	// Path starts in the folder for its kind, and File in its package.
	Path string
	File string `json:"original_file_path"`

	Language  string
	Raw       string                 `json:"raw_code"`
	Compiled  *string                `json:"compiled_code"`
	MacroSQL  string                 `json:"macro_sql"`
	ExtraCTEs []struct{ SQL string } `json:"extra_ctes"`
	DependsOn struct {
		Nodes, Macros []string
	} `json:"depends_on"`

	Config      config
	Description string
	Tags        []string
	Columns     map[string]struct{ Description string }

	// These are a source's.
	SourceName    string `json:"source_name"`
	Identifier    string
	LoadedAtField string `json:"loaded_at_field"`
	LoadedAtQuery string `json:"loaded_at_query"`
	Freshness     struct {
		WarnAfter  age `json:"warn_after"`
		ErrorAfter age `json:"error_after"`
		Filter     string
	}

	// A generic test has the id of what it tests, and its arguments.
	Attached string `json:"attached_node"`
	Column   string `json:"column_name"`
	Test     struct {
		Name, Namespace string
		Kwargs          map[string]json.RawMessage
	} `json:"test_metadata"`
}

type config struct {
	Enabled      *bool
	Materialized string
	UniqueKey    words `json:"unique_key"`
	Indexes      json.RawMessage
	PreHooks     []json.RawMessage `json:"pre-hook"`
	PostHooks    []json.RawMessage `json:"post-hook"`
	Grants       map[string]json.RawMessage
	SQLHeader    string `json:"sql_header"`
	Contract     struct{ Enforced bool }

	// These are an incremental model's.
	IncrementalStrategy string `json:"incremental_strategy"`
	MergeUpdateColumns  words  `json:"merge_update_columns"`
	MergeExcludeColumns words  `json:"merge_exclude_columns"`
	Predicates          words  `json:"incremental_predicates"`

	// These are a snapshot's.
	Strategy              string
	UpdatedAt             string            `json:"updated_at"`
	CheckColumns          words             `json:"check_cols"`
	HardDeletes           string            `json:"hard_deletes"`
	InvalidateHardDeletes bool              `json:"invalidate_hard_deletes"`
	ValidToCurrent        string            `json:"dbt_valid_to_current"`
	MetaColumns           map[string]string `json:"snapshot_meta_column_names"`

	// These are a seed's.
	Delimiter   string
	ColumnTypes map[string]string `json:"column_types"`

	// These are a test's.
	Severity, Where string
	FailCalc        string `json:"fail_calc"`
	ErrorIf         string `json:"error_if"`
	WarnIf          string `json:"warn_if"`
}

// words is a list of texts, which dbt also takes as a single one.
type words []string

// UnmarshalJSON reads any other value, such as false, as no words.
func (w *words) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	} else if data[0] != '[' {
		return nil
	}
	return json.Unmarshal(data, (*[]string)(w))
}

// scalar is a text or a number.
type scalar string

// UnmarshalJSON keeps a number's digits.
func (s *scalar) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*s = scalar(strings.Trim(string(data), `"`))
	}
	return nil
}

// argument reads one of a generic test's arguments, and reports whether it has that type.
func argument[T any](test *node, name string) (value T, fits bool) {
	err := json.Unmarshal(test.Test.Kwargs[name], &value)
	return value, err == nil
}

var manifestVersion = regexp.MustCompile(`/manifest/v(\d{1,4})\.json$`)

func readManifest(path string) (*manifest, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s\n  hint: run `dbt compile` in the dbt project first", path)
	} else if err != nil {
		return nil, err
	}
	var m manifest
	err = json.Unmarshal(content, &m)
	version := manifestVersion.FindStringSubmatch(m.Metadata.SchemaVersion)
	if version != nil {
		if number, _ := strconv.Atoi(version[1]); number < oldestManifest {
			return nil, fmt.Errorf("%s is from a dbt older than 1.3\n  hint: compile the project with a later one", path)
		}
	}
	err = cmp.Or(err, m.validate(version != nil))
	if err != nil {
		return nil, fmt.Errorf("%s is not a dbt manifest: %w", path, err)
	}
	return &m, nil
}

// wasRun reports whether the run_results.json at a path shows that the manifest's SQL is that of a run, and not only of a compilation.
func (m *manifest) wasRun(path string) bool {
	var results struct {
		Metadata struct {
			Invocation string `json:"invocation_id"`
		}
		Args struct{ Which string }
	}
	content, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(content, &results) == nil &&
		results.Metadata.Invocation == m.Metadata.Invocation && (results.Args.Which == "build" || results.Args.Which == "run")
}

func (m *manifest) validate(hasVersion bool) error {
	if !hasVersion {
		return errors.New("it names no manifest version")
	}
	for _, nodes := range []map[string]*node{m.Nodes, m.Sources, m.Macros} {
		for id, n := range nodes {
			if n == nil {
				return fmt.Errorf("%s is null", id)
			}
			n.ID = id
		}
	}
	return nil
}

// templates returns the Jinja that a node's query came from: its own, and that of the macros which it calls, apart from dbt's and some packages'.
func (m *manifest) templates(n *node, skipped ...string) string {
	skipped = append(skipped, "dbt", "dbt_"+m.Metadata.AdapterType)
	texts, seen := []string{n.Raw}, map[string]bool{}
	for todo := slices.Clone(n.DependsOn.Macros); len(todo) > 0; todo = todo[1:] {
		if macro := m.Macros[todo[0]]; macro != nil && !seen[macro.ID] && !slices.Contains(skipped, macro.Package) {
			seen[macro.ID], texts, todo = true, append(texts, macro.MacroSQL), append(todo, macro.DependsOn.Macros...)
		}
	}
	return strings.Join(append(texts, n.DependsOn.Macros...), "\n")
}
