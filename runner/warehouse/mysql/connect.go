// Package mysql connects to MySQL and MariaDB, where a schema is a database.
package mysql

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/quern-dev/quern/compiler/sqlsyntax"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/internal/loopback"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

var grammar = sqlsyntax.Grammar{Backslashes: true, NameQuote: "`", LineComment: "#", FlatComments: true, PlainStrings: true}

type session struct {
	*base.Session
	conn *booleanConn
	// token names a lock that the session holds for as long as the server knows it.
	token       string
	localInfile bool
	maxPacket   int
}

// Connect opens mysql://user:password@host:port/database?options. The options are the driver's,
// and also socket, ssl-mode and ssl-ca as in MySQL's own client.
func Connect(ctx context.Context, config warehouse.Config) (warehouse.Session, error) {
	address, err := base.ParseAddress(config.URL, "mysql", "mariadb")
	if err != nil {
		return nil, err
	}
	settings, settingsErr := driverConfig(address, config)
	return base.SignIn(address, isDenied, func(password string) (warehouse.Session, error) {
		if settingsErr != nil {
			return nil, base.BadAddress(settingsErr.Error())
		}
		settings.Passwd = password
		return open(ctx, settings, config)
	})
}

func driverConfig(address base.Address, config warehouse.Config) (*driver.Config, error) {
	socket, authority := base.PathFrom(config.Dir, address.Take("socket")), base.PathFrom(config.Dir, address.Take("ssl-ca"))
	mode := strings.ToLower(address.Take("ssl-mode"))
	if own := strings.ToLower(address.Take("tls")); own != "" {
		mode = cmp.Or(modeOfDriver[own], own)
	}
	address.Take("charset") // the session's is always utf8mb4
	address.Take("collation")
	settings, err := driver.ParseDSN("/?" + address.Params.Encode())
	if err != nil {
		return nil, err
	}
	settings.User, settings.DBName, settings.Addr = address.User, address.Path, address.HostPort("3306")
	if socket != "" {
		settings.Net, settings.Addr = "unix", socket
	}
	if err := secure(settings, mode, authority, socket != "" || loopback.Is(cmp.Or(address.Host, "localhost"))); err != nil {
		return nil, err
	}
	settings.Timeout = cmp.Or(settings.Timeout, base.ConnectTimeout)
	settings.ParseTime, settings.MultiStatements, settings.ClientFoundRows, settings.AllowAllFiles = false, false, false, false
	settings.MaxAllowedPacket = 1 << 30 // the server's own limit is the one that counts
	settings.Logger = &driver.NopLogger{}
	settings.ConnectionAttributes = "program_name:" + strings.ReplaceAll(cmp.Or(config.Tag, "quern"), ",", " ")
	return settings, nil
}

// factsSQL asks, by way of CONVERT, for the server's default utf8mb4 collation.
// Only MySQL 8.0.30 and later run what is in a /*!80030 comment.
const factsSQL = `SELECT VERSION(), DATABASE(), CONNECTION_ID(), @@collation_database, @@collation_server,
  COLLATION(CONVERT('' USING utf8mb4)), @@local_infile, @@max_allowed_packet, GET_LOCK('%s', 0),
  0 /*!80030 + (@@sql_require_primary_key AND NOT @@sql_generate_invisible_primary_key) */, @@lower_case_table_names`

// settingsSQL keeps max_sort_length well within the sort buffer, which must hold fifteen rows' keys.
// It hides the primary keys that the server generates, which are no part of anyone's rows.
const settingsSQL = `SET NAMES utf8mb4 COLLATE %s, time_zone = '+00:00', autocommit = 1,
  sql_mode = 'STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO',
  group_concat_max_len = 1073741824,
  max_sort_length = CAST(GREATEST(@@max_sort_length, 8192) AS UNSIGNED),
  sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 8388608) AS UNSIGNED),
  lock_wait_timeout = %[2]d, innodb_lock_wait_timeout = %[2]d,
  default_storage_engine = InnoDB, default_tmp_storage_engine = InnoDB,
  sql_safe_updates = 0, sql_select_limit = 18446744073709551615, sql_auto_is_null = 0, sql_notes = 1,
  net_read_timeout = 3600, net_write_timeout = 3600
  /*!80030 , show_gipk_in_create_table_and_information_schema = 0 */`

// hashJoinsSQL lets MariaDB join without an index in less than quadratic time, as MySQL does on its own.
// Below level 6, or without these switches, it would also hash by indexed columns, and lose the rows that IS NULL finds there.
const hashJoinsSQL = `,
  join_cache_level = 6, optimizer_switch = 'join_cache_bka=on,mrr=off', join_buffer_size = GREATEST(@@join_buffer_size, 33554432),
  join_buffer_space_limit = GREATEST(@@join_buffer_space_limit, 134217728)`

func open(ctx context.Context, settings *driver.Config, config warehouse.Config) (warehouse.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, settings.Timeout)
	defer cancel()
	conn, err := dial(ctx, settings)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, token: "quern_session_" + rand.Text()}
	s.Session = base.NewSession(conn, base.Engine{Classify: classify, Ended: s.ended, Lock: lockSQL, Unlock: unlockSQL, Grammar: grammar})
	if err := s.setUp(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *session) setUp(ctx context.Context, config warehouse.Config) error {
	facts, err := s.One(ctx, fmt.Sprintf(factsSQL, s.token), 11)
	if err != nil {
		return err
	}
	s.Info = types.Server{Product: "mysql", Schema: facts[1], LowersTables: facts[10] == "1"}
	s.Info.Major, s.Info.Minor = base.Version(facts[0])
	if strings.Contains(facts[0], "MariaDB") {
		s.Info.Product = "mariadb"
	}
	for _, collation := range facts[3:6] {
		if strings.HasPrefix(collation, "utf8mb4_") {
			s.Info.Collation = cmp.Or(s.Info.Collation, collation)
		}
	}
	s.localInfile = facts[6] == "1"
	s.maxPacket, err = strconv.Atoi(facts[7])
	if err != nil {
		return err
	}
	settings := fmt.Sprintf(settingsSQL, s.Info.Collation, base.Seconds(base.LockTimeout(config)))
	if s.isMariaDB() {
		settings += hashJoinsSQL
	}
	if _, err := s.Exec(ctx, settings); err != nil {
		return err
	}
	if keysRequired := facts[9] == "1"; keysRequired {
		// Without the right to set this, the server's refusal of the first table says why.
		_, _ = s.Exec(ctx, "SET sql_generate_invisible_primary_key = 1")
	}
	transactions := "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
	if config.ReadOnly {
		transactions += ", READ ONLY"
	}
	_, err = s.Exec(ctx, transactions)
	s.conn.Interrupt = "KILL QUERY " + facts[2]
	return err
}

var unsafeInComment = regexp.MustCompile(`[^\pL\pN _.-]`)

// Retag starts each statement with a comment, because a connection's attributes cannot change.
func (s *session) Retag(_ context.Context, tag string) error {
	s.conn.Comment = "/* " + unsafeInComment.ReplaceAllString(tag, "_") + " */ "
	return nil
}

// ended also ends the connection, whose statement would otherwise run on.
func (s *session) ended(ctx context.Context) (bool, error) {
	var holder *int64
	if err := s.conn.Pool.GetContext(ctx, &holder, "SELECT IS_USED_LOCK('"+s.token+"')"); err != nil || holder == nil {
		return err == nil, err
	}
	_, _ = s.conn.Pool.ExecContext(ctx, fmt.Sprint("KILL ", *holder)) // it may have just gone
	return false, nil
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
