// Package snowflake connects to Snowflake.
package snowflake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/snowflakedb/gosnowflake"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
	"github.com/quern-dev/quern/runner/warehouse/snowflake/quiet"
)

// The driver would log each failed statement to standard error.
func init() { gosnowflake.GetLogger().SetOutput(io.Discard) }

var grammar = sqlsyntax.Grammar{Backslashes: true, LineComment: "//", FlatComments: true}

type session struct {
	*base.Session
	conn *conn
}

// Connect opens snowflake://user@account/database/schema?warehouse=…&role=…. The options are the driver's,
// and also private_key_file and private_key_passphrase.
func Connect(ctx context.Context, config warehouse.Config) (warehouse.Session, error) {
	l, err := signIn(ctx, config)
	if err != nil {
		return nil, err
	}
	own := newKeeper(config)
	return newSession(l, config, own, func() error { return errors.Join(l.Close(), own.close()) }), nil
}

// newSession starts a use of a login. Closing the session ends with a call to release.
func newSession(l *login, config warehouse.Config, leases *keeper, release func() error) *session {
	store := &leaseStore{keeper: leases, holder: rand.Text()}
	lease := lock.NewLease(store, leaseTerm, heartbeat)
	engine := base.Engine{Classify: classify, Locker: lease, Probe: probe, Grammar: grammar, AnswersWrites: true, RefuseWrites: config.ReadOnly}
	c := &conn{login: l, lease: lease, leaseStore: store, release: release}
	s := &session{Session: base.NewSession(c, engine), conn: c}
	s.Info, c.inTransaction, store.owner = l.server, s.InTransaction, s
	return s
}

// Retag changes the query tag, under which the account's query history lists each later statement.
func (s *session) Retag(ctx context.Context, tag string) error {
	_, err := s.Texts(ctx, "ALTER SESSION SET QUERY_TAG = "+base.EscapedLiteral(tag))
	return err
}

// Define implements warehouse.Definer.
func (s *session) Define(ctx context.Context, sql string, table types.TableName) error {
	if s.InTransaction() {
		return errors.New("this statement cannot run inside a transaction, which Snowflake would commit first")
	}
	s.conn.changed = true
	_, err := s.Exec(ctx, sql)
	if err == nil && table.Name == "" { // making or dropping a schema changes the current one
		_, err = s.Exec(ctx, s.conn.login.useHome)
	}
	return err
}

// signIn returns a login that knows its server.
func signIn(ctx context.Context, config warehouse.Config) (*login, error) {
	l, err := dial(ctx, config)
	if err != nil {
		return nil, err
	}
	facts, err := base.NewSession(l.SQLConn, base.Engine{Classify: classify}).One(ctx, "SELECT CURRENT_VERSION(), CURRENT_DATABASE(), CURRENT_SCHEMA()", 3)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	database, schema := facts[1], facts[2]
	l.server = types.Server{Product: "snowflake", Database: database, Schema: cmp.Or(schema, "PUBLIC")}
	l.server.Major, l.server.Minor = base.Version(facts[0])
	if schema != "" {
		l.useHome = "USE SCHEMA " + base.Quote(database) + "." + base.Quote(schema)
	} else {
		l.useHome = "USE DATABASE " + base.Quote(database)
	}
	return l, nil
}

// dial signs in, and sends no statement.
func dial(ctx context.Context, config warehouse.Config) (*login, error) {
	quiet.Set() // in case the environment has changed
	address, err := base.ParseAddress(config.URL, "snowflake")
	if err != nil {
		return nil, err
	}
	return base.SignIn(address, isDenied, func(password string) (*login, error) {
		settings, err := driverConfig(address, password, config)
		if err != nil {
			return nil, base.BadAddress(err.Error())
		}
		pinned, err := base.Dial(ctx, exactConnector{gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, *settings)}, resultColumn)
		if err != nil {
			return nil, err
		}
		return &login{SQLConn: pinned}, nil
	})
}
