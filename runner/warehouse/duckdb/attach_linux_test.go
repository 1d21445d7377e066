package duckdb

import (
	"errors"
	"syscall"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse"
)

// What is read through a descriptor without the lock may be outdated by the time that the lock is held.
func TestTheFileIsReadOnlyUnderItsLock(t *testing.T) {
	f := sharedFile{t, t.TempDir()}
	f.write("CREATE TABLE t AS SELECT 1 AS a")
	for _, readOnly := range []bool{false, true} {
		events, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
		f.must(err)
		_, err = syscall.InotifyAddWatch(events, f.path(), syscall.IN_CLOSE)
		f.must(err)
		s, err := Connect(f.Context(), warehouse.Config{URL: "duckdb:" + f.path(), ReadOnly: readOnly})
		f.must(err)
		if _, err := syscall.Read(events, make([]byte, 1024)); !errors.Is(err, syscall.EAGAIN) {
			t.Errorf("with ReadOnly %v, the file was opened and closed before it was locked (%v)", readOnly, err)
		}
		f.must(errors.Join(s.Close(), syscall.Close(events)))
	}
}
