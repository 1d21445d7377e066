package mysql

import (
	"context"
	"errors"

	driver "github.com/go-sql-driver/mysql"

	"github.com/quern-dev/quern/dialects/types"
)

// Query prepares the statement, so that its rows come in the binary protocol. As text, a FLOAT has only six digits.
func (s *session) Query(ctx context.Context, sql string, read func([]types.Column, types.Stream) error) error {
	defer s.prepareStatements()()
	return s.Session.Query(ctx, sql, read)
}

// Run does the same.
func (s *session) Run(ctx context.Context, sql string, read func([]types.Column, types.Stream) error) error {
	defer s.prepareStatements()()
	return s.Session.Run(ctx, sql, read)
}

func (s *session) prepareStatements() (stop func()) {
	s.conn.PrepareUnless = cannotBePrepared
	return func() { s.conn.PrepareUnless = nil }
}

// cannotBePrepared recognises the refusal of statements such as USE and CREATE TRIGGER.
func cannotBePrepared(err error) bool { return errors.Is(err, &driver.MySQLError{Number: 1295}) }
