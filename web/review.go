package web

import (
	"strings"

	"github.com/quern-dev/quern/runner/review"
)

// DatasetChoice chooses datasets as the command line does.
type DatasetChoice struct {
	Select  []string `query:"select" doc:"Spaces, datasets and tag:NAME, with commas between them. The default is all."`
	Exclude []string `query:"exclude" doc:"Those to leave out."`
}

type diffInput struct {
	DatasetChoice
	Against string `query:"against" doc:"The other environment. The default is the one that the server's defers to."`
	Samples int64  `query:"samples" minimum:"0" maximum:"1000" default:"5" doc:"The most rows of each kind of difference."`
}

func getDiff(c *call, in *diffInput) (diff *review.Diff, err error) {
	defer c.refresh()()
	err = c.inWarehouse(func() (err error) {
		diff, err = c.version.Diff(c.ctx, review.DiffRequest{Names: in.Select, Exclude: in.Exclude, Against: in.Against, Samples: in.Samples})
		return err
	})
	return diff, err
}

func getDiffMarkdown(c *call, in *diffInput) (plainText, error) {
	diff, err := getDiff(c, in)
	if err != nil {
		return "", err
	}
	return plainText(diff.Markdown()), nil
}

func runTests(c *call, in *DatasetChoice) (report *review.TestReport, err error) {
	defer c.refresh()()
	err = c.inWarehouse(func() (err error) {
		report, err = c.version.Test(c.ctx, in.Select, in.Exclude)
		return err
	})
	return report, err
}

func runTestsAsJUnit(c *call, in *DatasetChoice) (plainText, error) {
	report, err := runTests(c, in)
	if err != nil {
		return "", err
	}
	var document strings.Builder
	err = report.WriteJUnit(&document)
	return plainText(document.String()), err
}
