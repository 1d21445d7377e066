package sqlserver

import (
	"fmt"
	"strings"

	"github.com/quern-dev/quern/runner/lock"
	"github.com/quern-dev/quern/runner/warehouse/base"
)

func resource(name string) string {
	return fmt.Sprintf("@Resource = N'quern_%x', @LockOwner = 'Session'", base.LockDigest(name))
}

// lockSQL tests each return code, since sp_getapplock raises no error. A lock that is held gives -1.
func lockSQL(names []string) string {
	var sql strings.Builder
	sql.WriteString("DECLARE @taken int = 0, @status int = 0;\n")
	for _, name := range names {
		fmt.Fprintf(&sql, "IF @status >= 0 EXEC @status = sys.sp_getapplock %s, @LockMode = 'Exclusive', @LockTimeout = 0;\n", resource(name))
		sql.WriteString("IF @status >= 0 SET @taken += 1;\n")
	}
	return sql.String() + "SELECT @taken;"
}

func unlockSQL(names []string) string {
	statements := make([]string, len(names))
	for i, name := range names {
		statements[i] = "EXEC sys.sp_releaseapplock " + resource(name) + ";"
	}
	return strings.Join(statements, "\n")
}

// LockStatements returns what a session sends for some locks.
func LockStatements(locks lock.Set) lock.Statements {
	return lock.SessionStatements(locks, lockSQL, unlockSQL)
}
