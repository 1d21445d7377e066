// Package trino connects to Trino. Each statement commits by itself, since Iceberg takes no other writes.
package trino

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"strings"
	"time"

	client "github.com/trinodb/trino-go-client/trino"

	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

type session struct {
	*base.Session
	conn  *conn
	store *leaseStore
}

// Connect opens trino://user:password@host:port/catalog/schema. Its options are ssl, sslrootcert, token, token_file,
// and session.NAME for a session property.
func Connect(ctx context.Context, config warehouse.Config) (warehouse.Session, error) {
	address, err := base.ParseAddress(config.URL, "trino")
	if err != nil {
		return nil, err
	}
	return base.SignIn(address, isDenied, func(password string) (warehouse.Session, error) {
		settings, err := driverConfig(address, password, config)
		if err != nil {
			return nil, base.BadAddress(err.Error())
		}
		return dial(ctx, settings, config)
	})
}

// requestTries bounds the driver's retries of one request to a few seconds. They would go on for minutes.
const requestTries = 7

func driverConfig(address base.Address, password string, config warehouse.Config) (*client.Config, error) {
	catalog, schema, _ := strings.Cut(strings.ToLower(address.Path), "/")
	if address.User == "" || catalog == "" || schema == "" {
		return nil, errors.New("write trino://user@host:port/catalog/schema")
	}
	settings := &client.Config{
		Source: "quern", ClientInfo: config.Tag, Catalog: catalog, Schema: schema, TimeZone: "UTC", SessionProperties: map[string]string{},
		QueryTimeout: new(time.Duration(math.MaxInt64)), RequestRetryMaxAttempts: new(requestTries),
	}
	server := url.URL{Scheme: "https", Host: address.HostPort("443"), User: url.UserPassword(address.User, password)}
	for name := range address.Params {
		value := address.Params.Get(name)
		property, isProperty := strings.CutPrefix(name, "session.")
		switch {
		case isProperty:
			settings.SessionProperties[property] = value
		case name == "ssl" && value == "false":
			server.Scheme, server.Host = "http", address.HostPort("8080")
		case name == "ssl" && value == "true":
		case name == "sslrootcert":
			settings.SSLCertPath = base.PathFrom(config.Dir, value)
		case name == "token":
			settings.AccessToken = value
		case name == "token_file":
			token, err := os.ReadFile(base.PathFrom(config.Dir, value))
			if err != nil {
				return nil, err
			}
			settings.AccessToken = strings.TrimSpace(string(token))
		default:
			return nil, errors.New("the options are ssl=true or false, sslrootcert, token, token_file and session.NAME")
		}
	}
	switch {
	case password != "" && settings.AccessToken != "":
		return nil, errors.New("give a password or a token, not both")
	case server.Scheme == "http" && cmp.Or(password, settings.AccessToken) != "":
		return nil, errors.New("ssl=false would send the password or token unencrypted; remove one or the other")
	}
	settings.ServerURI = server.String()
	return settings, nil
}

func dial(ctx context.Context, settings *client.Config, config warehouse.Config) (warehouse.Session, error) {
	pinned, err := pin(ctx, settings)
	if err != nil {
		return nil, err
	}
	store := &leaseStore{holder: rand.Text(), dryRun: config.DryRun, catalog: settings.Catalog, rows: map[string]*lockRow{}}
	store.open = func(ctx context.Context, properties map[string]string) (*base.Session, error) {
		own := *settings
		own.SessionProperties = maps.Clone(settings.SessionProperties)
		maps.Copy(own.SessionProperties, properties)
		pinned, err := pin(ctx, &own)
		if err != nil {
			return nil, err
		}
		return base.NewSession(&conn{SQLConn: pinned}, base.Engine{Classify: classify, Grammar: grammar}), nil
	}
	s := &session{conn: &conn{SQLConn: pinned, lease: lock.NewLease(store, leaseTerm, heartbeat), scratch: scratchProperties(settings)}, store: store}
	s.Session = base.NewSession(s.conn, base.Engine{Classify: classify, Locker: s.conn.lease, Grammar: grammar, AnswersWrites: true, RefuseWrites: config.ReadOnly})
	s.Info = types.Server{Product: "trino", Database: settings.Catalog, Schema: settings.Schema, LowersTables: true, SortsByCodePoint: true}
	if err := s.greet(ctx, config); err != nil {
		return nil, errors.Join(err, pinned.Close())
	}
	return s, nil
}

func pin(ctx context.Context, settings *client.Config) (*base.SQLConn, error) {
	connector, err := client.NewConnector(settings)
	if err != nil {
		return nil, base.BadAddress(err.Error())
	}
	return base.Dial(ctx, connector, resultColumn)
}

// Close frees the locks, and then closes their connection.
func (s *session) Close() error {
	err := s.Session.Close()
	if s.store.session != nil {
		_ = s.store.session.Close() // it holds nothing
	}
	return err
}

// greetTimeout is longer than other engines', because a query may wait its turn on a busy cluster.
const greetTimeout = 5 * time.Minute

// greet learns the server's version, and makes sure that a session that may write is in an Iceberg catalog.
func (s *session) greet(ctx context.Context, config warehouse.Config) error {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	catalog := s.Info.Database
	facts, err := s.Texts(ctx, "SELECT version(), connector_name FROM system.metadata.catalogs WHERE catalog_name = "+base.Literal(catalog))
	switch {
	case err != nil:
		return err
	case len(facts) == 0:
		return fmt.Errorf("the server has no catalog %s that this user may see", catalog)
	case facts[1] != "iceberg" && !config.ReadOnly:
		return fmt.Errorf("targets are Iceberg tables, but the catalog %s uses the %s connector; "+
			"name an Iceberg catalog in the URL, and read this one as %[1]s.schema.table", catalog, facts[1])
	}
	s.Info.Major, _ = base.Version(facts[0])
	return nil
}
