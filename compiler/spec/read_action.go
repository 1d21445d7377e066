package spec

import "slices"

var applyForm = object("apply", Apply{},
	required("function", "An expression in which # is each column.", expression, func(a *Apply, v Text) { a.Function = v }),
	required("to", "The columns to update.", columns, func(a *Apply, v []Text) { a.To = v }),
)

var columnSettingsForm = nonEmpty(pairs(object("a column's settings", FieldSettings{}, fieldSettingKeys...),
	func(name Text, settings FieldSettings) ColumnSettings { return ColumnSettings{name, settings} }))

var findReplaceForm = object("find_replace", FindReplace{},
	required("field", "The column to change.", name, func(f *FindReplace, v Text) { f.Field = v }),
	required("values", "Each value to find, with its replacement.", nonEmpty(pairs(literal, namedPair)), func(f *FindReplace, v []Named) { f.Values = v }),
)

var groupingForm = flat(either(mappingNode,
	namedExpressions,
	then(name, func(_ *reader, _ *node, column Text) []Named { return []Named{{Name: column}} }),
))

var aggregateForm = then(object("aggregate", Aggregate{},
	optional("by", "Columns to group by, or {name: expression}. Without it, one row.", groupingForm, func(a *Aggregate, v []Named) { a.By = v }),
	optional("fields", "Aggregate expressions by name.", flat(namedExpressions), func(a *Aggregate, v []Named) { a.Fields = v }),
), func(r *reader, n *node, aggregate Aggregate) Aggregate {
	empty := func(key string) bool {
		given := n.find(key)
		return r.lacks(n, key) || given != nil && !n.incomplete
	}
	if len(aggregate.By)+len(aggregate.Fields) == 0 && empty("by") && empty("fields") {
		r.fail(n.text.Pos, "aggregate needs by or fields")
	}
	seen := nameSet{}
	for _, column := range slices.Concat(aggregate.By, aggregate.Fields) {
		seen.add(r, "column", column.Name)
	}
	return aggregate
})

var keepWord = word("way to keep values", "all", "unique", "first", "last", "min", "max", "sum", "avg")

var mergeDuplicatesForm = object("merge_duplicates", MergeDuplicates{},
	required("by", "The columns that duplicates share.", columns, func(m *MergeDuplicates, v []Text) { m.By = v }),
	optional("order_by", "The order of the duplicates.", orderBy, func(m *MergeDuplicates, v []Text) { m.OrderBy = v }),
	optional("count", "A column for the number of rows merged.", name, func(m *MergeDuplicates, v Text) { m.Count = v }),
	optional("keep", "How each column's values are kept.", pairs(keepWord, namedPair), func(m *MergeDuplicates, v []Named) { m.Keep = v }),
	optional("others", "How the other columns are kept. The default is all.", keepWord, func(m *MergeDuplicates, v Text) { m.Others = v }),
)

var pivotForm = then(object("pivot", Pivot{},
	optional("rows", "The columns that identify a row of the result.", list(name), func(p *Pivot, v []Text) { p.Rows = v }),
	required("column", "The column whose values become columns.", name, func(p *Pivot, v Text) { p.Column = v }),
	required("value", "The column that fills the cells.", expression, func(p *Pivot, v Text) { p.Value = v }),
	required("aggregate", "How a cell's values are combined.",
		word("aggregate", "count", "sum", "avg", "min", "max", "string_agg", "first", "last"), func(p *Pivot, v Text) { p.Aggregate = v }),
	optional("order_by", "The order for first and last.", orderBy, func(p *Pivot, v []Text) { p.OrderBy = v }),
	optional("values", "A fixed list of values, in place of those found.", nonEmpty(list(literal)), func(p *Pivot, v []Text) { p.Values = v }),
	optional("label", "The column that names the new columns.", name, func(p *Pivot, v Text) { p.Label = v }),
	optional("fill", "The value of a cell that has no rows.", literal, func(p *Pivot, v Text) { p.Fill = v }),
	optional("prefix", "Goes before each new column's name.", literal, func(p *Pivot, v Text) { p.Prefix = v.Value }),
	optional("suffix", "Goes after each new column's name.", literal, func(p *Pivot, v Text) { p.Suffix = v.Value }),
), func(r *reader, n *node, pivot Pivot) Pivot {
	if how := pivot.Aggregate; (how.Value == "first" || how.Value == "last") && r.lacks(n, "order_by") {
		r.fail(how.Pos, "the aggregate %s needs order_by", how.Value).WithHint("add order_by: [column], to say which row is %s", how.Value)
	}
	return pivot
})

var unpivotForm = object("unpivot", Unpivot{},
	required("columns", "The columns that become rows.", columns, func(u *Unpivot, v []Text) { u.Columns = v }),
	required("name", "A column for each one's name.", name, func(u *Unpivot, v Text) { u.Name = v }),
	required("value", "A column for each one's value.", name, func(u *Unpivot, v Text) { u.Value = v }),
)

var flattenForm = object("flatten", Flatten{},
	required("field", "The JSON column.", name, func(f *Flatten, v Text) { f.Field = v }),
	optional("as", "What the new columns' names start with.", name, func(f *Flatten, v Text) { f.As = v }),
	optional("fields", "Properties and their types, in place of those found.", nonEmpty(typedNames), func(f *Flatten, v []TypedName) { f.Fields = v }),
	optional("keep", "True keeps the JSON column.", boolean, func(f *Flatten, v bool) { f.Keep = v }),
)

var normalizeForm = object("normalize", Normalize{},
	required("fields", "The columns that hold arrays.", columns, func(n *Normalize, v []Text) { n.Fields = v }),
	optional("apply_criteria", "True tests each split value against its field's criteria.", boolean, func(n *Normalize, v bool) { n.ApplyCriteria = v }),
)

var arrayFilterForm = object("array_filter", ArrayFilter{},
	required("field", "The array: a column or a path.", name, func(a *ArrayFilter, v Text) { a.Field = v }),
	required("where", "A condition in which # is each element.", expression, func(a *ArrayFilter, v Text) { a.Where = v }),
)

var arrayMapForm = object("array_map", ArrayMap{},
	required("field", "The array.", name, func(a *ArrayMap, v Text) { a.Field = v }),
	required("set", "Properties, each an expression in which # is the element.", assignments, func(a *ArrayMap, v []Named) { a.Set = v }),
)

var arraySelectForm = then(object("array_select", ArraySelect{},
	required("field", "The array.", name, func(a *ArraySelect, v Text) { a.Field = v }),
	optional("min", `The properties whose least values win, or "#" for plain values.`, columns, func(a *ArraySelect, v []Text) { a.By = v }),
	optional("max", `The properties whose greatest values win, or "#" for plain values.`, columns, func(a *ArraySelect, v []Text) { a.By, a.Max = v, true }),
	optional("into", "A column for the element. Without it, the array is replaced.", name, func(a *ArraySelect, v Text) { a.Into = v }),
), func(r *reader, n *node, selection ArraySelect) ArraySelect {
	r.oneOf(n, "array_select", []string{"min", "max"})
	return selection
})

var analyzeTextForm = object("analyze_text", AnalyzeText{},
	required("field", "The text column.", name, func(a *AnalyzeText, v Text) { a.Field = v }),
	required("into", "A JSON column for the result.", name, func(a *AnalyzeText, v Text) { a.Into = v }),
)

var copyForm = object("copy", Copy{},
	optional("when", "The condition on the rows to copy.", expression, func(c *Copy, v Text) { c.When = v }),
	required("steps", "The steps for the copy.", stepsForm, func(c *Copy, v []Step) { c.Steps = v }),
)

var writeForm = then(object("write", Write{}, slices.Concat([]key[Write]{
	required("table", "The table, or schema.table.", expanded, func(w *Write, v Text) { w.Target.Table = v }),
	optional("key", "The table's columns that identify a row.", keyColumns, func(w *Write, v []Text) { w.Key = v }),
	optional("map", "The table's columns, each with its expression. Without it, every column.", assignments, func(w *Write, v []Named) { w.Map = v }),
}, embedded(func(w *Write) *Target { return &w.Target }, loadKeys))...), func(r *reader, n *node, write Write) Write {
	write.Target.Explicit = write.Target.Option != ""
	if write.Target.Option == View {
		r.fail(n.position("option"), "a write step loads a table, and cannot make a view").WithHint("make the view a dataset of its own")
	}
	resolveOption(r, &write.Target, write.Key, Append, n, n)
	return write
})
