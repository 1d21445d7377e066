package duckdb

import (
	"os"
	"sync/atomic"
	"time"
)

// A file is held by one process that writes, or by any number that read, and opening it costs far more than a small query.
// So a server keeps it open between calls, and gives way when another process says that it is waiting.

const (
	// A file stays open this long after its last polite session. One that is writable keeps every other process out,
	// so it only bridges the gaps in a stream of loads.
	lingerToRead, lingerToWrite = 250 * time.Millisecond, 25 * time.Millisecond
	// signTime is how long a sign of waiting counts. A process that still waits renews it sooner.
	signTime = time.Second
	// settleTime is longer than a tick of any file system's clock.
	settleTime = 2 * time.Second
)

func (db *database) signPath() string { return db.path + ".waiting" }

// signWaiting tells other processes whether this one is waiting for the file. Failing to only makes the wait longer.
func (db *database) signWaiting(waiting bool) {
	if waiting {
		_ = os.WriteFile(db.signPath(), []byte("Another Quern process is waiting for the database.\n"), 0o666)
	} else {
		_ = os.Remove(db.signPath())
	}
}

func (db *database) isWaitedFor() bool {
	sign, err := os.Stat(db.signPath())
	return err == nil && time.Since(sign.ModTime()).Abs() < signTime
}

// mustGiveWay reports whether polite sessions must stay out until the file has been let go. Beside a writer that would not help.
func (db *database) mustGiveWay() bool {
	if db.path == inMemory || db.writers > 0 {
		return false
	}
	file, _ := os.Stat(db.path)
	return db.upgrading > 0 || db.isWaitedFor() || db.isOpen() && !sameFile(file, db.seen.file)
}

// linger lets go of the file soon, unless a session has come since. The caller holds the mutex.
func (db *database) linger(wait time.Duration) {
	arrivals := db.arrivals
	time.AfterFunc(wait, func() {
		db.mutex.Lock()
		defer db.mutex.Unlock()
		if db.arrivals == arrivals {
			db.close()
		}
	})
}

// sighting is the file and its log as they were when attached. Either is nil if it was absent.
type sighting struct {
	file, log os.FileInfo
	// settled is true when any later write will show in the times.
	settled bool
	// edition is the same for two sightings only if the database has not changed in between. It is 0 without a file.
	edition uint64
}

var lastEdition atomic.Uint64

// look notes the file that was just attached. Until it is let go, no other process can write it.
func (db *database) look() {
	now := sighting{settled: !db.writable}
	for path, info := range map[string]*os.FileInfo{db.path: &now.file, db.path + ".wal": &now.log} {
		if *info, _ = os.Stat(path); *info != nil && time.Since((*info).ModTime()) < settleTime {
			now.settled = false
		}
	}
	switch before := db.seen; {
	case now.file == nil:
	case !db.writable && before.settled && unchanged(before.file, now.file) && unchanged(before.log, now.log):
		now.edition = before.edition
	default:
		now.edition = lastEdition.Add(1)
	}
	db.seen = now
}

func sameFile(a, b os.FileInfo) bool { return a == nil && b == nil || os.SameFile(a, b) }

func unchanged(a, b os.FileInfo) bool {
	return sameFile(a, b) && (a == nil || a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()))
}

// noteUse is called before a session runs anything but a query.
func (db *database) noteUse(c *conn) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	if !c.used && !c.readOnly {
		db.changing++
	}
	c.used = true
}

// Edition is known unless a session that has changed something is still open.
func (s *session) Edition() uint64 {
	db := s.conn.db
	db.mutex.Lock()
	defer db.mutex.Unlock()
	if db.changing > 0 {
		return 0
	}
	return db.seen.edition
}
