package files

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/quern-dev/quern/dialects/types"
)

// book is a workbook as another program writes it.
type book struct {
	*excelize.File
	t *testing.T
}

func (b book) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b book) put(sheet string, column, row int, rows ...[]any) {
	for i, cells := range rows {
		corner, err := excelize.CoordinatesToCellName(column, row+i)
		b.must(err)
		b.must(b.SetSheetRow(sheet, corner, &cells))
	}
}

func (b book) format(from, to, code string) {
	style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &code})
	b.must(err)
	b.must(b.SetCellStyle("Sheet1", from, to, style))
}

func loadBook(t *testing.T, options Options, fill func(book)) (string, error) {
	b, dir := book{excelize.NewFile(), t}, t.TempDir()
	fill(b)
	b.must(b.SaveAs(filepath.Join(dir, "a.xlsx")))
	b.must(b.Close())
	return load(dir, "*.xlsx", options)
}

func TestWorkbookVariationsGiveTheSameRows(t *testing.T) {
	header := []any{"id", "shop", "sold", "amount"}
	rows := [][]any{{1, "Grocer", 45719, 9.1}, {2, "Café & <Co>", 45720, 1204.25}, {3, nil, 45721, -3}}
	table := func(b book, column, row int) {
		b.put("Sheet1", column, row, append([][]any{header}, rows...)...)
		from, _ := excelize.CoordinatesToCellName(column+2, row+1)
		to, _ := excelize.CoordinatesToCellName(column+2, row+3)
		b.format(from, to, "yyyy-mm-dd")
	}
	clean := func(change func(book)) func(book) { return func(b book) { table(b, 1, 1); change(b) } }
	type variation struct {
		options Options
		fill    func(book)
	}
	for name, v := range map[string]variation{
		"clean":  {fill: clean(func(book) {})},
		"offset": {fill: func(b book) { table(b, 3, 4) }},
		"merged title": {fill: func(b book) {
			b.put("Sheet1", 1, 1, []any{"Sales in March"}, []any{"Printed", "by Bo"})
			b.must(b.MergeCell("Sheet1", "A1", "D1"))
			table(b, 1, 4)
		}},
		"header of two rows": {fill: func(b book) {
			table(b, 1, 2)
			b.put("Sheet1", 1, 1, []any{"id", "shop", "Sale"}, []any{nil, nil})
			b.must(b.MergeCell("Sheet1", "A1", "A2"))
			b.must(b.MergeCell("Sheet1", "B1", "B2"))
			b.must(b.MergeCell("Sheet1", "C1", "D1"))
		}},
		"empty rows": {fill: clean(func(b book) {
			b.must(b.InsertRows("Sheet1", 3, 2))
			b.put("Sheet1", 1, 9, []any{"", " "})
			b.format("A10", "H40", "0.00")
		})},
		"spaces": {fill: clean(func(b book) { b.put("Sheet1", 2, 1, []any{" shop\u00a0"}, []any{"Grocer "}) })},
		"formats": {fill: clean(func(b book) {
			b.format("C2", "C4", `[$-414]d\.\ mmmm\ yyyy;@`)
			b.format("D2", "D4", `#,##0\ "days";[Red]\-#,##0`)
		})},
		"some typed as text":  {fill: clean(func(b book) { b.put("Sheet1", 1, 2, []any{"1", "Grocer", "2025-03-03", "9.10"}) })},
		"noise of arithmetic": {fill: clean(func(b book) { b.put("Sheet1", 4, 2, []any{9.100000000000001}) })},
		"several fonts": {fill: clean(func(b book) {
			b.must(b.SetCellRichText("Sheet1", "B2", []excelize.RichTextRun{{Text: "Gro", Font: &excelize.Font{Bold: true}}, {Text: "cer"}}))
		})},
		"1904": {fill: clean(func(b book) {
			b.must(b.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
			b.put("Sheet1", 3, 2, []any{45719 - 1462}, []any{45720 - 1462}, []any{45721 - 1462})
		})},
		"hidden first sheet": {fill: clean(func(b book) {
			_, err := b.NewSheet("Lists")
			b.must(err)
			b.put("Lists", 1, 1, []any{"code"}, []any{"x"})
			b.must(b.MoveSheet("Lists", "Sheet1"))
			b.must(b.SetSheetVisible("Lists", false))
		})},
		"sheet": {Options{Sheet: "sheet1"}, clean(func(b book) {
			_, err := b.NewSheet("Notes")
			b.must(err)
			b.must(b.MoveSheet("Notes", "Sheet1"))
		})},
		"range": {Options{Range: "B3:E"}, func(b book) {
			table(b, 2, 3)
			b.put("Sheet1", 1, 1, []any{1, 2, 3}, []any{4, 5, 6}, []any{"x"})
			b.put("Sheet1", 6, 4, []any{"note"}, nil, nil, nil, []any{"far note"})
		}},
		"range above totals": {Options{Range: "$A$1:$D$4"}, clean(func(b book) { b.put("Sheet1", 1, 5, []any{"Total", nil, nil, 1210.35}) })},
		"no header": {Options{Columns: []string{"id", "shop", "sold", "amount"}}, func(b book) {
			table(b, 2, 1)
			b.must(b.RemoveRow("Sheet1", 1))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := loadBook(t, v.options, v.fill)
			expect(t, got, err, "id integer!|shop text(11)|sold date!|amount decimal(6,2)!\n"+
				"1|Grocer|2025-03-03|9.10\n2|Café & <Co>|2025-03-04|1204.25\n3|NULL|2025-03-05|-3.00")
		})
	}
}

// packed returns a workbook of one sheet with the rows given as XML. Its styles are general, date, timestamp, time and duration.
func packed(t *testing.T, rows string, replaced map[string]string) string {
	const kind = `Type="http://purl.oclc.org/ooxml/officeDocument/relationships/`
	parts := map[string]string{
		"_rels/.rels":     `<Relationships><Relationship Id="r" ` + kind + `officeDocument" Target="/xl/book.xml"/></Relationships>`,
		"xl/book.xml":     `<workbook xmlns:r="r"><sheets><sheet name="Data" r:id="a"/></sheets></workbook>`,
		"xl/styles.xml":   `<styleSheet><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="20"/><xf numFmtId="46"/></cellXfs></styleSheet>`,
		"xl/strings.xml":  `<sst><si><t>v</t></si><si><t>東京</t><rPh><t>トウキョウ</t></rPh></si></sst>`,
		"xl/sheets/1.xml": `<?xml version="1.0"?><x:worksheet xmlns:x="x"><x:sheetData><x:row><x:c t="s"><x:v>0</x:v></x:c></x:row>` + rows + `</x:sheetData></x:worksheet>`,
		"xl/_rels/book.xml.rels": `<Relationships><Relationship Id="a" ` + kind + `worksheet" Target="sheets/1.xml"/>` +
			`<Relationship Id="b" ` + kind + `styles" Target="styles.xml"/><Relationship Id="c" ` + kind + `sharedStrings" Target="strings.xml"/></Relationships>`,
	}
	maps.Copy(parts, replaced)
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = part.Write([]byte(parts[name]))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func TestCellsKeepTheirTypes(t *testing.T) {
	text := func(value string) string { return `<c t="inlineStr"><is><t>` + value + `</t></is></c>` }
	for _, c := range []struct {
		cells   []string
		options Options
		want    string
	}{
		{cells: []string{text("123"), text("4")}, want: "v text(3)!\n123\n4"},
		{cells: []string{text("01/02/2025"), text("2025-01-02")}, want: "v text(10)!\n01/02/2025\n2025-01-02"},
		{[]string{text("01/02/2025")}, Options{DateFormat: "DD/MM/YYYY"}, "v date!\n2025-02-01"},
		{[]string{text(" a ")}, Options{Types: map[string]types.Type{"v": types.Of(types.Text)}}, "v text!\n a "},
		{cells: []string{text("a_x000D_b _x005F_x0041_"), `<c t="s"><v>1</v></c>`, text("<![CDATA[<&>]]>")}, want: "v text(11)!\na\rb _x0041_\n東京\n<&>"},
		{cells: []string{`<c><v>9007199254740993</v></c>`, `<c><v>1.0E3</v></c>`, `<c><v>12.0</v></c>`}, want: "v integer!\n9007199254740993\n1000\n12"},
		{cells: []string{`<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>`, `<c><v>1.234</v></c>`}, want: "v decimal(4,3)!\n0.300\n1.234"},
		{cells: []string{`<c t="str"><f>A1</f><v>v2</v></c>`, `<c t="str"><f>""</f><v></v></c>`}, want: "v text(2)!\nv2"},
		{cells: []string{`<c t="b"><v>1</v></c>`, `<c t="b"><v>0</v></c>`}, want: "v boolean!\ntrue\nfalse"},
		{cells: []string{`<c s="1"><v>1</v></c>`, `<c s="1"><v>59</v></c>`, `<c s="1"><v>61</v></c>`}, want: "v date!\n1900-01-01\n1900-02-28\n1900-03-01"},
		{cells: []string{`<c s="2"><v>45719</v></c>`}, want: "v timestamp!\n2025-03-03 00:00:00"},
		{cells: []string{`<c s="1"><v>45719.5208333333</v></c>`, `<c s="1"><v>45720</v></c>`}, want: "v timestamp!\n2025-03-03 12:30:00\n2025-03-04 00:00:00"},
		{cells: []string{`<c s="3"><v>0.75</v></c>`, `<c s="3"><v>0</v></c>`}, want: "v time!\n18:00:00\n00:00:00"},
		{cells: []string{`<c s="4"><v>1.0625</v></c>`, `<c s="4"><v>0.5</v></c>`}, want: "v text(8)!\n25:30:00\n12:00:00"},
		{cells: []string{`<c s="1" t="d"><v>2025-03-03T00:00:00Z</v></c>`}, want: "v date!\n2025-03-03"},
		{cells: []string{`<c><v>1.5</v></c>`, `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`}, want: "v text(7)!\n1.5\n#DIV/0!"},
		{[]string{`<c t="e"><v>#N/A</v></c>`}, Options{Types: map[string]types.Type{"v": types.Of(types.Integer)}}, `error: a.xlsx:2: "#N/A" … does not fit`},
		{cells: []string{`<c><f>1+1</f><v/></c>`}, want: "error: a.xlsx: cell A2 has a formula that was saved without its result"},
		{cells: []string{`<c t="s"><v>7</v></c>`}, want: "error: cell A2 refers to a text"},
		{cells: []string{`<c><v>x</v></c>`}, want: "error: cell A2 is marked as a number"},
		{cells: []string{`<c r="ZZZZ2"><v>1</v></c>`}, want: "error: is outside any sheet"},
		{[]string{text("a")}, Options{Sheet: "Sales"}, `error: has no sheet "Sales"; it has "Data"`},
		{[]string{text("a")}, Options{Range: "H3:B"}, `error: range "H3:B" is not understood`},
		{[]string{text("a")}, Options{Range: "C:D"}, "error: the sheet has no header"},
	} {
		got, err := load(writeFiles(t, "a.xlsx", packed(t, "<row>"+strings.Join(c.cells, "</row><row>")+"</row>", nil)), "a.xlsx", c.options)
		expect(t, got, err, c.want)
	}
}

func TestDamagedWorkbooksAreRefused(t *testing.T) {
	whole := packed(t, "<row><c><v>12345</v></c></row>", nil)
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/sheets/1.xml", Method: zip.Deflate, UncompressedSize64: 3 << 30}); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{
		whole[:len(whole)-30]:                       "was it cut short",
		strings.Replace(whole, "12345", "12346", 1): "checksum",
		"id\n1\n":              "another kind of file",
		"\xD0\xCF\x11\xE0rest": "has a password",
		bomb.String():          "unpacks to more than 2 GiB",
		packed(t, "", map[string]string{"xl/sheets/1.xml": `<worksheet><sheetData><row><c t="s"><v>0</v></c></row><row>`}): "ends too soon",
		packed(t, `<row r="5"/><row r="4"/>`, nil): "the row after row 5",
	} {
		got, err := load(writeFiles(t, "a.xlsx", content), "a.xlsx", Options{})
		expect(t, got, err, "error: a.xlsx: … "+want)
	}
	got, err := loadBook(t, Options{}, func(b book) {
		b.put("Sheet1", 1, 1, []any{"shop", "amount"}, []any{"a", 1}, []any{"b", 2}, []any{"Total", 3})
	})
	expect(t, got, err, "error: a.xlsx:4 … a row of totals … `range`")
	got, err = load(writeFiles(t, "a.xlsx", whole, "~$a.xlsx", "Excel's lock"), "*.xlsx", Options{})
	expect(t, got, err, "v integer!\n12345")
}

func TestSharedStringsBeyondMemory(t *testing.T) {
	long := strings.Repeat("x", 9<<20)
	table := map[string]string{"xl/strings.xml": "<sst><si><t>v</t></si><si><t>" + long + "</t></si><si><t>" + long + "</t></si><si><t>last</t></si></sst>"}
	got, err := load(writeFiles(t, "a.xlsx", packed(t, `<row><c t="s"><v>3</v></c></row>`, table)), "a.xlsx", Options{})
	expect(t, got, err, "v text(4)!\nlast")
}

func TestRandomMomentsInBothEpochs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, is1904 := range []bool{false, true} {
		want := "at timestamp!"
		got, err := loadBook(t, Options{}, func(b book) {
			b.must(b.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &is1904}))
			b.put("Sheet1", 1, 1, []any{"at"})
			for row := range 200 {
				at := time.Date(1905, 1, 1, 0, 0, random.IntN(200*365*86400), 0, time.UTC)
				b.put("Sheet1", 1, row+2, []any{at})
				want += fmt.Sprint("\n", at.Format(time.DateTime))
			}
		})
		expect(t, got, err, want)
	}
}

func TestACoverSheetIsNotReadAsTheTable(t *testing.T) {
	fill := func(b book) {
		_, err := b.NewSheet("Sales")
		b.must(err)
		b.put("Sheet1", 1, 1, []any{"Exported from the shop"}, []any{"Do not edit"})
		b.put("Sales", 1, 1, []any{"id"}, []any{1})
	}
	if _, err := loadBook(t, Options{}, fill); err == nil || !strings.Contains(err.Error(), `"Sales" with `+"`sheet`") {
		t.Errorf("the cover gave %v", err)
	}
	if rows, err := loadBook(t, Options{Sheet: "Sheet1"}, fill); err != nil || !strings.Contains(rows, "Do not edit") {
		t.Errorf("the cover, by its name, gave %q and %v", rows, err)
	}
}
