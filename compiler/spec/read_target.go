package spec

import (
	"slices"
	"strings"
)

// The columns that `identity: true` and `amended_date: true` add.
const (
	DefaultIdentity    = "IdentityID"
	DefaultAmendedDate = "InputAmendedDate"
)

// The usual names of a history's own columns.
const (
	DefaultValidFrom = "valid_from"
	DefaultValidTo   = "valid_to"
	DefaultIsCurrent = "is_current"
)

// optionOfSetting holds the settings that only one option takes.
var optionOfSetting = map[string]Option{
	"effective": History, "track": History, "valid_from": History, "valid_to": History, "is_current": History,
	"backdate": History, "close_missing": History, "skip_stored": Append,
}

var optionNames = []string{
	string(Append), string(Delete), string(Truncate), string(AppendNew),
	string(AppendUpdate), string(AppendUpdateDelete), string(History), string(View),
}

// loadKeys are what a target and a write step share.
var loadKeys = []key[Target]{
	optional("option", "How each run loads the table.", word("target option", optionNames...), func(t *Target, v Text) { t.Option = Option(v.Value) }),
	optional("identity", "True for an auto-number column IdentityID, or its name.", addedColumn(DefaultIdentity), func(t *Target, v string) { t.Identity = v }),
	optional("amended_date", "True for a column InputAmendedDate of each row's last change, or its name.", addedColumn(DefaultAmendedDate), func(t *Target, v string) { t.AmendedDate = v }),
	optional("indexes", "Indexes, each a list of columns.", list(columns), func(t *Target, v [][]Text) { t.Indexes = v }),
	optional("partitioned_by", "On Trino, the columns or transforms, such as month(sold_on), by which Iceberg divides the table's files.", list(partitionTerm),
		func(t *Target, v []PartitionTerm) { t.PartitionedBy = v }),
	optional("permanent", "On Snowflake, true gives a new table Time Travel and Fail-safe even if a run could make it again.", boolean, func(t *Target, v bool) { t.Permanent = v }),
	optional("effective", "For history: the field that says when a version starts.", name, func(t *Target, v Text) { t.Effective = v }),
	optional("track", "For history: the columns whose changes make a version.", columns, func(t *Target, v []Text) { t.Track = v }),
	optional("valid_from", "For history: another name for the column valid_from.", name, func(t *Target, v Text) { t.History.ValidFrom = v.Value }),
	optional("valid_to", "For history: another name for the column valid_to.", name, func(t *Target, v Text) { t.History.ValidTo = v.Value }),
	optional("is_current", "For history: another name for the column is_current, or false for no such column.", addedColumn(DefaultIsCurrent),
		func(t *Target, v string) { t.History.IsCurrent, t.History.NoIsCurrent = v, v == "" }),
	optional("backdate", "For history: false starts a key's first version as later ones start, and not on 1900-01-01.", boolean,
		func(t *Target, v bool) { t.History.NoBackdating = !v }),
	optional("close_missing", "For history: false leaves a key current after it has left the source.", boolean, func(t *Target, v bool) { t.History.KeepsMissing = !v }),
	optional("skip_stored", "For append: true leaves out the rows that the table holds already.", boolean, func(t *Target, v bool) { t.SkipStored = v }),
}

var targetForm = either(scalarNode,
	then(expanded, func(r *reader, _ *node, table Text) Target {
		if slices.Contains(optionNames, table.Value) && table.Value != string(History) {
			r.fail(table.Pos, "a target written as one word is a table, and %q is an option", table.Value).
				WithHint("write {option: %[1]s}, or {table: %[1]s} for a table of that name", table.Value)
		}
		return Target{Table: table}
	}),
	then(object("a target", Target{}, append([]key[Target]{
		optional("table", "The table, or schema.table. The default is the dataset's name.", expanded, func(t *Target, v Text) { t.Table = v }),
		optional("unknown", "The values of a row whose identity is -1, which no load removes and a lookup falls back on.", unknownForm, func(t *Target, v *Unknown) { t.Unknown = v }),
	}, loadKeys...)...), func(r *reader, n *node, target Target) Target {
		checkUnknown(r, n, target)
		target.Explicit = target.Table.IsSet() && target.Option != ""
		return target
	}),
)

// addedColumn is true for a column of the usual name, false for none, or another name.
func addedColumn(usual string) *form[string] {
	return parsed("true or a column's name", scalarSchema, func(text Text) (string, error) {
		switch on, isBoolean := booleans[strings.ToLower(text.Value)]; {
		case !isBoolean:
			return text.Value, nil
		case on:
			return usual, nil
		}
		return "", nil
	})
}

// resolveOption fills in a target's default option and checks its settings against it.
// The target is written in n, and its key in owner.
func resolveOption(r *reader, target *Target, key []Text, keyless Option, n, owner *node) {
	explicit := target.Option != ""
	if !explicit {
		target.Option = keyless
		if len(key) > 0 {
			target.Option = AppendUpdateDelete
		}
	}
	option := target.Option
	written := owner.find("key")
	noKey := r.lacks(owner, "key") || written != nil && written.value.kind == listNode && len(written.value.items) == 0
	if explicit && option.Keyed() && noKey {
		r.fail(n.find("option").value.text.Pos, "the option %s needs a key", option).
			WithHint("add key: [column], naming the columns that identify a row")
	}
	if !explicit && !r.lacks(n, "option") {
		return
	}
	for _, setting := range n.entries {
		if needed := optionOfSetting[setting.key.Value]; needed != "" && option != needed {
			r.fail(setting.key.Pos, "%s applies only to the option %s", setting.key.Value, needed).WithHint("add option: %s, or remove %s", needed, setting.key.Value)
		}
	}
	if option != View {
		return
	}
	for setting, used := range map[string]bool{"identity": target.Identity != "", "amended_date": target.AmendedDate != "", "indexes": len(target.Indexes) > 0, "permanent": target.Permanent, "partitioned_by": len(target.PartitionedBy) > 0} {
		if used {
			r.fail(n.position(setting), "a view cannot have %s", setting).WithHint("remove %s, or choose an option that makes a table", setting)
		}
	}
}
