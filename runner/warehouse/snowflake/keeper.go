package snowflake

import (
	"context"
	"errors"
	"sync"

	"github.com/quern-dev/quern/runner/warehouse"
)

// keeper is the session on which leases are written, outside every transaction. It signs in when it is first needed.
type keeper struct {
	config  warehouse.Config
	mutex   sync.Mutex
	session *session
}

// newKeeper leaves out the lock timeout of the session that it serves, which may be too short for a busy table of leases.
func newKeeper(config warehouse.Config) *keeper {
	return &keeper{config: warehouse.Config{URL: config.URL, Dir: config.Dir, Tag: "quern locks"}}
}

// use lends the session to some work, and replaces it afterwards if the work lost it.
func (k *keeper) use(ctx context.Context, work func(*session) error) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.session == nil {
		l, err := dial(ctx, k.config)
		if err != nil {
			return err
		}
		k.session = newSession(l, k.config, nil, l.Close)
	}
	err := work(k.session)
	if errors.Is(err, warehouse.ErrDisconnected) {
		_ = k.session.Close() // it is gone already
		k.session = nil
	}
	return err
}

func (k *keeper) close() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.session == nil {
		return nil
	}
	return k.session.Close()
}
