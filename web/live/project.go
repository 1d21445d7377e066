// Package live keeps a server's project in step with its files. An edit comes into force only if it is valid:
// until then the last good text of that file stands in for it, and edits to other files go ahead.
package live

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/runner"
)

const (
	pollInterval = 500 * time.Millisecond
	// debounceTime is how long the files must stay the same before they are loaded, in case one is half written.
	debounceTime = 50 * time.Millisecond
)

// Config says which project to load, and how.
type Config struct {
	Dir      string
	Options  spec.Options
	Engines  []runner.Engine
	AdminKey string
	Log      *slog.Logger
}

// Project is a folder and the version of it that is in force. It is safe for concurrent use.
type Project struct {
	config   Config
	sessions *pool

	// reloading lets one reload run at a time, and guards seen and retryAt.
	reloading sync.Mutex
	seen      files
	// retryAt is when edits that the warehouse held back are tried again, or zero.
	retryAt time.Time
	saving  sync.Mutex

	mutex    sync.Mutex
	current  *Version
	mistakes diag.List
	closing  sync.WaitGroup
}

// Open loads a project. It fails with a diag.List if the files have mistakes.
func Open(config Config) (*Project, error) {
	sessions := &pool{}
	config.Engines = sessions.wrap(config.Engines)
	files := readFiles(config.Dir)
	version, mistakes := config.load(files)
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	return &Project{config: config, sessions: sessions, seen: files, current: version}, nil
}

// Acquire returns the version in force, which stays open until its Release.
func (p *Project) Acquire() *Version {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.current.users.Add(1)
	return p.current
}

// Mistakes says why some edits are not in force.
func (p *Project) Mistakes() diag.List {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.mistakes
}

// Draft returns the project as it would be with a space's files as they are on disk, and other texts for some, by path.
// The caller closes it.
func (p *Project) Draft(space *spec.Space, texts map[string]string) (*Version, diag.List) {
	current := p.Acquire()
	defer current.Release()
	files := maps.Clone(current.files)
	maps.DeleteFunc(files, func(path string, _ []byte) bool { return space.Owns(path) })
	if _, err := os.Lstat(filepath.Join(p.config.Dir, space.Path)); err != nil {
		files[space.Path] = []byte{} // A new space is empty so far.
	}
	for path, text := range texts {
		files[path] = []byte(text)
	}
	draft, mistakes := p.config.load(files)
	draft.SchemaAge = 0
	return draft, mistakes
}

// Watch takes up edits until ctx ends.
func (p *Project) Watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(pollInterval):
			p.refresh(ctx, func(retryAt time.Time) bool { return now.After(retryAt) })
		}
	}
}

// Refresh takes up the edits that have been made by now.
func (p *Project) Refresh(ctx context.Context) {
	p.refresh(ctx, func(time.Time) bool { return true })
}

func (p *Project) refresh(ctx context.Context, retry func(at time.Time) bool) {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	disk := readFiles(p.config.Dir)
	if disk.equal(p.seen) && (p.retryAt.IsZero() || !retry(p.retryAt)) {
		return
	}
	for before := p.seen; !disk.equal(before) && ctx.Err() == nil; {
		time.Sleep(debounceTime)
		before, disk = disk, readFiles(p.config.Dir)
	}
	old := p.Acquire()
	defer old.Release()
	r := &review{config: p.config, old: old, files: maps.Clone(disk)}
	next := r.decide(ctx)
	if ctx.Err() != nil {
		return
	}
	p.seen, p.retryAt = disk, (time.Time{})
	if r.retryIn > 0 {
		p.retryAt = time.Now().Add(r.retryIn)
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	if report := r.mistakes.Error(); len(r.mistakes) > 0 && report != p.mistakes.Error() {
		p.config.Log.Warn("an edit is not in force, so the last good definition stays", "mistakes", next.Secrets.Text(report))
	}
	p.mistakes = r.mistakes
	if next != old {
		p.config.Log.Info("loaded the edited project")
		p.current = next
		p.closeWhenReleased(old)
	}
}

// closeWhenReleased closes a version once its last user has released it.
func (p *Project) closeWhenReleased(v *Version) {
	p.closing.Go(func() {
		v.users.Wait()
		if err := v.Close(); err != nil {
			p.config.Log.Warn("closing the catalog", "error", err)
		}
	})
}

// Close waits for every version to be released, and closes them.
func (p *Project) Close() {
	p.mutex.Lock()
	p.closeWhenReleased(p.current)
	p.mutex.Unlock()
	p.closing.Wait()
	p.sessions.closeIdle(func(*pooledSession) bool { return true })
}
