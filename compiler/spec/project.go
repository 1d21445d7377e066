// Package spec reads a project's YAML and SQL files into definitions. It checks what the files alone can show:
// keys, shapes, options and limits. Expressions, criteria and names stay text, each with its position.
//
//	bytes ─ parse ─▶ YAML nodes ─ tree ─▶ nodes as typed ─ forms ─▶ definitions
//
// A form both reads a node and describes it, so the loader and the JSON Schemas cannot disagree.
package spec

import (
	"strings"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/dialects/types"
)

// DefaultConnection is the connection of a space that names none.
const DefaultConnection = "warehouse"

// Project is quern.yaml, with one environment applied, and every space.
type Project struct {
	// Dir is absolute; relative paths start there.
	Dir         string
	Environment string
	// Environments names all that quern.yaml has.
	Environments []string
	Connections  map[string]Setting
	Tokens       map[string]Token
	// Functions are by their names in lower case.
	Functions map[string]*Function
	// Catalog is the zero Setting for the default catalog.
	Catalog Setting
	Mail    Mail
	Readers map[string]Reader
	// LockTimeout bounds a statement's wait for someone else's lock. Zero is the default.
	LockTimeout time.Duration
	// SchemaPrefix goes before the schema of every target.
	SchemaPrefix string
	// Deferred are the environments in which to look, in order, for a table that this one has not built.
	Deferred []Peer
	// Schedules and Alerts are false in an environment that switches them off.
	Schedules, Alerts bool
	// Spaces are sorted by name.
	Spaces []*Space

	lookupEnv func(string) (string, bool)
	spaces    map[string]*Space
	defers    Text
	peers     map[string]peerSettings
}

// Space returns the space of that name, ignoring case, or nil.
func (p *Project) Space(name string) *Space { return p.spaces[strings.ToLower(name)] }

// Dataset returns the dataset with an id of the form space.dataset, or nil.
func (p *Project) Dataset(id string) *Dataset {
	spaceName, name, _ := strings.Cut(id, ".")
	if space := p.Space(spaceName); space != nil {
		return space.Dataset(name)
	}
	return nil
}

// SpaceNames lists the names of the spaces.
func (p *Project) SpaceNames() (names []string) {
	for _, space := range p.Spaces {
		names = append(names, space.Name)
	}
	return names
}

// DatasetIDs lists every dataset as space.dataset.
func (p *Project) DatasetIDs() (ids []string) {
	for _, space := range p.Spaces {
		for _, dataset := range space.Datasets {
			ids = append(ids, dataset.ID())
		}
	}
	return ids
}

// Token is a named value. Its type comes from how it was written: 0.08, 2024-01-31, true, "007".
// Value is in the canonical text of types.Value.
type Token struct {
	Type  types.Type
	Value types.Value
	// Err is set when the value needs a variable that is unset. It is a mistake only where the token is used.
	Err *diag.Mistake
}

// Mail says how to send alerts.
type Mail struct {
	URL, From Setting
}

// Reader is an API key that can only read rows.
type Reader struct {
	Key        Setting
	Datasets   []Text
	Attributes map[string]Setting
	Clearances []string
}

// Space is the datasets of one file, and of the folder of the same name. They run together.
type Space struct {
	Name        string
	Description string
	// Was is its former name.
	Was Text
	// Path is the file, relative to the project.
	Path string
	// Connection is never empty.
	Connection Text
	// Schema has its variables filled in, but not the environment's prefix.
	Schema            Text
	RollbackOnFailure bool
	Location          *time.Location
	Schedule          Text
	Retries           int
	Timeout           time.Duration
	// Undo is how long the rows that runs change are kept. Zero keeps none.
	Undo time.Duration
	// Before and After are statements in the engine's own SQL, which go around the datasets of a run.
	Before, After []Text
	// Grants are for every dataset's table.
	Grants Grants
	// OnFailure is told when a run of the space fails.
	OnFailure *Recipients
	// Datasets are in file order: those of its own file, then those of its folder by path.
	Datasets []*Dataset
	// Broken is true when the file could not be read far enough to know all its datasets.
	Broken bool

	datasets map[string]*Dataset
}

// Dataset returns the dataset of that name, ignoring case, or nil.
func (s *Space) Dataset(name string) *Dataset { return s.datasets[strings.ToLower(name)] }

// Recipients are the mail addresses and the webhook of an alert.
type Recipients struct {
	Email   []Setting
	Webhook Setting
}
