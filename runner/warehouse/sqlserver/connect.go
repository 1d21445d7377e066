// Package sqlserver connects to SQL Server 2019 and later, and to Azure SQL.
package sqlserver

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/microsoft/go-mssqldb/azuread"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

type session struct {
	*base.Session
	conn *conn
}

// Connect opens sqlserver://user:password@host:port/database?options. The options are the driver's, and also
// instance. With the option database, the path is the instance, as the driver has it. Traffic is encrypted and
// the certificate verified unless encrypt or trustservercertificate says otherwise.
func Connect(ctx context.Context, config warehouse.Config) (warehouse.Session, error) {
	address, err := base.ParseAddress(config.URL, "sqlserver", "mssql")
	if err != nil {
		return nil, err
	}
	return base.SignIn(address, isDenied, func(password string) (warehouse.Session, error) {
		dsn, err := driverURL(address, password, config)
		if err != nil {
			return nil, base.BadAddress(err.Error())
		}
		settings, err := msdsn.Parse(dsn)
		if err != nil {
			return nil, base.BadAddress(err.Error())
		}
		// Without the option fedauth, this is the driver's plain connector.
		connector, err := azuread.NewConnector(dsn)
		if err != nil {
			return nil, base.BadAddress(err.Error())
		}
		// The driver's own "connection timeout" would also end any statement that is silent for that long.
		ctx, cancel := context.WithTimeout(ctx, settings.DialTimeout+base.ConnectTimeout)
		defer cancel()
		return open(ctx, connector, config)
	})
}

func driverURL(address base.Address, password string, config warehouse.Config) (string, error) {
	options := url.Values{msdsn.Encrypt: {"true"}, msdsn.AppName: {cmp.Or(config.Tag, "quern")}}
	for name, values := range address.Params {
		options[strings.ToLower(name)] = values
	}
	if err := chooseSignIn(options); err != nil {
		return "", err
	}
	instance := options.Get("instance")
	options.Del("instance")
	if options.Has(msdsn.Database) {
		instance = cmp.Or(instance, address.Path)
	} else {
		options.Set(msdsn.Database, address.Path)
	}
	for _, name := range []string{msdsn.Certificate, msdsn.ServerCertificate, "clientcertpath", "tokenfilepath"} {
		if options.Has(name) {
			options.Set(name, base.PathFrom(config.Dir, options.Get(name)))
		}
	}
	options.Set(msdsn.GuidConversion, "true") // so that a UUID's bytes are in the order of its text
	options.Set(msdsn.Timezone, "UTC")
	options.Set(msdsn.DisableRetry, "true")
	host := cmp.Or(address.Host, "localhost")
	if address.Port != "" || instance == "" {
		host = net.JoinHostPort(host, cmp.Or(address.Port, "1433"))
	}
	dsn := url.URL{Scheme: "sqlserver", User: url.UserPassword(address.User, password), Host: host, Path: instance, RawQuery: options.Encode()}
	return dsn.String(), nil
}

// setUpSQL is sent as a batch, without parameters, so that its settings last. Editions 5, 8 and 12 are Azure SQL
// and Fabric, which give their version as 12 although they have all that the newest has.
const setUpSQL = `SET XACT_ABORT, ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ANSI_NULL_DFLT_ON, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON;
SET NUMERIC_ROUNDABORT, IMPLICIT_TRANSACTIONS, NOCOUNT OFF;
SET LANGUAGE us_english;
SET DATEFORMAT ymd;
SET DATEFIRST 1;
SET TEXTSIZE 2147483647;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCK_TIMEOUT %d;
SELECT CASE WHEN CAST(SERVERPROPERTY('EngineEdition') AS int) IN (5, 8, 12) THEN N'16.0'
    ELSE CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)) END,
  SCHEMA_NAME(), CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)), DB_NAME(),
  (SELECT compatibility_level FROM sys.databases WITH (NOLOCK) WHERE name = DB_NAME()),
  (SELECT CAST(is_read_committed_snapshot_on AS int) FROM sys.databases WITH (NOLOCK) WHERE name = DB_NAME());`

var grammar = sqlsyntax.Grammar{NameQuote: "[", PlainStrings: true}

func open(ctx context.Context, connector driver.Connector, config warehouse.Config) (warehouse.Session, error) {
	pinned, err := base.Dial(ctx, connector, resultColumn)
	if err != nil {
		return nil, err
	}
	conn := &conn{SQLConn: pinned}
	engine := base.Engine{Classify: classify, Lock: lockSQL, Unlock: unlockSQL, Probe: probeSQL, Grammar: grammar, RefuseWrites: config.ReadOnly}
	s := &session{Session: base.NewSession(conn, engine), conn: conn}
	facts, err := s.One(ctx, fmt.Sprintf(setUpSQL, base.LockTimeout(config).Milliseconds()), 6)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.Info = types.Server{Product: "sqlserver", Database: facts[3], Schema: cmp.Or(facts[1], "dbo"), Collation: facts[2]}
	s.Info.Major, s.Info.Minor = base.Version(facts[0])
	s.Info.CompatibilityLevel, _ = strconv.Atoi(facts[4]) // which is NULL if the login may not see it
	s.Info.StatementSnapshots = facts[5] == "1"
	return s, nil
}

func quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

// continuation keeps a backslash before a line break, which a literal would drop along with the break.
var continuation = strings.NewReplacer("\\\r\n", "\\\\\r\n\r\n", "\\\n", "\\\\\n\n")

func literal(text string) string { return "N" + continuation.Replace(base.Literal(text)) }
