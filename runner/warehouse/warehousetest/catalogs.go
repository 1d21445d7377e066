package warehousetest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
)

// A test's database on Trino is a catalog. The server loads Hadoop again for each, and never frees it,
// so a catalog is emptied and handed to the next test.

// createCatalog takes a name, a folder's URL and more properties. Of the metastores that need no server, only this one has views.
const createCatalog = `CREATE CATALOG %s USING iceberg WITH ("iceberg.catalog.type" = 'TESTING_FILE_METASTORE',
  "iceberg.extended-statistics.collect-on-write" = 'false', "hive.metastore.catalog.dir" = '%s'%s)`

type catalog struct {
	engine            Engine
	server, name, dir string
}

// spare holds the catalogs that no test is using.
var spare struct {
	sync.Mutex
	catalogs []catalog
}

func (e Engine) newCatalog(t testing.TB) string {
	t.Helper()
	c, found := takeSpare(e.ServerURL(t))
	if !found {
		c = catalog{engine: e, server: e.ServerURL(t), name: databaseName()}
		var err error
		c.dir, err = os.MkdirTemp("", c.name)
		if err = errors.Join(err, e.administer(c.server, fmt.Sprintf(createCatalog, c.name, "file://"+c.dir, ""))); err != nil {
			t.Fatalf("creating a catalog: %v", err)
		}
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(c.dir); err != nil {
			t.Logf("emptying %s: %v", c.name, err)
			return
		}
		spare.Lock()
		defer spare.Unlock()
		spare.catalogs = append(spare.catalogs, c)
	})
	return c.withSchema(t)
}

// withSchema gives an empty catalog its first schema, and returns the URL of that.
func (c catalog) withSchema(t testing.TB) string {
	t.Helper()
	if err := c.engine.administer(c.server, "CREATE SCHEMA "+c.name+".default"); err != nil {
		t.Fatalf("creating a schema in %s: %v", c.name, err)
	}
	return withDatabase(c.server, c.name+"/default")
}

func takeSpare(server string) (c catalog, found bool) {
	spare.Lock()
	defer spare.Unlock()
	i := slices.IndexFunc(spare.catalogs, func(c catalog) bool { return c.server == server })
	if i < 0 {
		return c, false
	}
	c = spare.catalogs[i]
	spare.catalogs = slices.Delete(spare.catalogs, i, i+1)
	return c, true
}

// dropCatalogs is for a server that outlives the tests.
func dropCatalogs() {
	for _, c := range spare.catalogs {
		if c.engine.server == nil {
			if err := c.engine.administer(c.server, "DROP CATALOG "+c.name); err != nil {
				fmt.Fprintln(os.Stderr, err)
			}
		}
	}
}
