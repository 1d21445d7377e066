package warehousetest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse"
)

// The keys of the server that S3 starts.
const (
	S3AccessKey = "QUERNTESTACCESSKEY"
	S3SecretKey = "quern-test-secret-key"
)

// startSource starts a server that is no warehouse, for the rest of a test. It skips the test if the program is not installed.
func startSource(t testing.TB, variable string, program *program, ready warehouse.Connector) string {
	t.Helper()
	binary, err := exec.LookPath(filepath.Join(os.Getenv(variable), program.name))
	if err != nil && os.Getenv("QUERN_TEST_REQUIRE_ALL") != "1" {
		t.Skipf("%s was not found; install it, or set %s to its folder", program.name, variable)
	} else if err != nil {
		t.Fatal(err)
	}
	program.crash, program.initialize = "KILL", func(s *server) []string { return []string{"mkdir", s.dataDir()} }
	s := &server{binary: binary, connect: ready, program: program}
	t.Cleanup(s.remove)
	if err := s.ensure(); err != nil {
		t.Fatalf("starting %s: %v", program.name, err)
	}
	return s.url()
}

// MongoDB starts a server, and returns its URL without a database. Tests may set its failure points.
func MongoDB(t testing.TB) string {
	t.Helper()
	return startSource(t, "QUERN_TEST_MONGODB_BIN", &program{name: "mongod", url: "mongodb://127.0.0.1:%d", serve: func(s *server) []string {
		return []string{
			s.binary, "--dbpath", s.dataDir(), "--bind_ip", "127.0.0.1", "--port", fmt.Sprint(s.port), "--nounixsocket", "--wiredTigerCacheSizeGB", "1",
			"--setParameter", "diagnosticDataCollectionEnabled=false", "--setParameter", "enableTestCommands=1",
		}
	}}, listening)
}

// S3 starts SeaweedFS, and returns its endpoint. For the rest of the test, the environment has that and its keys, and no others.
func S3(t testing.TB) string {
	t.Helper()
	endpoint := startSource(t, "QUERN_TEST_SEAWEEDFS_BIN", &program{name: "weed", url: "http://127.0.0.1:%d", serve: func(s *server) []string {
		keys := filepath.Join(s.dir, "keys.json")
		identity := `{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]}]}`
		err := os.WriteFile(keys, fmt.Appendf(nil, identity, S3AccessKey, S3SecretKey), 0o600)
		command := []string{
			s.binary, "server", "-dir=" + s.dataDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
			"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0", "-filer.localSocket=" + filepath.Join(s.dir, "filer.sock"),
			"-s3", "-s3.config=" + keys, fmt.Sprint("-s3.port=", s.port), "-s3.port.iceberg=0", "-s3.localSocket=" + filepath.Join(s.dir, "s3.sock"),
		}
		for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
			port, portErr := freePort()
			command, err = append(command, fmt.Sprintf("-%s=%d", name, port)), errors.Join(err, portErr)
		}
		if err != nil {
			t.Error(err)
		}
		return command
	}}, answering)
	UseS3(t, endpoint)
	return endpoint
}

// UseS3 points the environment at an endpoint with the test's keys, and away from the machine's own credentials.
func UseS3(t testing.TB, endpoint string) {
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": S3AccessKey, "AWS_SECRET_ACCESS_KEY": S3SecretKey, "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_WEB_IDENTITY_TOKEN_FILE": "",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
}

// answering is a Connector that waits for any HTTP reply.
func answering(ctx context.Context, config warehouse.Config) (warehouse.Session, error) {
	reply, err := http.Get(config.URL)
	if err == nil {
		err = reply.Body.Close()
	}
	if err != nil {
		return nil, err
	}
	return listening(ctx, config)
}
