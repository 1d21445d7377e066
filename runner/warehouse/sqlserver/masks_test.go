package sqlserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/runnertest"
	tds "github.com/quern-dev/quern/runner/warehouse/sqlserver/sqlservertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMaskedValuesAreNeitherReadNorWrittenBack(t *testing.T) {
	const masked = "0|0|0|nvarchar|80|0|0|Latin1_General_CI_AS|0|default()"
	for dataset, want := range map[string]string{
		"{from: src}": "src.v is masked",
		"{from: src, fields: [id], where: v = 'a'}":                        "src.v is masked",
		"{from: src, fields: [id], target: {table: kept, option: append}}": "kept.v is masked",
		"{from: src, fields: [id]}":                                        "",
	} {
		replies := tables("kept|id|"+key, "kept|v|"+masked, "src|id|"+key, "src|v|"+masked)
		replies["'UNMASK'"] = tds.Rows("1")
		_, err := open(t, "datasets: {t: "+dataset+"}", tds.Script(replies)).run(t.Context())
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", dataset, err)
		}
	}
}

func TestACopyDropsASeventhDigitOnlyIfItsFieldSaysSo(t *testing.T) {
	const moment = "2025-01-01 10:00:00.1234567"
	replies := tables("src|id|"+key, "src|seen|0|0|0|datetime2|8|27|7|NULL|0|NULL")
	replies["FROM src"] = &tds.Reply{Columns: []tds.Column{{Name: "seen", Type: tds.DateTime2}}, Lines: []string{moment}}
	server := tds.Start(t, tds.Script(replies))
	p := runnertest.New(t, warehousetest.Named(t, "duckdb"))
	p.Write("quern.yaml", fmt.Sprintf("connections: {warehouse: %q, erp: %q}", p.URL, server.URL()))
	load := func(field string) error {
		p.Write("spaces/s.yaml", "datasets: {t: {from: {table: src, connection: erp}, fields: ["+field+"]}}")
		_, err := p.Try(t.Context(), runner.Request{})
		return err
	}
	if err := load("seen"); err == nil || !strings.Contains(err.Error(), "seen holds a fraction of a microsecond") {
		t.Errorf("a plain copy gave %v", err)
	}
	p.Must(load("{seen: {type: timestamp}}"))
	if got := p.Lines("select seen from t"); !slices.Equal(got, []string{moment[:len(moment)-1]}) {
		t.Errorf("the rows are %v", got)
	}
}
