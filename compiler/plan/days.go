package plan

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/dialects/types"
)

// Day is a date, counted from 1970-01-01.
type Day int

const secondsInDay = 24 * 60 * 60

// DayOf returns a moment's date, in the moment's own time zone.
func DayOf(moment time.Time) Day {
	return Day(time.Date(moment.Year(), moment.Month(), moment.Day(), 0, 0, 0, 0, time.UTC).Unix() / secondsInDay)
}

// ParseDay reads a date as String writes it.
func ParseDay(text string) (Day, error) {
	date, err := time.Parse(types.DateLayout, text)
	return DayOf(date), err
}

// ParseTime reads a date or timestamp as a driver gives it, in UTC.
func ParseTime(text string) (time.Time, bool) {
	for _, layout := range []string{types.TimestampTZLayout, types.TimestampLayout, types.DateLayout} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed.UTC(), true
		}
	}
	return time.Time{}, false
}

// Time returns the day's midnight in UTC.
func (d Day) Time() time.Time { return time.Unix(int64(d)*secondsInDay, 0).UTC() }

func (d Day) String() string { return d.Time().Format(types.DateLayout) }

// Span is the days from First to Last. It is empty if Last comes before First.
type Span struct{ First, Last Day }

// Len returns how many days the span has.
func (s Span) Len() int { return max(int(s.Last-s.First)+1, 0) }

// Days lists the span's days.
func (s Span) Days() Days {
	days := make(Days, s.Len())
	for i := range days {
		days[i] = s.First + Day(i)
	}
	return days
}

// Days is a set of days, in order. No method changes its receiver's elements.
type Days []Day

// With returns the union of two sets. The other need not be in order.
func (d Days) With(other Days) Days {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(d, other))))
}

// Without returns the days that another set lacks.
func (d Days) Without(other Days) Days { return slices.DeleteFunc(slices.Clone(d), other.Has) }

// Among returns the days that another set has too.
func (d Days) Among(other Days) Days { return d.Without(d.Without(other)) }

// Has reports whether a day is in the set.
func (d Days) Has(day Day) bool {
	_, found := slices.BinarySearch(d, day)
	return found
}

// Within returns the days that lie in a span.
func (d Days) Within(span Span) Days {
	start, _ := slices.BinarySearch(d, span.First)
	end, _ := slices.BinarySearch(d, span.Last+1)
	return d[start:max(start, end)]
}

// Spans returns the runs of consecutive days.
func (d Days) Spans() (spans []Span) {
	for i, day := range d {
		if i == 0 || day > d[i-1]+1 {
			spans = append(spans, Span{First: day})
		}
		spans[len(spans)-1].Last = day
	}
	return spans
}

// MarshalJSON writes a list of spans, such as "2025-03-01/2025-03-09". Records store it, so it is a lasting format.
func (d Days) MarshalJSON() ([]byte, error) {
	var texts []string
	for _, span := range d.Spans() {
		texts = append(texts, span.First.String()+"/"+span.Last.String())
	}
	return json.Marshal(texts)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (d *Days) UnmarshalJSON(document []byte) error {
	var texts []string
	if err := json.Unmarshal(document, &texts); err != nil {
		return err
	}
	*d = nil
	for _, text := range texts {
		from, to, _ := strings.Cut(text, "/")
		first, err := ParseDay(from)
		if err != nil {
			return err
		}
		last, err := ParseDay(to)
		if err != nil {
			return err
		}
		*d = append(*d, Span{first, last}.Days()...)
	}
	return nil
}

// Partitions is what a partitioned dataset remembers of its dates. The JSON names are a lasting format.
type Partitions struct {
	// Built holds the processing dates that runs have loaded.
	Built Days `json:"built,omitempty"`
	// Read holds the source's days that had rows, and Lacked those of them that the last date was built without.
	Read   Days `json:"read,omitempty"`
	Lacked Days `json:"lacked,omitempty"`
	// SourceStart is the source's first day. Rolling is true once that has moved: the source does not keep its history.
	SourceStart string `json:"source_start,omitempty"`
	Rolling     bool   `json:"rolling,omitempty"`
	// Formulas is a digest of how a row's values are worked out, and Outdated holds the dates that were built by others.
	Formulas string `json:"formulas,omitempty"`
	Outdated Days   `json:"outdated,omitempty"`
	// OpenRows is how many of the source's rows the dates had that the next run builds again, if it could not append more to those.
	OpenRows *int64 `json:"open_rows,omitempty"`
}
