package changes

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/load"
	"github.com/quern-dev/quern/compiler/schemas"
	"github.com/quern-dev/quern/compiler/source"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/unit"
)

// obstacle says why a run must do all of a dataset's work, whatever has changed. It is empty if it need not.
func obstacle(u *unit.Unit, sources *source.Set, work Work, own *load.Load) string {
	existing := u.Target.Existing
	switch dataset := u.Dataset; {
	case work.Volatile != "":
		return work.Volatile
	case own.Target.Option == spec.View, dataset.Transitory:
		return "its rows are not kept"
	case own.Target.SkipStored:
		return "it has no key, so it looks for each row among the stored ones"
	case own.Target.Option == spec.Append:
		return "it appends every row that it reads"
	case dataset.Partition != nil:
		return "the processing dates choose the rows"
	case own.Confine != nil:
		return "the values of its partition choose the rows"
	case own.Feed != nil:
		return "its rows are copied straight from another connection"
	case syncs(u):
		return "it syncs by timestamps, and this run reads everything"
	case promisedStatic(sources):
		return "its sources have sync: off"
	case work.WritesOthers:
		return "it writes other tables too"
	case work.CountsErrors:
		return "it counts the record errors of every row"
	case dataset.Escalation != nil:
		return "it looks for rows to escalate in every run"
	case u.SharesTarget():
		return "another dataset or step writes its table too"
	case slices.Contains(sources.Tables.Reads, u.Target.Name):
		return readsItself
	case existing != nil && schemas.HasSideEffects(existing):
		return "its table has triggers, partitions or foreign keys that point at it"
	}
	return ""
}

const readsItself = "it reads its own table"

// noteUselessTriggers tells of those that an obstacle leaves without a use. On another connection they still keep the copy.
func noteUselessTriggers(u *unit.Unit, sources *source.Set, obstacle string) {
	for _, in := range sources.Inputs {
		if obstacle != "" && in.Log != nil && in.Landing == nil {
			u.Note("the triggers on %s save this dataset no work: %s", in.Log.Source, obstacle)
		}
	}
}

// withSourceNames rewords a reason that names a landed copy, whose table the user does not know.
func withSourceNames(reason string, sources *source.Set) string {
	words := strings.Split(reason, " ")
	for _, in := range sources.Inputs {
		for i, word := range words {
			if in.Landing != nil && word == in.Landing.Name.Name {
				words[i] = "the copy of " + in.Name
			}
		}
	}
	return strings.Join(words, " ")
}

func firstLoad(u *unit.Unit) string {
	if u.Target.Existing == nil {
		return "its table is new"
	}
	return ""
}

func newDefinition(u *unit.Unit, same bool) string {
	switch {
	case u.Options.FullRefresh:
		return "a full refresh was asked for"
	case !same:
		return "its definition has changed"
	}
	return ""
}

// promisedStatic reports whether the user has said, with sync: off, that no change of a source is to start any work.
func promisedStatic(sources *source.Set) bool {
	off := func(in *source.Input) bool { return in.Source.Sync.Mode == spec.SyncOff }
	return slices.ContainsFunc(sources.Inputs, off) && !slices.ContainsFunc(sources.Inputs, func(in *source.Input) bool { return !isStatic(in) })
}
