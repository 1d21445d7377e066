package regex

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// Notation is how an engine writes patterns. They are written for matching by case, with a dot that takes line breaks too.
// Classes and other cases are listed in full, so that no engine's locale or Unicode tables have a say.
type Notation struct {
	// Prefix sets those options, where a pattern can.
	Prefix string
	// End matches only at the very end of the text.
	End string
	// Code is the format of an unprintable character's number. If it is empty, the character stands for itself.
	Code string
	// UnicodeWords is true where \b knows more letters than \w has in Go, so that lookaround takes its place.
	UnicodeWords bool
	// AlwaysCaptures is true where there is no (?:…).
	AlwaysCaptures bool
}

// Write returns a pattern's text, and the numbers that some of its groups have in it. Group 0 is the whole match.
func (n Notation) Write(p Pattern, groups ...int) (text string, numbers map[int]int) {
	w := &writer{Notation: n, groups: groups, numbers: map[int]int{0: 0}}
	w.write(p.root)
	return w.text.String(), w.numbers
}

type writer struct {
	Notation
	text    strings.Builder
	groups  []int
	numbers map[int]int
	// captured counts the groups that the engine has numbered so far.
	captured int
}

func (w *writer) write(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			w.text.WriteString(w.literal(r, re.Flags&syntax.FoldCase != 0))
		}
	case syntax.OpCharClass:
		w.text.WriteString(w.class(re.Rune))
	case syntax.OpAnyCharNotNL:
		w.text.WriteString("[^" + w.character('\n') + "]")
	case syntax.OpAnyChar:
		w.text.WriteString(".")
	case syntax.OpBeginText:
		w.text.WriteString("^")
	case syntax.OpEndText:
		w.text.WriteString(w.End)
	case syntax.OpWordBoundary:
		w.text.WriteString(w.boundary())
	case syntax.OpEmptyMatch:
		w.group(0, func() {})
	case syntax.OpCapture:
		w.group(re.Cap, func() { w.alternatives(re.Sub[0]) })
	case syntax.OpAlternate:
		w.group(0, func() { w.alternatives(re) })
	case syntax.OpConcat:
		for _, part := range re.Sub {
			w.write(part)
		}
	default:
		w.repeat(re)
	}
}

func (w *writer) boundary() string {
	if w.UnicodeWords {
		return strings.ReplaceAll("(?:(?<=W)(?!W)|(?<!W)(?=W))", "W", "[0-9A-Z_a-z]")
	}
	return `\b`
}

func (w *writer) alternatives(re *syntax.Regexp) {
	if re.Op != syntax.OpAlternate {
		w.write(re)
		return
	}
	for i, alternative := range re.Sub {
		if i > 0 {
			w.text.WriteString("|")
		}
		w.write(alternative)
	}
}

// group writes parentheses. They capture only if they must, since a replacement can name few groups.
func (w *writer) group(number int, inside func()) {
	wanted := number > 0 && slices.Contains(w.groups, number)
	if wanted || w.AlwaysCaptures {
		w.captured++
		w.text.WriteString("(")
	} else {
		w.text.WriteString("(?:")
	}
	if wanted {
		w.numbers[number] = w.captured
	}
	inside()
	w.text.WriteString(")")
}

// repeat is always greedy. A lazy one is only allowed where it makes no difference.
func (w *writer) repeat(re *syntax.Regexp) {
	part := re.Sub[0]
	single := []syntax.Op{syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpCapture, syntax.OpAlternate}
	if slices.Contains(single, part.Op) || part.Op == syntax.OpLiteral && len(part.Rune) == 1 {
		w.write(part)
	} else {
		w.group(0, func() { w.write(part) })
	}
	count := fmt.Sprintf("{%d,%d}", re.Min, re.Max)
	switch re.Max {
	case -1:
		count = fmt.Sprintf("{%d,}", re.Min)
	case re.Min:
		count = fmt.Sprintf("{%d}", re.Min)
	}
	w.text.WriteString(cmp.Or(map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op], count))
}

func (w *writer) literal(r rune, anyCase bool) string {
	switch variants := cases(r); {
	case r == 0:
		return w.class([]rune{0, 0})
	case anyCase && len(variants) > 1:
		var ranges []rune
		for _, variant := range variants {
			ranges = append(ranges, variant, variant)
		}
		return w.class(ranges)
	}
	return w.character(r)
}

// class writes ranges of characters. SQL cannot hold NUL, so a class with it is written as all but the others.
func (w *writer) class(ranges []rune) string {
	text := "["
	if ranges[0] == 0 {
		text, ranges = "[^", complement(ranges)
	}
	if len(ranges) == 0 {
		return "."
	}
	for pair := range slices.Chunk(ranges, 2) {
		low, high := pair[0], pair[1]
		// No text has a surrogate, and some engines refuse one.
		if unicode.Is(unicode.Cs, low) {
			low = 0xE000
		}
		if unicode.Is(unicode.Cs, high) {
			high = 0xD7FF
		}
		if low <= high {
			text += w.character(low)
		}
		if low < high {
			text += "-" + w.character(high)
		}
	}
	return text + "]"
}

func complement(ranges []rune) (others []rune) {
	for i := 1; i < len(ranges) && ranges[i] < unicode.MaxRune; i += 2 {
		end := rune(unicode.MaxRune)
		if i+1 < len(ranges) {
			end = ranges[i+1] - 1
		}
		others = append(others, ranges[i]+1, end)
	}
	return others
}

func (w *writer) character(r rune) string {
	switch {
	case strings.ContainsRune(`\.+*?()|[]{}^$-&:`, r):
		return `\` + string(r)
	case w.Code != "" && !unicode.IsPrint(r):
		return fmt.Sprintf(w.Code, r)
	}
	return string(r)
}
