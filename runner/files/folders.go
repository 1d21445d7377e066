package files

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects"
)

// folder is one named key=value, which gives a column to every row of the files under it.
type folder struct {
	key   string
	value cell
}

// foldersOf reads a path as Hive, Spark and DuckDB write them. Of two folders with one key, the deeper counts.
func foldersOf(file string) (folders []folder) {
	for name := range strings.SplitSeq(path.Dir(file), "/") {
		key, value, found := strings.Cut(name, "=")
		f := folder{cleanName(percentDecoded(key)), cell{percentDecoded(value), untyped}}
		if !found || f.key == "" {
			continue
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			f.value = cell{}
		}
		folders = append(slices.DeleteFunc(folders, func(outer folder) bool { return nameKey(outer.key) == nameKey(f.key) }), f)
	}
	return folders
}

func percentDecoded(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// Version returns the Hash of a file, given what identifies its content. The same content in other key=value folders gives other rows.
func Version(file, content string) string {
	var texts []string
	for _, f := range foldersOf(file) {
		texts = append(texts, f.key, f.value.text)
	}
	if texts == nil {
		return content
	}
	return content + "-" + dialects.Digest(texts...)
}

// surveyFolders adds the columns of a file's folders, unless the file has them itself.
func (s surveyor) surveyFolders(found *survey) {
	if len(found.profiles) == 0 {
		return
	}
	for _, f := range foldersOf(found.file.Path) {
		if slices.ContainsFunc(found.profiles, func(p *profile) bool { return nameKey(p.name) == nameKey(f.key) }) {
			continue
		}
		p := newProfile(f.key, s.declared[nameKey(f.key)])
		if f.value.kind != absent {
			p.observe(f.value, 1, s.dates)
			p.values, p.blanks = p.values*found.rows, p.blanks*found.rows
		}
		found.profiles, found.layout.Folders = append(found.profiles, p), append(found.layout.Folders, f)
	}
}

// withFolders returns a visit that first puts the folders' cells before a record's own, whose number may grow.
func withFolders(folders []folder, visit func(*record) error) func(*record) error {
	if folders == nil {
		return visit
	}
	var whole record
	for _, f := range folders {
		whole.names, whole.cells = append(whole.names, f.key), append(whole.cells, f.value)
	}
	return func(r *record) error {
		whole.names = append(whole.names, r.names[len(whole.names)-len(folders):]...)
		whole.line, whole.cells = r.line, append(whole.cells[:len(folders)], r.cells...)
		return visit(&whole)
	}
}
