package steps

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/dialects"
)

// columnNames makes names of data that every engine accepts and tells apart.
type columnNames struct{ taken rel.Names }

func newColumnNames(existing []rel.Column) columnNames {
	names := columnNames{rel.Names{}}
	for _, column := range existing {
		names.taken.Claim(withoutAccents(column.Name), "")
	}
	return names
}

func (n columnNames) claim(wish string) string {
	const lastOfBasicPlane = 0xFFFF
	wish = cmp.Or(strings.TrimSpace(strings.Map(func(r rune) rune {
		if r > lastOfBasicPlane || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, wish)), "blank")
	bare := withoutAccents(dialects.Shorten(wish))
	if claimed := n.taken.Claim(bare, "_"); claimed != bare {
		return dialects.Shorten(wish + claimed[strings.LastIndexByte(claimed, '_'):])
	}
	return dialects.Shorten(wish)
}

func withoutAccents(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(name))
}
