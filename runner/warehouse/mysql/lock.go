package mysql

import (
	"fmt"

	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

// lockName leaves out the connection's own database, because sessions that start in different ones reach the same tables.
func lockName(name string) string {
	return fmt.Sprintf("'quern_%x'", base.LockDigest(name))
}

func lockSQL(names []string) string {
	return base.CountUntil(names, func(name string) string { return "GET_LOCK(" + lockName(name) + ", 0) IS NOT TRUE" })
}

func unlockSQL(names []string) string {
	return "DO " + base.List(names, func(name string) string { return "RELEASE_LOCK(" + lockName(name) + ")" })
}

// LockStatements returns what a session sends for some locks.
func LockStatements(locks lock.Set) lock.Statements {
	return lock.SessionStatements(locks, lockSQL, unlockSQL)
}
