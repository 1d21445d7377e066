package postgres

import (
	"encoding/binary"
	"fmt"

	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

func lockKey(name string) uint64 { return binary.BigEndian.Uint64(base.LockDigest(name)) >> 1 }

func lockSQL(names []string) string {
	return base.CountUntil(names, func(name string) string { return fmt.Sprintf("NOT pg_try_advisory_lock(%d)", lockKey(name)) })
}

func unlockSQL(names []string) string {
	return "SELECT " + base.List(names, func(name string) string { return fmt.Sprintf("pg_advisory_unlock(%d)", lockKey(name)) })
}

// LockStatements returns what a session sends for some locks.
func LockStatements(locks lock.Set) lock.Statements {
	return lock.SessionStatements(locks, lockSQL, unlockSQL)
}
