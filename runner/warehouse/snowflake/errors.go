package snowflake

import (
	"errors"
	"net/url"
	"strings"

	"github.com/snowflakedb/gosnowflake"

	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

const (
	// noSuchObject is also the error for an object that the role may not see. SHOW gives nothingToShow for both.
	noSuchObject, nothingToShow = 2003, 2043
	tooManyToShow               = 90153
)

// classes holds the error numbers whose SQLSTATE does not tell their class.
var classes = map[int]error{
	625:           warehouse.ErrLockTimeout,
	noSuchObject:  warehouse.ErrStatement,
	nothingToShow: warehouse.ErrStatement,
	tooManyToShow: warehouse.ErrStatement,
	390111:        warehouse.ErrDisconnected, // the session no longer exists
	390114:        warehouse.ErrDisconnected, // its token has expired
}

func classify(err error) error {
	var server *gosnowflake.SnowflakeError
	var request *url.Error
	switch {
	case errors.As(err, &request):
		return base.Classed(warehouse.ErrDisconnected, request.Err) // without the address, which may be a signed one
	case !errors.As(err, &server):
		return err
	case classes[server.Number] != nil:
		return base.Classed(classes[server.Number], err)
	case strings.HasPrefix(server.SQLState, "42") || strings.HasPrefix(server.Message, "SQL compilation error"):
		return base.Classed(warehouse.ErrStatement, err)
	case strings.HasPrefix(server.SQLState, "08"):
		return base.Classed(warehouse.ErrDisconnected, err)
	case !strings.HasPrefix(server.SQLState, "22") && strings.Contains(strings.ToLower(server.Message), "deadlock"):
		return base.Classed(warehouse.ErrDeadlock, err)
	}
	return err
}

func hasNumber(err error, number int) bool {
	var server *gosnowflake.SnowflakeError
	return errors.As(err, &server) && server.Number == number
}

func isDenied(err error) bool  { return hasNumber(err, 390100) }
func isMissing(err error) bool { return hasNumber(err, noSuchObject) || hasNumber(err, nothingToShow) }
