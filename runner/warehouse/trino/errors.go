package trino

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	client "github.com/trinodb/trino-go-client/trino"

	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// serverError is a statement's failure, in the server's own words.
type serverError struct{ *client.ErrTrino }

func (e serverError) Error() string { return e.Message }

// notOfTheStatement names the user errors that come from the rows or the session, and not from the statement's text.
var notOfTheStatement = []string{
	"GENERIC_USER_ERROR", "DIVISION_BY_ZERO", "INVALID_CAST_ARGUMENT", "INVALID_FUNCTION_ARGUMENT", "NUMERIC_VALUE_OUT_OF_RANGE",
	"CONSTRAINT_VIOLATION", "SUBQUERY_MULTIPLE_ROWS", "MERGE_TARGET_ROW_MULTIPLE_MATCHES",
	"ABANDONED_QUERY", "USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "QUERY_REJECTED", "PERMISSION_DENIED",
}

func classify(err error) error {
	var server *client.ErrTrino
	var request *url.Error
	var failed *client.ErrQueryFailed
	switch {
	case errors.As(err, &server):
		return base.Classed(classOf(server), serverError{server})
	case errors.As(err, &request):
		return base.Classed(warehouse.ErrDisconnected, request.Err)
	case errors.As(err, &failed) && (failed.StatusCode >= http.StatusInternalServerError || failed.StatusCode == http.StatusNotFound):
		return base.Classed(warehouse.ErrDisconnected, err) // a proxy has lost the server, or the server the query
	}
	return err
}

func classOf(failure *client.ErrTrino) error {
	switch {
	case failure.ErrorName == "TRANSACTION_CONFLICT", isCommitConflict(&failure.FailureInfo):
		return warehouse.ErrDeadlock
	case failure.ErrorType == "USER_ERROR" && !slices.Contains(notOfTheStatement, failure.ErrorName):
		return warehouse.ErrStatement
	}
	return nil
}

// isCommitConflict reports whether Iceberg has refused a commit because of another. Its other commit errors may leave the outcome unknown.
func isCommitConflict(failure *client.FailureInfo) bool {
	conflicts := []string{"org.apache.iceberg.exceptions.ValidationException", "org.apache.iceberg.exceptions.CommitFailedException"}
	for ; failure != nil; failure = failure.Cause {
		if slices.Contains(conflicts, failure.Type) {
			return true
		}
	}
	return false
}

// isNamed reports whether the server failed a statement with one of some error names.
func isNamed(err error, names ...string) bool {
	var server serverError
	return errors.As(err, &server) && slices.Contains(names, server.ErrorName)
}

func isDenied(err error) bool {
	var failed *client.ErrQueryFailed
	return errors.As(err, &failed) && failed.StatusCode == http.StatusUnauthorized
}
