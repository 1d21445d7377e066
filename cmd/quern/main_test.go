package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/runner/warehouse/warehousetest"

	"github.com/quern-dev/quern/cmd/quern/terminal"
)

// withServers runs the tests with the database servers at hand.
type withServers struct{ *testing.M }

func (m withServers) Run() int { return warehousetest.Run(m.M) }

func TestMain(m *testing.M) {
	warehousetest.TakingTurns = [][2]string{{"postgres", "postgres18"}}
	testscript.Main(withServers{m}, map[string]func(){"quern": main})
}

// TestScripts runs each file of testdata in an empty folder, on DuckDB.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "isjson": isJSON},
	})
}

// exits is the script command `exits STATUS PROGRAM ARGS...`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// isJSON is the script command `isjson FILE`.
func isJSON(ts *testscript.TestScript, _ bool, args []string) {
	if !json.Valid([]byte(ts.ReadFile(args[0]))) {
		ts.Fatalf("%s is not one JSON value", args[0])
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.UsageString(), "Examples:") || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of %s has no example of it", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(testApp().root())
}

func TestExamplesUseRealFlags(t *testing.T) {
	for _, cmd := range testApp().root().Commands() {
		for line := range strings.Lines(cmd.Example) {
			words := strings.Fields(line)
			if words[0] != "quern" {
				continue
			}
			found, rest, err := testApp().root().Find(words[1:])
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
	}
}

func testApp() *app {
	return &app{out: terminal.Open(os.Stdout), err: terminal.Open(os.Stderr)}
}
