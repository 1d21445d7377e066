package regex

import (
	"strings"
	"testing"
)

func TestWhatIsPortable(t *testing.T) {
	for _, c := range []struct {
		pattern string
		group   int
		refusal string
	}{
		{`^([^@]+)@(.+)$`, 2, ""},
		{`(.*)/(.*)`, 2, ""},
		{`(Mrs|Mr)\.? (\w+)`, 2, ""},
		{`(Mr|Mrs)\.`, 0, ""},
		{`(Mr|Mrs)\.`, 1, "longer alternatives first"},
		{`(\d{1,3}\.){3}\d{1,3}`, 0, ""},
		{`((?:\d+,)+)`, 1, ""},
		{`https?://(?:www\.)?([^/]+)`, 1, ""},
		{`(?i)\b(\pL+)\b`, 1, ""},
		{`-?\d+(\.\d+)?`, 1, ""},
		{`a?(?:ab)?`, 0, "longer alternatives first"},
		{`a?(?:ab)?(b?)$`, 1, "longer alternatives first"},
		{`(a*)*`, 0, "may be empty"},
		{`(\d+,)+`, 1, "inside a repeat"},
		{`[ab]*a[ab]{200}`, 0, "too complex"},
		{`a{256}`, 0, "count above 255"},
		{`a\B`, 0, "not portable"},
		{`(?<=a)b`, 0, "not a portable"},
		{`[^\s\S]`, 0, "without characters"},
		{strings.Repeat("a", 2001), 0, "longer than"},
	} {
		pattern, err := Parse(c.pattern)
		if err == nil {
			err = pattern.CheckMatch(c.group)
		}
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%.40s, group %d: got %v, want %q", c.pattern, c.group, err, c.refusal)
		}
	}
}

func TestEmptyMatchesAreOnlyDeletedAtTheEnds(t *testing.T) {
	for written, allowed := range map[string]bool{`^0*`: true, `\s*$`: true, `^\s+|\s+$`: true, `\s*`: false, `^a*|b`: false, `\b`: false} {
		pattern, err := Parse(written)
		if err != nil {
			t.Fatal(err)
		}
		if err := pattern.CheckReplace(true); (err == nil) != allowed {
			t.Errorf("%s: %v", written, err)
		}
	}
}
