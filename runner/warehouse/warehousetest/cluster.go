package warehousetest

import (
	"fmt"
	"slices"
	"testing"
)

// TrinoCluster starts a coordinator that does no work itself, and some workers.
// It returns the engine, the URL of a database in a folder of S3, and for each worker a function that kills it.
func TrinoCluster(t testing.TB, endpoint, folder string, workers int) (cluster Engine, url string, kill []func()) {
	t.Helper()
	cluster = Named(t, "trino")
	if cluster.server == nil {
		t.Skip("a cluster needs Trino's binaries, and not QUERN_TEST_TRINO_URL")
	}
	node := func(serve func(*server) []string) *server {
		program := trinoProgram
		program.serve = serve
		s := &server{program: &program, connect: listening, binary: cluster.server.binary}
		t.Cleanup(s.remove)
		if err := s.ensure(); err != nil {
			t.Fatalf("starting a node of Trino: %v", err)
		}
		return s
	}
	cluster.server = node(func(s *server) []string {
		return slices.Insert(trinoCommand(s, s.port), 1, "-Dnode-scheduler.include-coordinator=false")
	})
	for range workers {
		kill = append(kill, node(func(s *server) []string { return trinoCommand(s, cluster.server.port) }).remove)
	}
	cluster.server.connect = cluster.Connect // without a worker, no query would have ended
	if err := cluster.server.awaitReady(); err != nil {
		t.Fatalf("waiting for the cluster: %v", err)
	}
	lake := catalog{engine: cluster, server: cluster.server.url(), name: databaseName()}
	// The file metastore renames files, which Trino's newer client for S3 cannot.
	inS3 := fmt.Sprintf(`, "hive.s3.endpoint" = '%s', "hive.s3.region" = 'us-east-1', "hive.s3.path-style-access" = 'true',
  "hive.s3.aws-access-key" = '%s', "hive.s3.aws-secret-key" = '%s'`, endpoint, S3AccessKey, S3SecretKey)
	if err := cluster.administer(lake.server, fmt.Sprintf(createCatalog, lake.name, folder, inS3)); err != nil {
		t.Fatalf("creating a catalog: %v", err)
	}
	return cluster, lake.withSchema(t), kill
}
