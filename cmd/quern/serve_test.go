//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/quern-dev/quern/runner/atomicfile"
)

func TestServeBesideTheCommandLine(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	check(atomicfile.Write(filepath.Join(dir, "spaces", "s.yaml"), []byte("datasets: {d: {from: {sql: select 7 as id}}}")))
	serve := quernIn(t, dir, "serve", "--listen", "127.0.0.1:0")
	serve.Env = append(serve.Env, adminKeyVariable+"=")
	output, err := serve.StdoutPipe()
	check(err)
	check(serve.Start())
	lines := bufio.NewScanner(output)
	lastWord := func() string {
		lines.Scan()
		return lines.Text()[strings.LastIndex(lines.Text(), " ")+1:]
	}
	address, key := lastWord(), lastWord()

	for range 2 {
		if said, err := quernIn(t, dir, "run").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		request, err := http.NewRequest(http.MethodGet, address+"api/v1/spaces/s/datasets/d/rows", nil)
		check(err)
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		check(err)
		body, err := io.ReadAll(response.Body)
		check(err)
		check(response.Body.Close())
		if !strings.HasPrefix(string(body), `{"rows":[{"id":7}],"next":null`) {
			t.Errorf("got %s", body)
		}
	}
	check(serve.Process.Signal(syscall.SIGTERM))
	check(serve.Wait())
}

func TestServeRefusesBadFlags(t *testing.T) {
	dir := t.TempDir()
	if err := atomicfile.Write(filepath.Join(dir, "quern.yaml"), nil); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]string{
		"--listen 8420":                    "HOST:PORT",
		"--tls-cert c.pem":                 "go together",
		"--tls-cert c.pem --tls-key k.pem": "c.pem",
	} {
		serve := quernIn(t, dir, strings.Fields("serve "+flags)...)
		if said, _ := serve.CombinedOutput(); serve.ProcessState.ExitCode() != exitInvalid || !strings.Contains(string(said), want) {
			t.Errorf("%s ended with %v: %s", flags, serve.ProcessState, said)
		}
	}
}

func TestServePrintsNoKeyIntoTheJournal(t *testing.T) {
	dir := t.TempDir()
	journal, err := os.Create(filepath.Join(dir, "journal"))
	var stream syscall.Stat_t
	if err := errors.Join(err, atomicfile.Write(filepath.Join(dir, "quern.yaml"), nil), syscall.Stat(filepath.Join(dir, "journal"), &stream)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = journal.Close() }()
	var said strings.Builder
	serve := quernIn(t, dir, "serve", "--listen", "127.0.0.1:0")
	serve.Env, serve.Stdout, serve.Stderr = append(serve.Environ(), fmt.Sprint("JOURNAL_STREAM=", stream.Dev, ":", stream.Ino), adminKeyVariable+"="), journal, &said
	_ = serve.Run()
	if serve.ProcessState.ExitCode() != exitInvalid || !strings.Contains(said.String(), "set "+adminKeyVariable) {
		t.Errorf("it ended with %v: %s", serve.ProcessState, &said)
	}
}
