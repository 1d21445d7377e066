package sqlserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// Severities of errors.
const (
	noPermission = 14
	badSyntax    = 15
	fatal        = 20
)

// invalidStatement lists the errors of names and types, whose severity they share with errors in data.
var invalidStatement = []int32{
	205, 206, 207, 208, 209, 213, 243, 257, 402, 451, 468, 529, 1013, 2714, 2715, 2760, 2812, 3701,
	4104, 4121, 4413, 8116, 8117, 8120, 8127, 8155, 8156, 11501, 11529,
}

func classify(err error) error {
	var server mssql.Error
	if !errors.As(err, &server) {
		if errors.As(err, &mssql.StreamError{}) || strings.HasPrefix(err.Error(), "failed to send") {
			return base.Classed(warehouse.ErrDisconnected, err)
		}
		return err
	}
	if errors.As(err, &mssql.ServerError{}) { // whose own message says nothing
		return base.Classed(warehouse.ErrDisconnected, fmt.Errorf("%w: %w", err, server))
	}
	for _, one := range append([]mssql.Error{server}, server.All...) {
		switch {
		case one.Class >= fatal:
			return base.Classed(warehouse.ErrDisconnected, err)
		case one.Number == 1205 || one.Number == 3960:
			return base.Classed(warehouse.ErrDeadlock, err)
		case one.Number == 1505:
			return base.Classed(warehouse.ErrRepeated, err)
		case one.Number == 1222:
			return base.Classed(warehouse.ErrLockTimeout, err)
		case one.Class == badSyntax, one.Class == noPermission && one.Number < 1000, slices.Contains(invalidStatement, one.Number):
			return base.Classed(warehouse.ErrStatement, err)
		}
	}
	return err
}

func isDenied(err error) bool {
	var server mssql.Error
	return errors.As(err, &server) && server.Number == 18456
}
