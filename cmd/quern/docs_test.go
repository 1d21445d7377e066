package main

import (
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

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/spec"
)

const repositoryRoot = "../.."

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```(\\w*)(?: title=\"([^\"]+)\")?\n(.*?)^```$")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)`)
	// timings matches the times in a command's output, which differ from run to run.
	timings = regexp.MustCompile(`<?\b\d+(\.\d+)?m?s\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC`)
)

func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob(repositoryRoot + "/docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	return append(pages, repositoryRoot+"/README.md", repositoryRoot+"/CHANGELOG.md")
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestManualExamples follows each page from the top, in an empty folder and on DuckDB.
// A block with a title is written to that file, and a console block is run. docs/architecture.md has the rules.
func TestManualExamples(t *testing.T) {
	for _, page := range manualPages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			reader := &manualReader{dir: t.TempDir()}
			for _, block := range fencedBlock.FindAllStringSubmatch(readPage(t, page), -1) {
				switch language, title, body := block[1], block[2], block[3]; {
				case title != "":
					if err := reader.save(title, body); err != nil {
						t.Fatal(err)
					}
				case language == "yaml":
					for _, step := range workflowStep.FindAllStringSubmatch(body, -1) {
						if err := reader.try(step[1], ""); err != nil {
							t.Errorf("run: %s\n%v", step[1], err)
						}
					}
				case language == "console":
					for _, exchange := range strings.Split("\n"+body, "\n$ ")[1:] {
						command, shown, _ := strings.Cut(exchange, "\n")
						if err := reader.try(command, shown); err != nil {
							t.Errorf("$ %s\n%v", command, err)
						}
					}
				}
			}
		})
	}
}

// workflowStep finds the commands of a CI recipe, without any redirection.
var workflowStep = regexp.MustCompile(`(?m)^ +- run: (quern [^>\n]*)`)

// manualReader does what a page tells its reader to do.
type manualReader struct{ dir string }

func (r *manualReader) save(name, text string) error {
	path := filepath.Join(r.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// try runs a command, and compares its exit status and any output shown.
func (r *manualReader) try(line, shown string) error {
	line, comment, _ := strings.Cut(line, " # ")
	status, _ := strconv.Atoi(strings.TrimPrefix(comment, "exits with ")) // any other comment expects 0
	args := words(line)
	switch args[0] {
	case "cd":
		r.dir = filepath.Join(r.dir, args[1])
		return nil
	case "quern":
	default:
		return errors.New("a console block holds only quern and cd; use an sh block for other commands")
	}
	command := exec.Command("quern", args[1:]...)
	command.Dir, command.Env = r.dir, append(os.Environ(), "QUERN_WAREHOUSE=", "QUERN_ENV=", "NO_COLOR=1")
	output, err := command.CombinedOutput()
	if command.ProcessState == nil || command.ProcessState.ExitCode() != status {
		return fmt.Errorf("want exit status %d, got %v:\n%s", status, err, output)
	}
	if strings.TrimSpace(shown) != "" && !outputPattern(shown).MatchString(evened(string(output))) {
		return fmt.Errorf("the page shows\n%s\nbut the output is\n%s", shown, output)
	}
	return nil
}

// evened removes what may differ between two runs: times, and the padding and rules that depend on them.
func evened(output string) string {
	var lines strings.Builder
	for line := range strings.Lines(timings.ReplaceAllString(output, "TIME")) {
		if strings.Trim(line, "- \n") != "" {
			lines.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
		}
	}
	return lines.String()
}

// outputPattern matches the whole of an output, with any lines in place of a line of three dots.
func outputPattern(shown string) *regexp.Regexp {
	pattern := `\A`
	for line := range strings.Lines(evened(shown)) {
		if line == "...\n" {
			pattern += `(.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(line)
		}
	}
	return regexp.MustCompile(pattern + `\z`)
}

func TestManualLinksResolve(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, link := range markdownLink.FindAllStringSubmatch(fencedBlock.ReplaceAllString(readPage(t, page), ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			name, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if name != "" {
				target = filepath.Join(filepath.Dir(page), name)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(readPage(t, target)), anchor) {
				t.Errorf("%s: no heading for %s", page, link[1])
			}
		}
	}
}

func anchors(page string) (found []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, title := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return found
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := readPage(t, repositoryRoot+"/README.md")
	for _, page := range manualPages(t) {
		if name := strings.TrimPrefix(page, repositoryRoot+"/"); name != "README.md" && !strings.Contains(readme, "("+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
	}
}

// mustMention checks that each name starts a piece of inline code in some of the pages.
func mustMention(t *testing.T, names []string, pages ...string) {
	t.Helper()
	if len(names) == 0 {
		t.Fatal("nothing to look for")
	}
	var text string
	for _, page := range pages {
		text += readPage(t, repositoryRoot+"/docs/"+page)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !regexp.MustCompile("`\\{?" + regexp.QuoteMeta(name) + "[`:( ]").MatchString(text) {
			t.Errorf("`%s` is not in %s", name, strings.Join(pages, " or "))
		}
	}
}

func TestManualHasEveryFunction(t *testing.T) { mustMention(t, expr.FunctionNames(), "functions.md") }

// TestManualHasEveryKey covers the steps too, since each verb is a key. The schemas describe each key that the loader takes.
func TestManualHasEveryKey(t *testing.T) {
	described := regexp.MustCompile(`"(\w+)":\s*\{\s*(?:"\$ref":\s*"[^"]*",\s*)?"description":\s*"`)
	var keys []string
	for _, key := range described.FindAllStringSubmatch(string(spec.SpaceSchema())+string(spec.ProjectSchema()), -1) {
		keys = append(keys, key[1])
	}
	if !slices.Contains(keys, "pivot") || !slices.Contains(keys, "steps") || !slices.Contains(keys, "lock_timeout") {
		t.Fatalf("the schemas' keys were not found: %v", keys)
	}
	mustMention(t, keys, "files.md", "sources.md", "targets.md", "steps.md")
}

func TestManualHasEveryCommand(t *testing.T) {
	var names []string
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		names = append(names, cmd.CommandPath())
		if cmd.Name() == "completion" { // its commands and flags are cobra's own
			return
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(testApp().root())
	mustMention(t, names, "commands.md")
}
