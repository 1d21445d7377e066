package spec

import (
	"math"
	"slices"
	"strings"
	"time"
)

// maxWindowDays is a century.
const maxWindowDays = 36525

var datasetForm = object("a dataset", Dataset{Enabled: true, Shared: true, DiscoverColumns: true},
	required("from", "Where the rows come from.", sourceForm, func(d *Dataset, v *Source) { d.From = v }),
	optional("join", "Further sources, each as {KIND: source, as: alias, on: condition}.", flat(joinForm), func(d *Dataset, v []Join) { d.Joins = v }),
	optional("where", "Keeps the source rows that meet a condition.", expression, func(d *Dataset, v Text) { d.Where = v }),
	optional("fields", "The columns. Without it, every column.", fieldsForm, func(d *Dataset, v []Field) { d.Fields = v }),
	optional("steps", "Changes that are made in order.", stepsForm, func(d *Dataset, v []Step) { d.Steps = v }),
	optional("key", "The columns that identify a row.", keyColumns, func(d *Dataset, v []Text) { d.Key = v }),
	optional("target", "The table and how it is loaded.", targetForm, func(d *Dataset, v Target) { d.Target = v }),
	optional("checks", "Tests of the rows before they are committed.", flat(checkForm), func(d *Dataset, v []Check) { d.Checks = v }),
	optional("tests", "Unit tests by name, each with rows for every input and the rows to expect.", testsForm, func(d *Dataset, v []*Test) { d.Tests = v }),
	optional("distinct", "Removes repeated rows.", boolean, func(d *Dataset, v bool) { d.Distinct = v }),
	optional("order_by", "Expressions to sort by, each with an optional desc.", orderBy, func(d *Dataset, v []Text) { d.OrderBy = v }),
	optional("limit", "The most rows to keep.", pointerTo(wholeNumber[int64](0, math.MaxInt64)), func(d *Dataset, v *int64) { d.Limit = v }),
	optional("description", "What the dataset holds.", freeText, func(d *Dataset, v string) { d.Description = v }),
	optional("label", "A title, as text or by language.", label, func(d *Dataset, v Label) { d.Label = v }),
	optional("tags", "Words by which a command selects the dataset, as tag:NAME.", list(name), func(d *Dataset, v []Text) { d.Tags = v }),
	optional("enabled", "False switches the dataset off.", boolean, func(d *Dataset, v bool) { d.Enabled = v }),
	optional("shared", "False keeps other spaces from reading the dataset.", boolean, func(d *Dataset, v bool) { d.Shared = v }),
	optional("transitory", "True makes the table last only while the space runs.", boolean, func(d *Dataset, v bool) { d.Transitory = v }),
	optional("depends_on", "Further datasets that must run first.", list(name), func(d *Dataset, v []Text) { d.DependsOn = v }),
	optional("native_where", "A condition in the engine's own SQL.", expression, func(d *Dataset, v Text) { d.NativeWhere = v }),
	optional("discover_columns", "False keeps every column what it was at the first run.", boolean, func(d *Dataset, v bool) { d.DiscoverColumns = v }),
	optional("partition", "Loads one processing date at a time, or only the values of some columns that the rows have.", pointerTo(partitionForm), func(d *Dataset, v *Partition) {
		if v != nil && v.values != nil {
			d.PartitionValues = v.values
		} else {
			d.Partition = v
		}
	}),
	optional("grants", "Who has which privilege on the table, beside the space's grants.", grantsForm, func(d *Dataset, v Grants) { d.Grants = v }),
	optional("links", "For some columns, the address of a web page, in which {name} stands for a column's value.", linksForm, func(d *Dataset, v []Link) { d.Links = v }),
	optional("rejects", "A table for the last run's rejected rows.", expanded, func(d *Dataset, v Text) { d.Rejects = v }),
	optional("errors_field", "A column for each row's errors.", name, func(d *Dataset, v Text) { d.ErrorsField = v }),
	optional("export", "A file or object that the rows are written to after each commit.", exportForm, func(d *Dataset, v Setting) { d.Export = v }),
	optional("escalation", "Sends matching rows after the commit.", escalationForm, func(d *Dataset, v *Escalation) { d.Escalation = v }),
	optional("geolocations", "Groups of address fields, for map tools.", geolocationsForm, func(d *Dataset, v []Geolocation) { d.Geolocations = v }),
	optional("row_security", "The condition on the rows that a reader may see, or none.", expression, func(d *Dataset, v Text) {
		d.Unsecured = strings.EqualFold(v.Value, "none")
		if !d.Unsecured {
			d.RowSecurity = v
		}
	}),
	optional("was", "The dataset's former name, or space.name, whose table and state it takes over.", name, func(d *Dataset, v Text) { d.Was = v }),
)

var orderBy = list(expression)

var keyColumns = then(list(name), func(r *reader, n *node, names []Text) []Text {
	if n.kind == emptyNode {
		r.expect(n, listNode, "the key's columns")
	}
	seen := nameSet{}
	return slices.DeleteFunc(names, func(column Text) bool { return !seen.add(r, "key column", column) })
})

func readDataset(r *reader, name Text, n *node) *Dataset {
	mistakesBefore := r.mistakesMet
	r.steps = 0
	if n.kind == mappingNode {
		// A missing key is shown at the dataset's name.
		named := *n
		named.text, n = name, &named
	}
	dataset := datasetForm.read(r, n)
	dataset.Name, dataset.Shape, dataset.Recipe = name, shapeOf(n), recipeOf(r.project, n)
	checkFormerFields(r, dataset.Fields)
	if strings.TrimSpace(name.Value) == "" || strings.Contains(name.Value, ".") {
		r.fail(name.Pos, "a dataset's name cannot be blank or hold a dot").
			WithHint("to choose the table's schema, write target: {table: schema.table}")
	}
	if !dataset.Target.Table.IsSet() {
		dataset.Target.Table = name
	}
	target := &node{}
	if found := n.find("target"); found != nil {
		target = found.value
	}
	resolveOption(r, &dataset.Target, dataset.Key, Delete, target, n)
	checkLoad(r, &dataset, target, n)
	dataset.Broken = r.mistakesMet > mistakesBefore || r.partial
	return &dataset
}

// checkLoad reports the settings of a dataset that its target option rules out.
func checkLoad(r *reader, d *Dataset, target, dataset *node) {
	option := d.Target.Option
	if option == View && d.Transitory {
		r.fail(dataset.position("transitory"), "a view cannot be transitory").WithHint("remove transitory, or choose another option")
	}
	if option == View && (d.Partition != nil || d.PartitionValues != nil) {
		r.fail(dataset.position("partition"), "a view cannot have a partition").WithHint("remove partition, or choose another option")
	}
	// Without a valid option or key, the option here is only a guess.
	written := target.find("option")
	optionIsCertain := written != nil && strings.EqualFold(written.value.text.Value, string(option)) ||
		target.kind != badNode && r.lacks(target, "option") && r.lacks(dataset, "key")
	for source := range d.Sources() {
		if source.Sync.Mode == SyncTimestamp && !option.Keyed() && optionIsCertain {
			r.fail(source.Sync.Pos, "a timestamp sync needs a keyed target option, and this dataset's is %s", option).
				WithHint("give the dataset a key and an option such as append_update")
		}
	}
}

var endingKey = optional("ending", "A fixed last date, in place of the processing date.", date, func(p *Partition, v time.Time) { p.Ending = v })

var windowForm = object("a window", Partition{Days: 1},
	optional("days", "How many days are read. The default is 1.", wholeNumber(1, maxWindowDays), func(p *Partition, v int) { p.Days = max(v, 1) }),
	optional("offset", "Days by which the window is moved.", wholeNumber(-maxWindowDays, maxWindowDays), func(p *Partition, v int) { p.Offset = v }),
	endingKey,
)

var partitionForm = then(object("a partition", Partition{Days: 1},
	optional("values", "Columns within each of whose values the option applies, in place of processing dates.", columns, func(p *Partition, v []Text) { p.values = v }),
	optional("by", "The source's date or timestamp column.", name, func(p *Partition, v Text) { p.By = v }),
	optional("as", "The column that gets the processing date.", name, func(p *Partition, v Text) { p.As = v }),
	optional("window", "The days read for each processing date.", windowForm, func(p *Partition, v Partition) {
		p.Days, p.Offset = v.Days, v.Offset
		if !v.Ending.IsZero() {
			p.Ending = v.Ending
		}
	}),
	endingKey,
), func(r *reader, n *node, partition Partition) Partition {
	if n.find("values") != nil && len(n.entries) > 1 {
		r.fail(n.position("values"), "a partition by values takes no other key").WithHint("keep values, or by and as for processing dates")
	}
	for _, key := range []string{"by", "as"} {
		if r.lacks(n, "values") && r.lacks(n, key) {
			r.fail(n.text.Pos, "a partition needs the key %q", key)
		}
	}
	return partition
})

var escalationForm = then(object("an escalation", Escalation{}, append(
	embedded(func(e *Escalation) *Recipients { return &e.Recipients }, recipientKeys),
	required("when", "The condition on the rows to send.", expression, func(e *Escalation, v Text) { e.When = v }),
)...), func(r *reader, n *node, read Escalation) *Escalation {
	needRecipient(r, n, "an escalation")
	return &read
})

var geolocationsForm = pairs(nonEmpty(pairs(name, namedPair)), func(name Text, parts []Named) Geolocation { return Geolocation{name, parts} })
