package runner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Every source, step and dataset of a random graph has the columns of commonColumns, so that any can read any other:
// the small integer g and the text t to group and join by, the numbers n and d, and the text w, which is only carried along.
// A key's columns are g, t, or an i for integer or an s for text with a number.
var commonColumns = []string{"g", "t", "n", "d", "w"}

const (
	// mostRows bounds what a join may give.
	mostRows = 600
	// widestKey bounds the columns of a key.
	widestKey = 4
)

// rowFacts is what the generator knows of some rows.
type rowFacts struct {
	// key is nil if rows may repeat. With nullKey, its columns may be NULL.
	key     []string
	nullKey bool
	// json is true if there is the column j, an array of objects.
	json bool
	// size is roughly the number of rows.
	size int
}

func (f rowFacts) columns() []string {
	columns := slices.Clone(commonColumns)
	for _, name := range f.key {
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	if f.json {
		columns = append(columns, "j")
	}
	return columns
}

// The ways to store a dataset.
const (
	storedKeyed      = "keyed"
	storedKeyless    = "keyless"
	storedTruncated  = "truncate"
	storedHistory    = "history"
	storedView       = "view"
	storedTransitory = "transitory"
)

// graphNode is a source or a dataset.
type graphNode struct {
	rowFacts
	name string
	// from is how a source's mapping names it.
	from string

	// The rest is for datasets. In head and steps, $V stands for the variant, which a change of definition moves on.
	space, storage, checks string
	head, steps, tail      []string
	variant                int
	reads                  []*graphNode
}

func (n *graphNode) isTable() bool { return n.storage != storedView && n.storage != storedTransitory }

func (n *graphNode) yaml() string {
	lines, steps := slices.Clone(n.head), n.steps
	if n.variant%2 == 1 {
		steps = append(slices.Clone(steps), "{set: {extra: n + 1}}")
	}
	if steps != nil {
		lines = append(lines, "steps:\n      - "+strings.Join(steps, "\n      - "))
	}
	lines = append(lines, n.tail...)
	switch n.storage {
	case storedKeyed:
		lines = append(lines, "key: "+yamlList(n.key))
	case storedHistory:
		lines = append(lines, "key: "+yamlList(n.key), "target: {option: history}")
	case storedTruncated, storedView:
		lines = append(lines, "target: {option: "+n.storage+"}")
	case storedTransitory:
		lines = append(lines, "transitory: true")
	}
	if n.checks != "" {
		lines = append(lines, "checks: ["+n.checks+"]")
	}
	return strings.ReplaceAll("  "+n.name+":\n    "+strings.Join(lines, "\n    ")+"\n", "$V", fmt.Sprint(n.variant))
}

func yamlList(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// graphMaker makes datasets one after another.
type graphMaker struct {
	*rand.Rand
	sources, datasets []*graphNode
	// One in sourceOdds of the inputs is a source.
	sourceOdds int
	// current is the dataset under construction, and names counts the columns that have been named.
	current *graphNode
	names   int
}

// randomGraph returns datasets over some sources, in one to three spaces. Each reads only earlier ones.
// The first are keyed copies of the staged sources, since some engines know the changes only of a dataset.
func randomGraph(random *rand.Rand, sources, staged []*graphNode, size int) []*graphNode {
	m := &graphMaker{Rand: random, sources: sources, sourceOdds: pickFrom(random, 3, 8, 30)}
	for _, source := range staged {
		name := "all_" + source.name
		m.datasets = append(m.datasets, &graphNode{
			rowFacts: source.rowFacts, name: name, from: "dataset: a." + name, space: "a", storage: storedKeyed, reads: []*graphNode{source},
			head: []string{"from: {" + source.from + "}"},
		})
	}
	spaces := 1 + m.IntN(3)
	for i := range size {
		n := &graphNode{name: fmt.Sprint("set", i), space: string(rune('a' + (i+len(staged))*spaces/(size+len(staged))))}
		m.current, n.from = n, "dataset: "+n.space+"."+n.name
		n.rowFacts = pickFrom(m.Rand, m.plain, m.plain, m.plain, m.join, m.join, m.join, m.semiJoin, m.union, m.distinct)()
		for range pickFrom(m.Rand, 0, 0, 1, 1, 1, 2) {
			n.steps = append(n.steps, m.step(&n.rowFacts)...)
		}
		if m.IntN(7) == 0 {
			n.steps = append(n.steps, withoutTies(&n.rowFacts)...)
			n.tail = []string{"order_by: " + yamlList(totalOrder(n.rowFacts, "d desc")), "limit: 5"}
		}
		m.store(n)
		n.checks = pickFrom(m.Rand, "", "", "", "", "{assert: n > -500}", "{references: {g: allowed.g}}", `{rows: "< 100000"}, {assert: n > -500}`)
		if n.key != nil && m.IntN(6) == 0 {
			n.checks = "{unique: " + yamlList(n.key) + "}"
		}
		m.datasets = append(m.datasets, n)
	}
	return m.datasets
}

func (m *graphMaker) store(n *graphNode) {
	n.storage = randomMirror(m.Rand, n)
	switch chance := m.IntN(9); {
	case chance == 0 && n.key != nil:
		n.storage, n.from = storedHistory, n.from+", where: is_current"
	case chance == 1:
		n.storage = storedTransitory
	case chance == 2 && n.canBeView():
		n.storage = storedView
	}
}

// canBeView leaves out joined texts and arrays, which a view on MariaDB would cut.
func (n *graphNode) canBeView() bool {
	text := n.yaml()
	return !strings.Contains(text, "string_agg") && !strings.Contains(text, "array_filter") &&
		!slices.ContainsFunc(n.reads, func(read *graphNode) bool { return read.storage == storedTransitory })
}

func randomMirror(random *rand.Rand, n *graphNode) string {
	if n.key != nil && random.IntN(5) > 0 {
		return storedKeyed
	}
	return pickFrom(random, storedKeyless, storedKeyless, storedKeyless, storedTruncated)
}

func (m *graphMaker) newName(kind string) string {
	m.names++
	return fmt.Sprint(kind, m.names)
}

func isTextColumn(name string) bool { return name[0] == 's' || name == "t" }

// input picks something of at most so many rows to read, and returns the inside of its mapping.
func (m *graphMaker) input(limit int) (string, rowFacts) {
	readable := slices.DeleteFunc(slices.Clone(m.datasets), func(n *graphNode) bool {
		return n.size > limit || n.storage == storedTransitory && n.space != m.current.space
	})
	if len(readable) < 2 || m.IntN(m.sourceOdds) == 0 {
		readable = m.sources
	}
	read := readable[min(m.IntN(len(readable)), m.IntN(2*len(readable)))] // the changes of earlier ones are more often known
	m.current.reads = append(m.current.reads, read)
	facts := read.rowFacts
	steps := []string{"{select: " + yamlList(facts.columns()) + "}"}
	if m.IntN(7) == 0 {
		steps = append(steps, m.step(&facts)...)
		return read.from + ", steps: " + yamlList(steps), facts
	}
	return read.from, facts
}

func (m *graphMaker) plain() rowFacts {
	from, facts := m.input(mostRows)
	m.current.head = []string{"from: {" + from + "}", "fields: " + yamlList(facts.columns())}
	if m.IntN(2) == 0 {
		m.current.head = append(m.current.head, "where: n is distinct from $V")
	}
	return facts
}

func (m *graphMaker) distinct() rowFacts {
	from, _ := m.input(mostRows)
	m.current.head = []string{"from: {" + from + "}", "distinct: true"}
	if m.IntN(2) == 0 {
		m.current.head = append(m.current.head, "fields: [g, t, n, d]")
		m.current.steps = []string{"{set: {w: t}}"}
		return rowFacts{size: 20}
	}
	m.current.head = append(m.current.head, "fields: [g, t]")
	m.current.steps = []string{"{set: {n: g + $V, d: g * 0.5, w: t}}"}
	return rowFacts{key: []string{"g", "t"}, nullKey: true, size: 12}
}

// union has a key if both sides have one of a single integer.
func (m *graphMaker) union() rowFacts {
	id, side := m.newName("i"), m.newName("i")
	result := rowFacts{key: []string{side, id}}
	var parts []string
	for i := range 2 {
		from, _ := m.input(mostRows / 2)
		from, _, _ = strings.Cut(from, ", steps: ")
		facts := m.current.reads[len(m.current.reads)-1].rowFacts
		value := "0"
		if len(facts.key) == 1 && !isTextColumn(facts.key[0]) {
			value = facts.key[0]
		} else {
			result.key = nil
		}
		result.size, result.nullKey = result.size+facts.size, result.nullKey || facts.nullKey
		parts = append(parts, fmt.Sprintf("{%s, steps: [{set: {%s: %d, %s: %s}}, {select: [%[2]s, %[4]s, g, t, n, d, w]}]}", from, side, i, id, value))
	}
	m.current.head = []string{"from: {union: " + yamlList(parts) + "}", "fields: " + yamlList(result.columns())}
	return result
}

var joinConditions = []string{
	"a.g = b.g", "a.t = b.t", "a.g = b.g and a.t = b.t", "a.g = b.g and a.n < b.n", "a.g is not distinct from b.g", "a.g + 1 = b.g",
	"a.g = b.g and b.n > $V", "a.n = b.n", "a.n = b.n or a.d = b.d",
}

func (m *graphMaker) semiJoin() rowFacts {
	from, facts := m.input(mostRows)
	other, _ := m.input(mostRows)
	var fields []string
	for _, name := range facts.columns() {
		fields = append(fields, "a."+name)
	}
	on := pickFrom(m.Rand, joinConditions...) + pickFrom(m.Rand, "", " and b.d > 1")
	m.current.head = []string{
		"from: {" + from + ", as: a}", fmt.Sprintf("join: [{%s: {%s}, as: b, on: %s}]", pickFrom(m.Rand, "semi", "anti"), other, on), "fields: " + yamlList(fields),
	}
	return facts
}

// join pairs rows by some condition, or looks them up by the other side's key. Some go on to a third input.
func (m *graphMaker) join() rowFacts {
	from, result := m.input(mostRows / 5)
	result.json, result.key = false, qualified("a", result.key)
	aliases := pickFrom(m.Rand, []string{"a", "b"}, []string{"a", "b"}, []string{"a", "b", "c"})
	var joins []string
	for i, alias := range aliases[1:] {
		other, facts := m.input(4 * mostRows / result.size)
		kind, earlier := pickFrom(m.Rand, "inner", "inner", "left", "left", "right", "full"), pickFrom(m.Rand, aliases[:i+1]...)
		on := strings.NewReplacer("a.", earlier+".", "b.", alias+".").Replace(pickFrom(m.Rand, joinConditions...))
		looksUp := len(facts.key) == 1 && (m.IntN(3) > 0 || result.size*facts.size > 4*mostRows)
		if looksUp {
			column := pickFrom(m.Rand, "g", "n")
			if isTextColumn(facts.key[0]) {
				column = "t"
			}
			on = fmt.Sprintf("%s.%s = %s.%s", earlier, column, alias, facts.key[0])
		} else {
			result.size *= 1 + facts.size/4
		}
		switch {
		case looksUp && (kind == "inner" || kind == "left"):
		case result.key == nil || facts.key == nil || len(result.key)+len(facts.key) > widestKey || kind == "full" && result.nullKey && facts.nullKey:
			result.key = nil
		default:
			result.key, result.nullKey = append(result.key, qualified(alias, facts.key)...), result.nullKey || facts.nullKey || kind != "inner"
		}
		joins = append(joins, fmt.Sprintf("{%s: {%s}, as: %s, on: %s}", kind, other, alias, on))
	}
	var fields []string
	for _, name := range commonColumns {
		value := pickFrom(m.Rand, aliases...) + "." + name
		if m.IntN(4) == 0 {
			value = fmt.Sprintf(`"coalesce(%s, a.%s)"`, value, name)
		}
		fields = append(fields, fmt.Sprintf("{%s: %s}", name, value))
	}
	for i, column := range result.key {
		result.key[i] = m.newName(map[bool]string{false: "i", true: "s"}[isTextColumn(column[len("a."):])])
		fields = append(fields, fmt.Sprintf("{%s: %s}", result.key[i], column))
	}
	m.current.head = []string{"from: {" + from + ", as: a}", "join:\n      - " + strings.Join(joins, "\n      - "), "fields: " + yamlList(fields)}
	return result
}

func qualified(alias string, columns []string) (names []string) {
	for _, column := range columns {
		names = append(names, alias+"."+column)
	}
	return names
}

// step returns some steps that go together, and brings the facts up to date.
func (m *graphMaker) step(f *rowFacts) []string {
	if f.json && m.IntN(2) == 0 {
		return m.jsonStep(f)
	}
	return pickFrom(m.Rand, m.rowStep, m.rowStep, m.aggregate, m.aggregate, m.aggregate, m.window, m.window, m.reshape)(f)
}

func (m *graphMaker) rowStep(*rowFacts) []string {
	return []string{pickFrom(m.Rand,
		"{filter: n > 2 or g is null}", "{filter: t <> 'b'}", `{set: {n: "coalesce(n, 0) + $V", w: "concat(w, t)"}}`,
		"{if: n > 4, then: [{set: {d: d + 1}}], else: [{filter: g <> 2}]}", `{set: {d: "round(d / g, 2)"}, on_error: reject}`,
	)}
}

func (m *graphMaker) jsonStep(f *rowFacts) []string {
	if m.IntN(3) == 0 {
		return []string{`{array_filter: {field: j, where: "#.n > g"}}`, "{set: {n: json_array_length(j)}}"}
	}
	position := m.newName("i")
	f.json, f.nullKey, f.size = false, true, f.size*2
	if f.key != nil {
		f.key = append(slices.Clone(f.key), position)
	}
	return []string{"{flatten: {field: j, as: e, fields: {k: integer, n: integer}}}", "{drop: [n]}", "{rename: {e.k: " + position + ", e.n: n}}"}
}

// aggregate has either any aggregates, or only those that can be kept up by adding differences.
func (m *graphMaker) aggregate(f *rowFacts) []string {
	groupings := [][]string{{"g"}, {"g"}, {"t"}, {"g", "t"}, nil}
	if f.key != nil {
		groupings = append(groupings, f.key[:1])
	}
	by := pickFrom(m.Rand, groupings...)
	choices := map[string][]string{"n": {"sum(n)", "sum(n)", "count(*)", "count(n)"}, "d": {"sum(d)", "avg(d)", "avg(n)", "sum(d) + count(*)"}}
	if m.IntN(2) == 0 {
		choices = map[string][]string{
			"g": {"min(g)", "max(g)"}, "t": {"min(t)", "max(t)"}, "n": {"min(n)", "max(n)", "count(distinct t)", "sum(distinct n)", "sum(n)"},
			"d": {"min(d)", "max(d)", "avg(distinct d)", "count(distinct n)", "sum(cast(n as float))"},
			"w": {"string_agg(t, '/')", "string_agg(distinct t)", "string_agg(t, '/' order by n desc, t)", "max(t)"},
		}
	}
	var fields, rest []string
	for _, name := range commonColumns {
		switch {
		case slices.Contains(by, name):
		case choices[name] != nil:
			fields = append(fields, fmt.Sprintf("%s: %q", name, pickFrom(m.Rand, choices[name]...)))
		default:
			rest = append(rest, name+": "+map[string]string{"g": `"abs(n) % 4"`, "t": `"if(n > 9, 'a', 'b')"`, "w": `"'-'"`}[name])
		}
	}
	grouping := ""
	if by != nil {
		grouping = "by: " + yamlList(by) + ", "
	}
	*f = rowFacts{key: by, nullKey: true, size: 1 + 7*len(by)}
	steps := []string{"{aggregate: {" + grouping + "fields: {" + strings.Join(fields, ", ") + "}}}"}
	if strings.Contains(steps[0], "float") {
		rest = append(rest, `d: "cast(d as decimal(12,2))"`) // the sums of later steps would depend on their order
	}
	if rest != nil {
		steps = append(steps, "{set: {"+strings.Join(rest, ", ")+"}}")
	}
	return steps
}

// withoutTies returns the steps after which rows that tie in totalOrder are equal. A collation may not tell the values of w apart.
func withoutTies(f *rowFacts) []string {
	if f.key != nil {
		return nil
	}
	f.json = false
	return []string{"{select: [g, t, n, d]}", "{set: {w: t}}"}
}

func totalOrder(f rowFacts, first string) []string {
	if f.key == nil {
		return []string{first, "n", "g", "t"}
	}
	return append([]string{first}, f.key...)
}

func (m *graphMaker) window(f *rowFacts) []string {
	steps := withoutTies(f)
	partition, order := pickFrom(m.Rand, "partition by g", "partition by g", "partition by t", "partition by g, t", ""), strings.Join(totalOrder(*f, "d"), ", ")
	value := pickFrom(m.Rand, "rank() over (P order by n)", "sum(n) over (P)", "count(distinct n) over (P)", "max(n) over (P order by d)",
		"row_number() over (P order by O)", "lag(n) over (P order by O)", "sum(n) over (P order by O rows between 1 preceding and current row)")
	steps = append(steps, fmt.Sprintf("{set: {n: %q}}", strings.NewReplacer("P", partition, "O", order).Replace(value)))
	if m.IntN(3) == 0 {
		steps = append(steps, "{filter: n < 4}")
	}
	return steps
}

func (m *graphMaker) reshape(f *rowFacts) []string {
	name, size := m.newName("s"), f.size
	switch m.IntN(4) {
	case 0:
		*f = rowFacts{key: []string{"g"}, nullKey: true, size: 5}
		return []string{"{select: [g, t, n, d]}", "{merge_duplicates: {by: [g], order_by: [n, d, t], keep: {n: sum}, others: last}}", "{set: {w: t}}"}
	case 1:
		*f = rowFacts{key: []string{"t"}, nullKey: true, size: 5}
		return []string{"{pivot: {rows: [t], column: g, value: n, aggregate: sum, values: [1, 2], prefix: p}}", `{set: {g: "abs(p1) % 4", n: p2, d: p1 * 0.5, w: t}}`}
	case 2: // its columns come and go with the data
		*f = rowFacts{key: []string{"t"}, nullKey: true, size: 5}
		return []string{"{pivot: {rows: [t], column: g, value: n, aggregate: max, prefix: " + name + "_}}", "{set: {g: length(t), n: 1, d: 0.5, w: t}}"}
	}
	f.json, f.size = false, size*2
	columns := f.columns()
	if f.key != nil {
		f.key = append(slices.Clone(f.key), name)
	}
	return []string{"{select: " + yamlList(columns) + "}", "{rename: {n: x}}", "{set: {y: g}}", "{unpivot: {columns: [x, y], name: " + name + ", value: n}}"}
}
