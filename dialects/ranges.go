package dialects

import (
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects/types"
)

// Ranges says which unusual values an engine's columns can hold.
type Ranges struct {
	Dates, Timestamps Years
	// InfiniteDates is true where a date or timestamp can be infinity or -infinity.
	InfiniteDates bool
	// NonFiniteFloats and NonFiniteDecimals are true where such a number can be NaN or infinite.
	NonFiniteFloats, NonFiniteDecimals bool
	// Nanoseconds is true where some types of time and timestamp have more than six digits after the point.
	Nanoseconds bool
	// FinerTypes names those of them that a stored column may have. A column that Quern defines for their values has only six.
	FinerTypes []string
	// LongTimes is true where a time can be negative, or later than 24:00:00.
	LongTimes bool
	// NULs is true where text and JSON can hold the character U+0000.
	NULs bool
}

// IsFiner reports whether a type is one of the FinerTypes.
func (r *Ranges) IsFiner(t types.Type) bool {
	return slices.ContainsFunc(r.FinerTypes, func(name string) bool { return strings.EqualFold(name, t.Native) })
}

// Years is a range of whole years, in which 0 is 1 BC.
type Years struct{ First, Last int }
