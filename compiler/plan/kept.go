package plan

import "strings"

// Kept describes a table that holds the rows which runs have changed, for undo. The JSON names are a lasting format.
type Kept struct {
	Space string `json:"space"`
	// Schema and Table name the table whose rows they are.
	Schema string `json:"schema"`
	Table  string `json:"table"`
	// First and Last are the stamps of the first and the last run that may have rows there.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// IsKept reports whether the table holds the rows that runs have changed.
func (r *Record) IsKept() bool {
	return strings.HasPrefix(strings.ToLower(r.Table.Name), "quern_undo_")
}

// Undos names the last undo in each of some records that has had one.
func Undos(records []*Record) (names []string) {
	for _, record := range records {
		if record.Undone != "" {
			names = append(names, record.Undone)
		}
	}
	return names
}
