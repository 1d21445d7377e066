package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/quern-dev/quern/runner/runnertest"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// TestCases runs each file of testdata/cases through the command line, on every engine, against one expected result.
// testdata/cases/README.md describes the format.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("../../testdata/cases/*/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			warehousetest.Each(t, func(t *testing.T, engine warehousetest.Engine) { runCase(t, engine, path) })
		})
	}
}

// TestTrinoCases is the sample of the cases that runs on Trino even when nobody has asked for that engine.
func TestTrinoCases(t *testing.T) {
	engine := warehousetest.Named(t, "trino")
	for _, name := range []string{"core/text-functions", "steps/function-edges", "core/identity-and-amended-date", "engines/trino-partitions"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runCase(t, engine, "../../testdata/cases/"+name+".txtar")
		})
	}
}

func runCase(t *testing.T, engine warehousetest.Engine, path string) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	only := regexp.MustCompile(`(?m)^engines: (.+)`).FindSubmatch(archive.Comment)
	if family := strings.Replace(engine.Product, "mariadb", "mysql", 1); only != nil && !slices.Contains(strings.Fields(string(only[1])), family) {
		t.Skipf("the case is for %s", only[1])
	}
	if skip := regexp.MustCompile(`(?m)^not on ` + engine.Product + `: (.+)`).FindSubmatch(archive.Comment); skip != nil {
		t.Skipf("%s", skip[1])
	}
	c := caseRun{runnertest.New(t, engine), newCaseAPI(t)}
	for i, section := range archive.Files {
		if err := c.section(section.Name, string(section.Data)); err != nil {
			t.Fatalf("section %d, %s: %v", i+1, section.Name, err)
		}
	}
	if left := c.tables("quern_tmp_"); left != nil {
		t.Errorf("work tables remain: %v", left)
	}
}

type caseRun struct {
	*runnertest.Project
	api *caseAPI
}

func (c caseRun) section(title, body string) error {
	switch verb, rest, _ := strings.Cut(title, " "); verb {
	case "sql":
		c.Exec(slices.DeleteFunc(strings.Split(body, ";\n"), func(sql string) bool { return strings.TrimSpace(sql) == "" })...)
	case "run":
		return c.run(words(rest), body)
	case "exit":
		return c.exit(words(rest), body)
	case "rows":
		if !strings.HasPrefix(rest, "select ") {
			rest = "select * from " + rest
		}
		return sameRows(body, c.Query(rest), c.Engine.Product == "trino")
	case "paste":
		sql, _, err := c.quern(0, "sql", rest)
		if err != nil {
			return err
		}
		return sameRows(body, c.QueryAsIs(strings.TrimSuffix(sql, ";\n")), c.Engine.Product == "trino")
	case "reply":
		c.api.set(rest, body)
	case "copy":
		return os.CopyFS(filepath.Join(c.Dir, rest), os.DirFS("../../testdata/"+rest))
	case "remove":
		return os.Remove(filepath.Join(c.Dir, rest))
	case "encode":
		name, path, _ := strings.Cut(rest, " ")
		encoding, err := htmlindex.Get(name)
		if err == nil {
			body, err = encoding.NewEncoder().String(body)
		}
		c.Write(path, body)
		return err
	case "absent":
		if slices.Contains(c.tables(rest), rest) {
			return errors.New("the table exists")
		}
	default:
		c.Write(title, body)
	}
	return nil
}

// words splits a command line, in which quotes keep spaces together.
func words(line string) (found []string) {
	quoted := regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	for _, word := range regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`).FindAllString(line, -1) {
		found = append(found, quoted.ReplaceAllString(word, "$1$2"))
	}
	return found
}

func (c caseRun) quern(status int, args ...string) (stdout, both string, err error) {
	var out, errOut bytes.Buffer
	command := exec.Command("quern", args...)
	command.Dir, command.Stdout, command.Stderr = c.Dir, &out, &errOut
	command.Env = append(os.Environ(), "QUERN_WAREHOUSE="+c.URL, "API="+c.api.URL, "NO_COLOR=1")
	ended := command.Run()
	if command.ProcessState == nil || command.ProcessState.ExitCode() != status {
		return "", "", fmt.Errorf("want exit status %d: %w\n%s%s", status, ended, &errOut, &out)
	}
	return out.String(), out.String() + errOut.String(), nil
}

func (c caseRun) run(args []string, body string) error {
	stdout, _, err := c.quern(0, append([]string{"run", "--json"}, args...)...)
	if err != nil {
		return err
	}
	var report struct {
		Runs []struct{ Datasets []map[string]json.RawMessage }
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		return err
	}
	got := map[string]string{}
	for _, run := range report.Runs {
		for _, dataset := range run.Datasets {
			for field, value := range dataset {
				got[strings.Trim(string(dataset["name"]), `"`)+" "+field] = strings.Trim(string(value), `"`)
			}
		}
	}
	for line := range strings.Lines(strings.TrimSpace(body)) {
		parts := strings.Fields(line)
		for _, pair := range parts[1:] {
			if field, want, _ := strings.Cut(pair, "="); got[parts[0]+" "+field] != want {
				return fmt.Errorf("%s has %s=%s, want %s", parts[0], field, got[parts[0]+" "+field], want)
			}
		}
	}
	return nil
}

func (c caseRun) exit(args []string, body string) error {
	status, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	_, output, err := c.quern(status, args[1:]...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(strings.TrimSpace(body)) {
		pattern, forbidden := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "!")
		if regexp.MustCompile("(?i)"+pattern).MatchString(output) == forbidden {
			return fmt.Errorf("the output does not fit /%s/:\n%s", strings.TrimSpace(line), output)
		}
	}
	return nil
}

// tables returns, in lower case, the tables whose names start with a prefix.
func (c caseRun) tables(prefix string) (found []string) {
	here := "table_schema"
	if c.Engine.Product == "mysql" || c.Engine.Product == "mariadb" {
		here = "database()"
	}
	for _, name := range c.Lines("select table_name from information_schema.tables where table_schema = " + here) {
		name = strings.ToLower(name)
		if strings.HasPrefix(name, prefix) {
			found = append(found, name)
		}
	}
	return found
}
