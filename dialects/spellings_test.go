package dialects_test

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/dialecttest"
	"github.com/quern-dev/quern/dialects/duckdb"
	"github.com/quern-dev/quern/dialects/mysql"
	"github.com/quern-dev/quern/dialects/postgres"
	"github.com/quern-dev/quern/dialects/snowflake"
	"github.com/quern-dev/quern/dialects/sqlserver"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/trino"
	"github.com/quern-dev/quern/dialects/types"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type engine struct {
	name string
	*dialects.Dialect
}

func engines() []engine {
	return []engine{
		{"duckdb", duckdb.New(duckdb.Baseline)},
		{"postgres", postgres.New(postgres.Baseline)},
		{"mysql", mysql.New(mysql.Baseline)},
		{"mariadb", mysql.New(mysql.MariaDBBaseline)},
		{"sqlserver", sqlserver.New(sqlserver.Baseline)},
		{"azure", sqlserver.New(types.Server{Product: "sqlserver", Major: 16, Schema: "dbo", StatementSnapshots: true})},
		{"snowflake", snowflake.New(snowflake.Baseline)},
		{"trino", trino.New(trino.Baseline)},
	}
}

// operations reads the constants of package tree, so that a new one cannot be forgotten here.
func operations(t *testing.T) []tree.Op {
	file, err := parser.ParseFile(token.NewFileSet(), "tree/op.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var ops []tree.Op
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok {
			name, _ := strconv.Unquote(literal.Value)
			ops = append(ops, tree.Op(name))
		}
	}
	// The printer spells these itself, and the compiler rewrites the percentiles.
	return slices.DeleteFunc(ops, func(op tree.Op) bool {
		return slices.Contains([]tree.Op{
			tree.Column, tree.Field, tree.Literal, tree.Native, tree.Written, tree.WrittenAggregate, tree.Call, tree.Template, tree.Infix, tree.Unsupported,
			tree.Exists, tree.Scalar, tree.Not, tree.Case, tree.PercentileBelow, tree.PercentileAbove,
		}, op)
	})
}

func TestEveryEngineSpellsEveryOperation(t *testing.T) {
	sampled := map[tree.Op]bool{tree.Ordinal: true} // in the query that joins elements
	for _, sample := range dialecttest.Expressions() {
		sample.Expr.Walk(func(e *tree.Expr) { sampled[e.Op] = true })
	}
	optional := []tree.Op{
		tree.Explode, tree.ExplodeText, tree.ExplodeOrdinal, tree.WrittenSince, tree.RowHash, tree.ArrayMap, tree.ArrayAny, tree.ArrayPick,
		tree.Block, tree.CountInBlock,
	}
	// The compiler uses Matches only as a short cut. SQL Server has no regular expressions.
	excused := map[string][]tree.Op{"sqlserver": {tree.Matches, tree.RegexpLike, tree.RegexpExtract, tree.RegexpReplace}}
	for _, op := range operations(t) {
		if !sampled[op] {
			t.Errorf("%s has no sample", op)
		}
		for _, engine := range engines() {
			if !engine.Has(op) && !slices.Contains(optional, op) && !slices.Contains(excused[engine.Server.Product], op) {
				t.Errorf("%s lacks %s", engine.name, op)
			}
		}
	}
}

// shown returns a sample's SQL, without the SELECT around a lone expression.
func shown(sample dialecttest.Printed, isExpression bool) string {
	if sample.Err != nil && strings.Contains(sample.Err.Error(), "has no way to compute") {
		return "(none)"
	} else if sample.Err != nil {
		return "(refused) " + sample.Err.Error()
	}
	sql := strings.Join(sample.Statements, "\n;\n")
	if body, bare := strings.CutPrefix(sql, "SELECT"); bare && isExpression {
		sql = body[:strings.LastIndex(body, "\nFROM ")]
		if strings.HasPrefix(sql, "\n") {
			sql = strings.ReplaceAll(sql, "\n  ", "\n")
		}
	}
	return cmp.Or(strings.TrimSpace(sql), "(none)")
}

func TestSpellingsSideBySide(t *testing.T) {
	const path = "testdata/spellings.golden"
	var printed [][]dialecttest.Printed
	for _, engine := range engines() {
		printed = append(printed, dialecttest.Print(engine.Dialect))
	}
	expressions := len(dialecttest.Expressions())
	var got strings.Builder
	for i, sample := range printed[0] {
		var spellings []string
		users := map[string][]string{}
		for e, engine := range engines() {
			sql := shown(printed[e][i], i < expressions)
			if users[sql] == nil {
				spellings = append(spellings, sql)
			}
			users[sql] = append(users[sql], engine.name)
		}
		fmt.Fprintf(&got, "== %s\n", sample.Name)
		for _, sql := range spellings {
			fmt.Fprintf(&got, "%s:\n    %s\n", strings.Join(users[sql], ", "), strings.ReplaceAll(sql, "\n", "\n    "))
		}
		got.WriteString("\n")
	}
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	wanted := strings.Split(string(want), "\n== ")
	for i, section := range strings.Split(got.String(), "\n== ") {
		if i >= len(wanted) || section != wanted[i] {
			t.Fatalf("%s differs here; if this is meant, run with -update:\n%s", path, section)
		}
	}
	if got.Len() != len(want) {
		t.Fatalf("%s has samples that are gone; run with -update", path)
	}
}
