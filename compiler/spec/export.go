package spec

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/quern-dev/quern/compiler/diag"
)

// ExportEndings are those of the files that Quern can write.
var ExportEndings = []string{".csv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"}

var exportForm = then(filePath, func(r *reader, _ *node, file Setting) Setting {
	location, _ := CutSettings(file.Value)
	switch {
	case !file.Verbatim || !file.IsSet():
	case !slices.Contains(ExportEndings, strings.ToLower(path.Ext(location))):
		r.fail(file.Pos, "cannot tell the format of %s", location).WithHint("end its name with one of %s", strings.Join(ExportEndings, ", "))
	case strings.Contains(location, "*"):
		r.fail(file.Pos, "an export is one file, so its name cannot hold a wildcard")
	}
	return file
})

// checkExports reports an export that has no rows to write, or that would overwrite another or its own source.
func (p *Project) checkExports() (mistakes diag.List) {
	writers := map[string]*Dataset{}
	for _, space := range p.Spaces {
		for _, dataset := range space.Datasets {
			if !dataset.Export.IsSet() || !dataset.Enabled {
				continue
			}
			file, pos := p.fullPath(dataset.Export), dataset.Export.Pos
			if first := writers[file]; first != nil {
				mistakes.Add(pos, "%s exports to the same file", first.ID())
			}
			writers[file] = dataset
			if dataset.Transitory {
				mistakes.Add(pos, "a transitory dataset has no rows to export after the commit").WithHint("remove transitory")
			}
			for source := range dataset.Sources() {
				if source.File != nil && covers(p.fullPath(source.File.Path), file) {
					mistakes.Add(pos, "the dataset reads %s, which would take in its own export", source.File.Location()).WithHint("export to another folder")
				}
			}
		}
	}
	return mistakes
}

func covers(pattern, file string) bool {
	return pattern == file || doublestar.MatchUnvalidated(pattern, file)
}

// fullPath is equal for two ways to write one file's path.
func (p *Project) fullPath(file Setting) string {
	location, _ := CutSettings(file.Value)
	switch {
	case InBucket(location):
		return location
	case !filepath.IsAbs(location):
		location = filepath.Join(p.Dir, location)
	}
	return filepath.ToSlash(filepath.Clean(location))
}
