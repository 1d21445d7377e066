package xlsx

import (
	"fmt"
	"strings"
)

// The size of a sheet.
const (
	MaxRows    = 1 << 20
	MaxColumns = 1 << 14
)

// Range is a block of cells. Rows and columns count from 1, and both ends are included.
type Range struct{ Left, Top, Right, Bottom int }

// ParseRange reads B3:H20, or any of B3:H, B:H, 3:20 and B3, which run to the sheet's edge. Empty text is the whole sheet.
func ParseRange(text string) (Range, error) {
	r := Range{1, 1, MaxColumns, MaxRows}
	if text == "" {
		return r, nil
	}
	first, last, closed := strings.Cut(strings.ToUpper(strings.NewReplacer("$", "", " ", "").Replace(text)), ":")
	valid := readCorner(first, &r.Left, &r.Top) && (!closed || readCorner(last, &r.Right, &r.Bottom))
	if !valid || r.Left > r.Right || r.Top > r.Bottom {
		return r, fmt.Errorf("range %q is not understood; write its top left and bottom right corners, as in B3:H20, or B3:H for all the rows from there on", text)
	}
	return r, nil
}

// readCorner sets the parts that a reference such as B3, B or 3 has.
func readCorner[T string | []byte](reference T, column, row *int) (valid bool) {
	letters, digits, i := 0, 0, 0
	for ; i < len(reference) && reference[i]-'A' < 26 && letters <= MaxColumns; i++ {
		letters = letters*26 + int(reference[i]-'A') + 1
		*column = letters
	}
	for ; i < len(reference) && reference[i]-'0' <= 9 && digits <= MaxRows; i++ {
		digits = digits*10 + int(reference[i]-'0')
		*row = digits
	}
	return i > 0 && i == len(reference) && letters <= MaxColumns && digits <= MaxRows && *row > 0
}

func columnName(column int) string {
	if column == 0 {
		return ""
	}
	return columnName((column-1)/26) + string(rune('A'+(column-1)%26))
}
