package warehousetest

import (
	"fmt"
	"path/filepath"
)

// createCatalog makes a test's database on Trino. Of the metastores that need no server, only this one has views.
const createCatalog = `CREATE CATALOG %[1]s USING iceberg WITH (
  "iceberg.catalog.type" = 'TESTING_FILE_METASTORE', "hive.metastore.catalog.dir" = 'file://{dir}',
  "iceberg.extended-statistics.collect-on-write" = 'false');
CREATE SCHEMA %[1]s.default`

// trinoProgram is conda-forge's trino-server, which has its own Java.
var trinoProgram = program{
	name: "trino-server", url: "trino://quern@127.0.0.1:%d/lake/default?ssl=false", crash: "KILL",
	initialize: func(s *server) []string {
		return []string{"/bin/sh", "-c", trinoSetup, "setup", trinoHome(s), s.dataDir()}
	},
	serve: func(s *server) []string { return trinoCommand(s, s.port) },
}

// trinoSetup takes Trino's own folder and one for the data. Every plugin that it leaves out would slow the start.
const trinoSetup = `set -e
mkdir -p plugin etc/catalog "$2"
ln -s "$1/plugin/iceberg" "$1/plugin/tpch" plugin
echo connector.name=tpch >etc/catalog/tpch.properties
cat >etc/catalog/lake.properties <<END
connector.name=iceberg
iceberg.catalog.type=TESTING_FILE_METASTORE
hive.metastore.catalog.dir=file://$2
END
cat >etc/config.properties <<END
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.log.enabled=false
web-ui.enabled=false
catalog.management=dynamic
task.concurrency=1
task.max-worker-threads=4
task.min-writer-count=1
task.max-writer-count=1
query.max-history=20
query.min-expire-age=10s
END`

func trinoHome(s *server) string {
	return filepath.Join(filepath.Dir(s.binary), "..", "opt", "trino-server")
}

// trinoCommand runs a node of the cluster whose coordinator is on a port. Tests are too short to repay Java's second compiler.
func trinoCommand(s *server, coordinator int) []string {
	command := []string{
		filepath.Join(filepath.Dir(s.binary), "java"), "-Xmx2g", "-Xss2m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:ReservedCodeCacheSize=256m",
		"-Djdk.attach.allowAttachSelf=true", "-Djava.io.tmpdir=" + s.dir, "-Dconfig=etc/config.properties",
		fmt.Sprint("-Dhttp-server.http.port=", s.port), fmt.Sprint("-Ddiscovery.uri=http://127.0.0.1:", coordinator),
		fmt.Sprint("-Dcoordinator=", s.port == coordinator),
	}
	if !s.durable {
		command = append(command, "-XX:TieredStopAtLevel=1", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
	}
	return append(command, "-cp", filepath.Join(trinoHome(s), "lib", "*"), "io.trino.server.TrinoServer")
}
