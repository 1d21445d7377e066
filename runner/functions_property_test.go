package runner_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// modelled is an expression, and what Go makes of it for each row by its id.
type modelled struct {
	expression string
	want       func(id int) string
}

func modelledCount(usual int) int {
	if os.Getenv("QUERN_TEST_LONG") != "" {
		return 12 * usual
	}
	return usual
}

// checkModelled computes the expressions over a table t, whose ids count from 0.
func checkModelled(t *testing.T, columns string, rows []string, perDataset int, models []modelled) {
	warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) {
		p := runnertest.New(t, engine)
		p.Exec("create table t (id int primary key, "+columns+")", "insert into t values ("+strings.Join(rows, "), (")+")")
		space, groups := "datasets:\n", slices.Collect(slices.Chunk(models, perDataset))
		for g, group := range groups {
			space += fmt.Sprintf("  d%d:\n    from: t\n    fields:\n      - id\n", g)
			for i, model := range group {
				space += fmt.Sprintf("      - c%d: %q\n", i, model.expression)
			}
		}
		p.Write("spaces/s.yaml", space)
		p.Run()
		for g, group := range groups {
			got := p.Query(fmt.Sprintf("select * from d%d order by id", g)).Rows
			if len(got) != len(rows) {
				t.Fatalf("d%d has %d rows, want %d", g, len(got), len(rows))
			}
			for i, model := range group {
				for id, row := range got {
					value := row[i+1].Text
					if !row[i+1].Valid {
						value = "NULL"
					}
					if want := model.want(id); value != want {
						t.Errorf("%s of (%q) is %q, want %q", model.expression, rows[id], value, want)
						break
					}
				}
			}
		}
	})
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomPattern(random *rand.Rand, depth int) (pattern string) {
	for range 1 + random.IntN(3) {
		atom := oneOf(random, "a", "a", "b", "ab", "é", ".", `\w`, `\d`, `\s`, `\W`, "[ab]", "[^a]", `\n`, "-", "😀", "(?i:É)", "(?s:.)", `[\x00-a]`)
		switch kind := random.IntN(10); {
		case kind == 0:
			pattern += oneOf(random, "^", "$", `\b`)
			continue
		case kind < 3 && depth > 0:
			atom = "(" + randomPattern(random, depth-1) + ")"
		case kind < 5 && depth > 0:
			atom = "(" + randomPattern(random, depth-1) + "|" + randomPattern(random, depth-1) + ")"
		}
		pattern += atom + oneOf(random, "", "", "", "*", "+", "?", "{1,2}")
	}
	return pattern
}

func TestPortablePatternsMatchAsInGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	texts, rows := make([]string, 80), make([]string, 80)
	for id := range texts {
		for range random.IntN(8) {
			texts[id] += oneOf(random, "a", "a", "a", "b", "b", "A", "é", "É", "1", "٣", " ", "\n", "\r", "-", "😀")
		}
		rows[id] = fmt.Sprintf("%d, '%s'", id, texts[id])
	}
	var models []modelled
	for len(models) < modelledCount(150) {
		written := randomPattern(random, 2)
		pattern, err := regex.Parse(written)
		if err != nil {
			continue
		}
		compiled, group := regexp.MustCompile(written), random.IntN(min(pattern.Groups(), 9)+1)
		models = append(models, modelled{"cast(regexp_like(s, '" + written + "') as text)", func(id int) string {
			return strconv.FormatBool(compiled.MatchString(texts[id]))
		}})
		if pattern.CheckMatch(group) == nil {
			models = append(models, modelled{fmt.Sprintf("regexp_extract(s, '%s', %d)", written, group), func(id int) string {
				if found := compiled.FindStringSubmatch(texts[id]); found != nil {
					return found[group]
				}
				return "NULL"
			}})
		}
		replacement, template := fmt.Sprintf(`<\%d1>`, group), fmt.Sprintf("<${%d}1>", group)
		if pattern.CheckReplace(false, group) != nil {
			replacement, template = "", ""
		}
		if replacement != "" || pattern.CheckReplace(true) == nil {
			models = append(models, modelled{fmt.Sprintf("regexp_replace(s, '%s', '%s')", written, replacement), func(id int) string {
				return compiled.ReplaceAllString(texts[id], template)
			}})
		}
	}
	checkModelled(t, "s varchar(10)", rows, 30, models)
}

// Each instant is within two hours of a transition, where the engines' own zones and Quern's rules would go wrong.
func TestTimeZonesMatchGo(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	var moments []time.Time
	var rows []string
	var models []modelled
	for _, name := range []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Africa/Cairo", "Asia/Tehran", "CET"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for range modelledCount(40) {
			at := time.Date(oneOf(random, 1981+random.IntN(40), 2030+random.IntN(300)), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, zone)
			if _, end := at.ZoneBounds(); !end.IsZero() {
				at = end
			}
			at = at.Add(time.Duration(random.IntN(9)-4)*30*time.Minute - oneOf(random, 0, time.Second))
			_, offset := at.Zone()
			at = at.UTC().Add(time.Duration(oneOf(random, 0, offset)) * time.Second)
			moments, rows = append(moments, at), append(rows, fmt.Sprintf("%d, '%s'", len(rows), at.Format(time.DateTime)))
		}
		models = append(models, modelled{"s at time zone 'UTC' at time zone '" + name + "'", func(id int) string {
			return moments[id].In(zone).Format(types.TimestampLayout)
		}}, modelled{"s at time zone '" + name + "' at time zone 'UTC'", func(id int) string {
			wall := moments[id]
			_, before := wall.AddDate(0, 0, -1).In(zone).Zone()
			_, after := wall.AddDate(0, 0, 1).In(zone).Zone()
			instant := wall.Add(time.Duration(-after) * time.Second)
			if _, offset := instant.In(zone).Zone(); offset != after {
				instant = wall.Add(time.Duration(-before) * time.Second)
			}
			return instant.Format(types.TimestampLayout)
		}})
	}
	checkModelled(t, "s timestamp", rows, 20, models)
}

// rangeRow has -1 for NULL.
type rangeRow struct{ part, key, value int }

// randomRange returns a window function over a range of the keys, which are halves.
func randomRange(random *rand.Rand, rows []rangeRow) modelled {
	const unbounded, null = 100, 1000
	function := oneOf(random, "sum(v)", "count(v)", "min(v)", "max(v)", "count(distinct v)", "first_value(v)", "last_value(v)", "median(v)")
	descending, nullsFirst, partitioned := random.IntN(2) == 0, random.IntN(3) == 0, random.IntN(2) == 0
	first := random.IntN(9) - 5
	last := oneOf(random, first+random.IntN(5), first+random.IntN(5), max(first, 0), unbounded)
	first = oneOf(random, first, first, min(last, 0), -unbounded)
	bound := func(halves int) string {
		distance := strings.Replace(fmt.Sprint(float64(max(halves, -halves))/2), "50", "unbounded", 1)
		return distance + map[bool]string{true: " preceding", false: " following"}[halves < 0]
	}
	when := func(wanted bool, text string) string { return map[bool]string{true: text}[wanted] }
	place := func(row rangeRow) int {
		if row.key < 0 {
			return map[bool]int{true: -null, false: null}[nullsFirst]
		}
		return map[bool]int{true: -row.key, false: row.key}[descending]
	}
	expression := fmt.Sprintf("cast(2 * %s over (%sorder by k%s%s range between %s and %s) as integer)",
		function, when(partitioned, "partition by p "), when(descending, " desc"), when(nullsFirst, " nulls first"), bound(first), bound(last))
	return modelled{expression, func(id int) string {
		own := rows[id]
		members := slices.DeleteFunc(slices.Clone(rows), func(row rangeRow) bool {
			distance, peers := place(row)-place(own), row.key < 0 && own.key < 0
			return partitioned && row.part != own.part || !peers && (first != -unbounded && distance < first || last != unbounded && distance > last)
		})
		slices.SortFunc(members, func(a, b rangeRow) int { return cmp.Or(place(a)-place(b), cmp.Compare(uint(a.value), uint(b.value))) })
		var all, values []int
		sum := 0
		for _, member := range members {
			all = append(all, member.value)
			if member.value >= 0 {
				values, sum = append(values, member.value), sum+member.value
			}
		}
		slices.Sort(values)
		twice := -1
		switch {
		case function == "count(v)":
			twice = 2 * len(values)
		case function == "count(distinct v)":
			twice = 2 * len(slices.Compact(values))
		case len(values) > 0:
			twice = map[string]int{
				"sum(v)": 2 * sum, "min(v)": 2 * values[0], "max(v)": 2 * values[len(values)-1], "first_value(v)": 2 * all[0],
				"last_value(v)": 2 * all[len(all)-1], "median(v)": values[(len(values)-1)/2] + values[len(values)/2],
			}[function]
		}
		if twice < 0 {
			return "NULL"
		}
		return strconv.Itoa(twice)
	}}
}

func TestRandomRangesMatchARowByRowCount(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	rows, written := make([]rangeRow, 30), make([]string, 30)
	for id := range rows {
		rows[id] = rangeRow{random.IntN(3) - 1, max(random.IntN(24)-4, -1), random.IntN(8) - 1}
		written[id] = strings.NewReplacer("-1", "NULL", "-0.5", "NULL").Replace(fmt.Sprint(id, ", ", rows[id].part, ", ", float64(rows[id].key)/2, ", ", rows[id].value))
	}
	models := make([]modelled, modelledCount(48))
	for i := range models {
		models[i] = randomRange(random, rows)
	}
	checkModelled(t, "p int, k decimal(4,1), v int", written, 3, models)
}
