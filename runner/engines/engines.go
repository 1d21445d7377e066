// Package engines is the only list of the databases that Quern runs on.
package engines

import (
	duckdbsql "github.com/quern-dev/quern/dialects/duckdb"
	mysqlsql "github.com/quern-dev/quern/dialects/mysql"
	postgressql "github.com/quern-dev/quern/dialects/postgres"
	snowflakesql "github.com/quern-dev/quern/dialects/snowflake"
	sqlserversql "github.com/quern-dev/quern/dialects/sqlserver"
	trinosql "github.com/quern-dev/quern/dialects/trino"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner"
	"github.com/quern-dev/quern/runner/warehouse/duckdb"
	"github.com/quern-dev/quern/runner/warehouse/mysql"
	"github.com/quern-dev/quern/runner/warehouse/postgres"
	"github.com/quern-dev/quern/runner/warehouse/snowflake"
	"github.com/quern-dev/quern/runner/warehouse/sqlserver"
	"github.com/quern-dev/quern/runner/warehouse/trino"
)

// All holds every engine, for runner.New.
var All = []runner.Engine{
	{
		Schemes: []string{"duckdb"}, Connect: duckdb.Connect, Embedded: true,
		Dialect: duckdbsql.New, Baselines: []types.Server{duckdbsql.Baseline},
	},
	{
		Schemes: []string{"postgres", "postgresql"}, Connect: postgres.Connect, LockStatements: postgres.LockStatements,
		Dialect: postgressql.New, Baselines: []types.Server{postgressql.Baseline},
	},
	{
		Schemes: []string{"mysql", "mariadb"}, Connect: mysql.Connect, LockStatements: mysql.LockStatements,
		Dialect: mysqlsql.New, Baselines: []types.Server{mysqlsql.Baseline, mysqlsql.MariaDBBaseline},
	},
	{
		Schemes: []string{"sqlserver", "mssql"}, Connect: sqlserver.Connect, LockStatements: sqlserver.LockStatements,
		Dialect: sqlserversql.New, Baselines: []types.Server{sqlserversql.Baseline},
	},
	{
		Schemes: []string{"snowflake"}, Connect: snowflake.Connect, NewPool: snowflake.NewPool, LockStatements: snowflake.LockStatements,
		Dialect: snowflakesql.New, Baselines: []types.Server{snowflakesql.Baseline},
	},
	{
		Schemes: []string{"trino"}, Connect: trino.Connect,
		Dialect: trinosql.New, Baselines: []types.Server{trinosql.Baseline},
	},
}

// Dialects lists what --dialect takes.
func Dialects() (names []string) {
	for _, engine := range All {
		for _, server := range engine.Baselines {
			names = append(names, server.Product)
		}
	}
	return names
}
