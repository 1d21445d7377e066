package sqlserver

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
	tds "github.com/quern-dev/quern/runner/warehouse/sqlserver/sqlservertest"
)

// These tests go through the real driver to a scripted server. They show what is sent, not what SQL Server does with it.

var update = flag.Bool("update", false, "rewrite the golden files")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func start(t *testing.T, config warehouse.Config, handler tds.Handler) (warehouse.Session, *tds.Server) {
	server := tds.Start(t, handler)
	config.URL = server.URL()
	s, err := Connect(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s, server
}

type script = map[string]*tds.Reply

// withTable adds the answers about a table t, for the catalog's queries and for the driver's own.
func withTable(replies script) script {
	replies["c.collation_name"] = tds.Rows("t|id|1|0|0|int|4|10|0|NULL|0|NULL", "t|name|0|0|0|nvarchar|40|0|0|Latin1_General_CI_AS|0|NULL")
	replies["select * from"] = &tds.Reply{Columns: []tds.Column{{Name: "id", Type: tds.Int}, {Name: "name", Type: tds.NVarchar}}}
	return replies
}

var target = warehouse.Destination{
	Name:    types.TableName{Schema: "my]schema", Name: "t"},
	Columns: []types.Column{{Name: "id", Type: types.Of(types.Integer)}, {Name: "name", Type: types.Of(types.Text)}},
}

func rowsWithIDs(ids ...string) types.Stream {
	var result types.Result
	for _, id := range ids {
		result.Rows = append(result.Rows, types.Row{types.ValueOf(id), {}})
	}
	return result.Stream()
}

// sent returns the SQL after the session's set-up, without the attentions that the driver may or may not send.
func sent(server *tds.Server) []string {
	return slices.DeleteFunc(server.SQL()[1:], func(sql string) bool { return sql == tds.Attention })
}

func bulkRows(server *tds.Server) (rows []string) {
	for _, request := range server.Requests() {
		rows = append(rows, request.Rows...)
	}
	return rows
}

// TestOwnStatements records all that the package and the driver send of their own accord, in order.
func TestOwnStatements(t *testing.T) {
	s, server := start(t, warehouse.Config{Tag: "quern run s"}, tds.Script(withTable(script{
		"t.is_external": tds.Rows("t|0|1|0"), "i.is_unique": tds.Rows("t|t_key|id|1"), "sys.foreign_keys": tds.Rows("t|1"),
		"SELECT a":       tds.Rows("0|1|a|1|106|decimal(10,2)|9|10|2|||||"),
		"SELECT missing": tds.Fails(207, "Invalid column name"),
	})))
	ctx := t.Context()
	same(t, types.Server{Product: "sqlserver", Major: 15, Database: "shop", Schema: "dbo", Collation: "Latin1_General_CI_AS", CompatibilityLevel: 150}, s.Server())
	same(t, []tds.Login{{User: "etl", Database: "shop", Application: "quern run s"}}, server.Logins())
	must(t, s.TryLock(ctx, []string{"b", "a"}))
	_, err := s.Schemas(ctx)
	must(t, err)

	tables, err := s.Tables(ctx, "it's")
	must(t, err)
	same(t, []types.Table{{
		Name: types.TableName{Schema: "it's", Name: "t"}, Plain: true, Referenced: true, Cascades: true,
		Keys: [][]string{{"id"}}, Indexes: []types.Index{{Name: "t_key", Columns: []string{"id"}}},
		Columns: []types.Column{
			{Name: "id", Type: types.Type{Kind: types.Integer, Bits: 32, Native: "int"}, NotNull: true},
			{Name: "name", Type: types.Type{Kind: types.Text, Length: 20, Collation: "Latin1_General_CI_AS", Native: "nvarchar(20)"}},
		},
	}}, tables)

	columns, err := s.Describe(ctx, "SELECT a FROM t WHERE b = N'x'")
	must(t, err)
	same(t, []types.Column{{Name: "a", Type: types.Type{Kind: types.Decimal, Precision: 10, Scale: 2, Native: "decimal(10,2)"}}}, columns)
	if _, err := s.Describe(ctx, "SELECT missing"); !errors.Is(err, warehouse.ErrStatement) {
		t.Errorf("an unknown column gave %v", err)
	}

	count, err := s.Load(ctx, target, rowsWithIDs("1", "2"))
	must(t, err)
	same(t, 2, count)
	must(t, s.Begin(ctx))
	_, err = s.Load(ctx, warehouse.Destination{Name: types.TableName{Name: "t"}, Temporary: true, Columns: target.Columns}, rowsWithIDs("3"))
	must(t, errors.Join(err, s.Close()))
	same(t, []string{"1|NULL", "2|NULL", "3|NULL"}, bulkRows(server))

	server.Wait()
	got := tds.AsScript(append(server.SQL()[:1], sent(server)...))
	if *update {
		must(t, os.WriteFile("testdata/own.sql", []byte(got), 0o644))
	}
	want, err := os.ReadFile("testdata/own.sql")
	must(t, err)
	same(t, string(want), got)
}

func TestMomentsKeepAllSevenDigits(t *testing.T) {
	s, _ := start(t, warehouse.Config{}, tds.Script(script{"SELECT moments": {
		Columns: []tds.Column{{Name: "a", Type: tds.DateTime2}, {Name: "b", Type: tds.Time}, {Name: "c", Type: tds.DateTimeOffset}},
		Lines:   []string{"9999-12-31 23:59:59.9999999|10:00:00.0000001|1900-01-01 00:00:00.1234567"},
	}}))
	var result types.Result
	must(t, s.Query(t.Context(), "SELECT moments", result.Collect))
	same(t, []types.Row{{
		types.ValueOf("9999-12-31 23:59:59.9999999"), types.ValueOf("10:00:00.0000001"), types.ValueOf("1900-01-01 00:00:00.1234567+00:00"),
	}}, result.Rows)
}

func TestABulkCopySendsEachValueAsItIs(t *testing.T) {
	s, server := start(t, warehouse.Config{}, tds.Script(script{
		"c.collation_name": tds.Rows("t|a|0|0|0|nvarchar|-1|0|0|Latin1_General_CI_AS|0|NULL", "t|b|0|0|0|varbinary|-1|0|0|NULL|0|NULL",
			"t|c|0|0|0|uniqueidentifier|16|0|0|NULL|0|NULL", "t|d|0|0|0|datetime2|8|27|7|NULL|0|NULL", "t|e|0|0|0|datetimeoffset|10|34|7|NULL|0|NULL"),
		"select * from": {Columns: []tds.Column{
			{Name: "a", Type: tds.NVarchar}, {Name: "b", Type: tds.VarBinary}, {Name: "c", Type: tds.UniqueIdentifier},
			{Name: "d", Type: tds.DateTime2}, {Name: "e", Type: tds.DateTimeOffset},
		}},
	}))
	rows := types.Result{Columns: []types.Column{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}, {Name: "e"}}, Rows: []types.Row{make(types.Row, 5)}}
	long := strings.Repeat("é😀", 3000) // which takes several packets
	for _, line := range []string{
		long + "|00ff|01234567-89ab-4def-8123-456789abcdef|9999-12-31 23:59:59.999999|2024-02-29 10:00:00.000001+00:00",
		"||00000000-0000-0000-0000-000000000000|0001-01-01 00:00:00|0001-01-01 00:00:00+00:00",
	} {
		var row types.Row
		for cell := range strings.SplitSeq(line, "|") {
			row = append(row, types.ValueOf(cell))
		}
		rows.Rows = append(rows.Rows, row)
	}
	_, err := s.Load(t.Context(), warehouse.Destination{Name: target.Name, Columns: rows.Columns}, rows.Stream())
	must(t, err)
	same(t, []string{
		"NULL|NULL|NULL|NULL|NULL",
		long + "|00ff|67452301ab89ef4d8123456789abcdef|9999-12-31 23:59:59.999999|2024-02-29 10:00:00.000001",
		"||00000000000000000000000000000000|0001-01-01 00:00:00|0001-01-01 00:00:00",
	}, bulkRows(server))
}

// waitsForDDL matches what waits for another session's DDL: a view of the catalog without NOLOCK, and what takes schema locks.
var waitsForDDL = regexp.MustCompile(`(?m)sys\.\w+( AS \w+)?( ON| WHERE| ORDER|;|$)|sys\.partitions|OBJECT_\w+\(|PROPERTY\(`)

func TestTheCatalogIsReadWithoutWaiting(t *testing.T) {
	usual := tds.Script(withTable(script{"t.is_external": tds.Rows("t|0|0|0"), "WHERE name = N'raw'": tds.Rows("Raw"), "WHERE name = N'crm'": tds.Rows("CRM")}))
	s, server := start(t, warehouse.Config{ReadOnly: true}, func(ctx context.Context, request tds.Request) *tds.Reply {
		if !strings.Contains(request.SQL, "SERVERPROPERTY") && waitsForDDL.MatchString(request.SQL) {
			return tds.Fails(1222, "Lock request time out period exceeded: "+request.SQL)
		}
		return usual(ctx, request)
	})
	_, err := s.Schemas(t.Context())
	must(t, err)
	_, err = s.Tables(t.Context(), "dbo")
	must(t, err)

	before, reader := len(server.SQL()), s.(warehouse.DatabaseReader)
	tables, err := reader.TablesIn(t.Context(), "raw", "crm")
	must(t, err)
	same(t, types.TableName{Database: "Raw", Schema: "CRM", Name: "t"}, tables[0].Name)
	same(t, true, tables[0].NoTruncate)
	for _, sql := range server.SQL()[before+1:] {
		if strings.Count(sql, "sys.") != strings.Count(sql, "[Raw].sys.") {
			t.Errorf("this reads the wrong database:\n%s", sql)
		}
	}
	for _, missing := range [][2]string{{"other", "crm"}, {"raw", "other"}} {
		tables, err = reader.TablesIn(t.Context(), missing[0], missing[1])
		must(t, err)
		same(t, 0, len(tables))
	}
}

func TestATriggersRowsAreNotCounted(t *testing.T) {
	triggers := slices.Repeat([]int64{100}, 40) // more than the driver's queue of messages holds
	s, _ := start(t, warehouse.Config{}, tds.Script(withTable(script{
		"DELETE": {Counts: append(triggers, 3)}, "UPDATE": {Counts: []int64{1, 0}}, tds.BulkRows: {Counts: []int64{100, 2}},
	})))
	for sql, want := range map[string]int64{"DELETE FROM t": 3, "UPDATE t SET a = 1": 0, "DROP TABLE t": 0, "a_procedure": 0} {
		got, err := s.Exec(t.Context(), sql)
		must(t, err)
		same(t, want, got)
	}
	got, err := s.Load(t.Context(), target, rowsWithIDs("1", "2"))
	must(t, err)
	same(t, 2, got)
}

func TestRowsThatABulkCopyDropsFailIt(t *testing.T) {
	s, server := start(t, warehouse.Config{}, tds.Script(withTable(script{tds.BulkRows: {Counts: []int64{1}}})))
	if _, err := s.Load(t.Context(), target, rowsWithIDs("1", "1")); err == nil || !strings.Contains(err.Error(), "stored 1 of 2") {
		t.Errorf("got %v", err)
	}
	same(t, false, slices.Contains(server.SQL(), tds.Commit))
}

func TestABulkCopysOwnCancelKeepsTheTransaction(t *testing.T) {
	replies := withTable(script{})
	replies["select * from"].Stalls = true
	s, server := start(t, warehouse.Config{}, tds.Script(replies))
	_, err := s.Load(t.Context(), target, rowsWithIDs("1"))
	must(t, err)
	same(t, true, slices.Contains(server.SQL(), tds.Attention))
	for _, request := range server.Requests()[2:] {
		if !request.InTransaction {
			t.Errorf("sent outside the transaction: %s", request.SQL)
		}
	}
	same(t, []string{restoreSQL + "\n" + probeSQL, tds.Commit}, sent(server)[len(sent(server))-2:])
}

func TestNothingIsSentOnceTheServerHasRolledBack(t *testing.T) {
	replies := withTable(script{tds.Attention: {RollsBack: true}})
	replies["select * from"].Stalls = true
	s, server := start(t, warehouse.Config{}, tds.Script(replies))
	if _, err := s.Load(t.Context(), target, rowsWithIDs("1")); err == nil || !strings.Contains(err.Error(), "rolled back") {
		t.Errorf("got %v", err)
	}
	same(t, []string{tds.Attention, restoreSQL}, server.SQL()[len(server.SQL())-2:])
}

func TestAFailedWriteIsNeverCommitted(t *testing.T) {
	s, server := start(t, warehouse.Config{}, tds.Script(script{"UPDATE": tds.Fails(1205, "deadlocked")}))
	must(t, s.Begin(t.Context()))
	for _, sql := range []string{"UPDATE t", "DELETE t"} { // the second would commit on its own, the transaction being gone
		if _, err := s.Exec(t.Context(), sql); !errors.Is(err, warehouse.ErrDeadlock) {
			t.Errorf("%s gave %v", sql, err)
		}
	}
	if err := s.Commit(t.Context()); !errors.Is(err, warehouse.ErrDeadlock) {
		t.Errorf("committing gave %v", err)
	}
	same(t, []string{tds.Begin, "UPDATE t", restoreSQL}, sent(server))
}

func TestACommitWithoutAnAnswerIsInDoubt(t *testing.T) {
	s, _ := start(t, warehouse.Config{}, tds.Script(script{tds.Commit: {HangsUp: true}}))
	must(t, s.Begin(t.Context()))
	if err := s.Commit(t.Context()); !errors.Is(err, warehouse.ErrDisconnected) {
		t.Errorf("got %v", err)
	}
}

func TestACancelledWriteLeavesTheSessionUsable(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, _ := start(t, warehouse.Config{}, func(attention context.Context, request tds.Request) *tds.Reply {
		if request.SQL == "UPDATE t" {
			cancel()
			<-attention.Done()
		}
		return &tds.Reply{Counts: []int64{7}, Columns: tds.Facts(150).Columns, Lines: tds.Facts(150).Lines}
	})
	must(t, s.Begin(ctx))
	if _, err := s.Exec(ctx, "UPDATE t"); !errors.Is(err, context.Canceled) || errors.Is(err, warehouse.ErrDisconnected) {
		t.Errorf("got %v", err)
	}
	must(t, s.Rollback(ctx))
	rows, err := s.Exec(t.Context(), "DELETE t")
	must(t, err)
	same(t, 7, rows)
}

func TestAQueryCancelledAmongItsRowsCountsAsLost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stalled := tds.Rows("1")
	stalled.Stalls = true
	s, _ := start(t, warehouse.Config{}, tds.Script(script{"SELECT a FROM": stalled}))
	err := s.Query(ctx, "SELECT a FROM t", func(columns []types.Column, rows types.Stream) error {
		cancel()
		return new(types.Result).Collect(columns, rows)
	})
	if !errors.Is(err, context.Canceled) || !errors.Is(err, warehouse.ErrDisconnected) {
		t.Errorf("got %v", err)
	}
}

func TestABadValueEndsTheCopyAndRollsBack(t *testing.T) {
	s, server := start(t, warehouse.Config{}, tds.Script(withTable(script{})))
	if _, err := s.Load(t.Context(), target, rowsWithIDs("1", "2147483648")); err == nil || !strings.Contains(err.Error(), "row 2") {
		t.Errorf("an overflow gave %v", err)
	}
	same(t, []string{"1|NULL"}, bulkRows(server))
	same(t, []string{tds.BulkRows, tds.Rollback, restoreSQL}, sent(server)[len(sent(server))-3:])
}

func TestARefusedLockFreesTheOthers(t *testing.T) {
	s, server := start(t, warehouse.Config{}, tds.Script(script{"sp_getapplock": tds.Rows("1")}))
	if err := s.TryLock(t.Context(), []string{"c", "b", "a"}); !errors.Is(err, warehouse.ErrBusy) || !strings.HasPrefix(err.Error(), "b ") {
		t.Errorf("got %v", err)
	}
	must(t, s.Close())
	server.Wait()
	same(t, []string{unlockSQL([]string{"a"}), tds.Closed}, sent(server)[1:])
}

func TestAReadOnlySessionSendsOnlyQueries(t *testing.T) {
	s, server := start(t, warehouse.Config{ReadOnly: true}, tds.Script(nil))
	var result types.Result
	_, execErr := s.Exec(t.Context(), "DELETE FROM t")
	queryErr := s.Query(t.Context(), "SELECT [a] INTO u FROM t", result.Collect)
	_, loadErr := s.Load(t.Context(), target, rowsWithIDs("1"))
	if execErr == nil || queryErr == nil || loadErr == nil {
		t.Errorf("writing gave %v, %v and %v", execErr, queryErr, loadErr)
	}
	must(t, s.Query(t.Context(), "SELECT [update] FROM t", result.Collect))
	same(t, []string{"SELECT [update] FROM t"}, sent(server))
}

func TestAnUnknownCertificateIsRefused(t *testing.T) {
	server := tds.Start(t, tds.Script(nil))
	url, _, _ := strings.Cut(server.URL(), "?certificate")
	if _, err := Connect(t.Context(), warehouse.Config{URL: url}); err == nil || !strings.Contains(err.Error(), "certificate") || server.Logins() != nil {
		t.Errorf("got %v, after %v", err, server.Logins())
	}
}

// Only a token that is given can be tried. Any other way would ask Microsoft for one.
func TestEntraSignsInOnlyWhenAsked(t *testing.T) {
	for _, c := range []struct {
		credentials, option string
		entra               []bool
		failure             string
	}{
		{"etl:" + tds.Password, "", []bool{false}, ""},
		{"etl:" + tds.Password, "&authentication=Sql+Password", []bool{false}, ""},
		{":" + tds.Token, "&FedAuth=activedirectoryserviceprincipalaccesstoken", []bool{true}, ""},
		{":an.expired.token", "&fedauth=ActiveDirectoryServicePrincipalAccessToken", []bool{true}, "Login failed"},
		{"etl:", "&fedauth=ActiveDirectoryServicePrincipalAccessToken", nil, "invalid connection URL"},
	} {
		server := tds.Start(t, tds.Script(nil))
		s, err := Connect(t.Context(), warehouse.Config{URL: server.URLAs(c.credentials) + c.option})
		if c.failure == "" {
			must(t, err)
			must(t, s.Close())
		} else if err == nil || !strings.Contains(err.Error(), c.failure) || strings.Contains(err.Error(), "expired") {
			t.Errorf("%s gave %v", c.option, err)
		}
		var entra []bool
		for _, login := range server.Logins() {
			entra = append(entra, login.Entra)
		}
		same(t, c.entra, entra)
	}
}

func TestTheDriverGetsAnEntraMethodExactlyOrNotAtAll(t *testing.T) {
	const refused = "refused"
	for options, want := range map[string]string{
		"": "",
		"fedauth=activedirectoryserviceprincipal":                 "ActiveDirectoryServicePrincipal",
		"Authentication=Active+Directory+Managed+Identity":        "ActiveDirectoryManagedIdentity",
		"fedauth=ActiveDirectoryIntegrated":                       refused,
		"fedauth=ActiveDirectoryInteractive":                      refused,
		"fedauth=":                                                refused,
		"fedauth=ActiveDirectoryAzCli&authentication=SqlPassword": refused,
	} {
		address, err := base.ParseAddress("sqlserver://client@tenant:secret@db.example/shop?"+options, "sqlserver")
		must(t, err)
		got := refused
		if dsn, err := driverURL(address, "secret", warehouse.Config{}); err == nil {
			settings, err := msdsn.Parse(dsn)
			must(t, err)
			same(t, "client@tenant", settings.User)
			got = settings.Parameters["fedauth"]
		}
		same(t, want, got)
	}
}

func TestAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"sqlserver://u:p@;/?#@db.example/shop":                        "db.example 1433  shop p@;/?# encrypted verified",
		"sqlserver://u:p@db.example/EXPRESS?database=shop":            "db.example 0 EXPRESS shop p encrypted verified",
		"sqlserver://u:p@[::1]:7/shop?TrustServerCertificate=true":    "::1 7  shop p encrypted trusted",
		"sqlserver://u:p@db.example/shop?instance=A&encrypt=optional": "db.example 0 A shop p plain verified",
	} {
		address, err := base.ParseAddress(url, "sqlserver")
		must(t, err)
		c, err := base.SignIn(address, isDenied, func(password string) (msdsn.Config, error) {
			dsn, err := driverURL(address, password, warehouse.Config{})
			must(t, err)
			return msdsn.Parse(dsn)
		})
		must(t, err)
		encrypted := map[bool]string{true: "encrypted", false: "plain"}[c.Encryption == msdsn.EncryptionRequired]
		verified := map[bool]string{true: "trusted", false: "verified"}[c.TLSConfig.InsecureSkipVerify]
		same(t, want, fmt.Sprintf("%s %d %s %s %s %s %s", c.Host, c.Port, c.Instance, c.Database, c.Password, encrypted, verified))
	}
}

func TestErrorClasses(t *testing.T) {
	for _, c := range []struct{ err, class error }{
		{mssql.Error{Number: 1222, Class: 16}, warehouse.ErrLockTimeout},
		{mssql.Error{Number: 601, Class: 12}, warehouse.ErrDeadlock},
		{mssql.Error{Number: 457, Class: 16}, warehouse.ErrStatement},
		{mssql.Error{Number: 102, Class: 15}, warehouse.ErrStatement},
		{mssql.Error{Number: 229, Class: 14}, warehouse.ErrStatement},
		{mssql.Error{Number: 596, Class: 21}, warehouse.ErrDisconnected},
		{mssql.StreamError{InnerError: io.EOF}, warehouse.ErrDisconnected},
	} {
		if !errors.Is(classify(c.err), c.class) {
			t.Errorf("%v is not %v", c.err, c.class)
		}
	}
	if duplicate := classify(mssql.Error{Number: 2627, Class: 14}); errors.Is(duplicate, warehouse.ErrStatement) {
		t.Error("a duplicate key is an invalid statement")
	}
}

func TestValuesThatTheDriverWouldChangeAreRefused(t *testing.T) {
	for native, values := range map[string]struct{ good, bad string }{
		"tinyint":           {"255", "256"},
		"smallint":          {"-32768", "32768"},
		"decimal(4,2)":      {"-99.9900", "100"},
		"smallmoney":        {"214748.3647", "214748.3648"},
		"float":             {"1e+308", "Infinity"},
		"real":              {"0.1", "1e+39"},
		"date":              {"0001-01-01", "0000-01-01"},
		"time(3)":           {"10:00:00.123", "10:00:00.1234"},
		"datetime":          {"2024-01-31 10:00:00.997", "2024-01-31 10:00:00.999"},
		"smalldatetime":     {"2024-01-31 10:00:00", "2024-01-31 10:00:30"},
		"datetimeoffset(6)": {"2024-01-31 10:00:00.5+00:00", "infinity"},
		"nvarchar(2)":       {"😀", "😀a"},
		"nchar(1)":          {"é", "éé"},
		"varchar(max)":      {"plain", "é"},
		"varbinary(1)":      {"", "0000"},
		"uniqueidentifier":  {"01234567-89ab-4def-8123-456789abcdef", "01"},
	} {
		column := &types.Column{Type: typeOf(native, "Latin1_General_CI_AS")}
		if value, err := driverValue(types.ValueOf(values.good), column); err != nil || value == nil {
			t.Errorf("%s refused %q: %v", native, values.good, err)
		}
		if _, err := driverValue(types.ValueOf(values.bad), column); err == nil {
			t.Errorf("%s took %q", native, values.bad)
		}
	}
}
