package review

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Explain says why a test failed: its error, or a table of the rows that differ.
func (r TestResult) Explain() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) } // a builder never fails
	row := func(title string, values Row, remark string) {
		cells := []string{title}
		for _, column := range r.Columns {
			if value, compared := values[column]; compared {
				cells = append(cells, Shown(value))
			} else {
				cells = append(cells, "")
			}
		}
		line(append(cells, remark)...)
	}
	if r.Differences != nil {
		line(slices.Concat([]string{""}, r.Columns, []string{""})...)
	}
	for _, difference := range r.Differences {
		switch {
		case difference.Actual == nil:
			row("missing", difference.Expected, "")
		case difference.Expected == nil:
			row("unexpected", difference.Actual, "")
		default:
			row("expected", difference.Expected, "")
			row("got", difference.Actual, "<- "+strings.Join(difference.Columns, ", "))
		}
	}
	_ = table.Flush()
	var lines []string
	for each := range strings.Lines(text.String() + r.Error) {
		lines = append(lines, strings.TrimRight(each, " \n"))
	}
	if r.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", r.Omitted))
	}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	return strings.Join(lines, "\n")
}

// The elements of JUnit's XML. A test that gave the wrong rows has a failure, and one that gave none an error.
type (
	junitCounts struct {
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
		Errors   int    `xml:"errors,attr"`
		Time     string `xml:"time,attr"`
	}
	junitSuites struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name string `xml:"name,attr"`
		junitCounts
		Cases []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Class   string        `xml:"classname,attr"`
		Name    string        `xml:"name,attr"`
		File    string        `xml:"file,attr"`
		Line    int           `xml:"line,attr"`
		Time    string        `xml:"time,attr"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
	}
	junitProblem struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// WriteJUnit writes the report as JUnit's XML, with a suite for each dataset.
func (r *TestReport) WriteJUnit(w io.Writer) error {
	all := junitSuites{junitCounts: countsOf(r.Tests)}
	for rest := r.Tests; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(result TestResult) bool { return result.Dataset != rest[0].Dataset })
		own := rest[:cmp.Or(max(end, 0), len(rest))]
		suite := junitSuite{Name: own[0].Dataset, junitCounts: countsOf(own)}
		for _, result := range own {
			suite.Cases = append(suite.Cases, caseOf(result))
		}
		all.Suites, rest = append(all.Suites, suite), rest[len(own):]
	}
	document, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	}
	return err
}

func caseOf(result TestResult) junitCase {
	element := junitCase{Class: result.Dataset, Name: result.Name, File: result.File, Line: result.Line, Time: seconds(result.Duration)}
	if message, _, _ := strings.Cut(result.Error, "\n"); message != "" {
		element.Error = &junitProblem{message, result.Explain()}
	} else if !result.Passed {
		element.Failure = &junitProblem{"the rows are not as expected", result.Explain()}
	}
	return element
}

func countsOf(results []TestResult) junitCounts {
	counts, total := junitCounts{Tests: len(results)}, time.Duration(0)
	for _, result := range results {
		total += result.Duration
		if result.Error != "" {
			counts.Errors++
		} else if !result.Passed {
			counts.Failures++
		}
	}
	counts.Time = seconds(total)
	return counts
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
