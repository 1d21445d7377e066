package review

import (
	"strconv"
	"strings"
	"unicode"
)

// Shown spells a value on one line. Text is in quotes where it could otherwise be taken for NULL, or hides some of its characters.
func Shown(value *string) string {
	if value == nil {
		return "NULL"
	}
	text := *value
	if text == "" || text == "NULL" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// longestSample is the most characters of a value in a diff.
const longestSample = 120

// excerpts shortens long values in place, to the part in which they first differ. Any may be nil.
func excerpts(values ...*string) {
	var texts [][]rune
	for _, value := range values {
		if value != nil {
			texts = append(texts, []rune(*value))
		}
	}
	common := 0
	for len(texts) == 2 && common < min(len(texts[0]), len(texts[1])) && texts[0][common] == texts[1][common] {
		common++
	}
	for _, value := range values {
		if value == nil {
			continue
		}
		text := texts[0]
		texts = texts[1:]
		if common >= longestSample {
			text = append([]rune("…"), text[common-longestSample/4:]...)
		}
		if len(text) > longestSample {
			text = append(text[:longestSample], '…')
		}
		*value = string(text)
	}
}
