package warehousetest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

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
printf '%s=WARN\n' io.trino io.airlift org.apache Bootstrap >etc/log.properties
cat >etc/config.properties <<END
log.levels-file=etc/log.properties
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.log.enabled=false
catalog.management=dynamic
query.remote-task.max-error-duration=1m
query.max-history=20
query.min-expire-age=10s
task.info.max-age=10s
END`

// trinoHasty makes small statements cheap, at the cost of large ones.
var trinoHasty = []string{
	"-XX:TieredStopAtLevel=1", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
	"-Dtask.concurrency=1", "-Dtask.max-worker-threads=4", "-Dtask.min-writer-count=1", "-Dtask.max-writer-count=1",
	"-Dtask.per-operator-cpu-timer-enabled=false", "-Dtask.scale-writers.enabled=false", "-Dscale-writers=false", "-Dredistribute-writes=false",
	"-Ddistributed-sort=false", "-Denable-dynamic-filtering=false", "-Dcollect-plan-statistics-for-all-queries=false",
	"-Doptimizer.optimize-hash-generation=false", "-Dcompiler.expression-cache-size=1000",
}

func trinoHome(s *server) string {
	return filepath.Join(filepath.Dir(s.binary), "..", "opt", "trino-server")
}

// trinoCommand runs a node of the cluster whose coordinator is on a port.
func trinoCommand(s *server, coordinator int) []string {
	heap := "-Xmx3g"
	if s.durable {
		heap = "-Xmx8g" // a query may take 30% of it, and a comparison holds all of a table
	}
	command := []string{
		filepath.Join(filepath.Dir(s.binary), "java"), heap, "-Xmn768m", "-XX:MetaspaceSize=1g", "-Xss2m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:ReservedCodeCacheSize=256m",
		"-Djdk.attach.allowAttachSelf=true", "-Djava.io.tmpdir=" + s.dir, "-Dconfig=etc/config.properties", "-Dweb-ui.enabled=false",
		fmt.Sprint("-Dhttp-server.http.port=", s.port), fmt.Sprint("-Ddiscovery.uri=http://127.0.0.1:", coordinator),
		fmt.Sprint("-Dcoordinator=", s.port == coordinator),
	}
	if !s.durable {
		command = append(command, trinoHasty...)
	}
	return append(command, "-cp", filepath.Join(trinoHome(s), "lib", "*"), "io.trino.server.TrinoServer")
}

// WithTrino runs a command whose QUERN_TEST_TRINO_URL is a new server, if this package would start one.
func WithTrino(command *exec.Cmd) error {
	found := survey()
	for _, engine := range slices.Concat(found.engines, found.sampled) {
		if engine.Name == "trino" && engine.server != nil {
			defer engine.server.remove()
			if err := engine.server.ensure(); err != nil {
				return err
			}
			command.Env = append(command.Environ(), "QUERN_TEST_TRINO_URL="+engine.server.url())
		}
	}
	return command.Run()
}
