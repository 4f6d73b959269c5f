package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/sqldiff"
	"github.com/dbtpart/dbtpart/manifest"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:  "diff",
		Usage: "Show what a change does to the SQL that will run",
		Description: `It needs no warehouse, and exits with 1 when there is a difference. With no range,
it tries fixed partitions that include midnight, month end and year end.

Examples:

   dbtpart diff --state prod-artifacts/
   dbtpart diff --state prod-artifacts/ --start 2022-12-01 --end 2022-12-31 --output markdown
   dbtpart diff --snapshot dbtpart_snapshot --update`,
		Flags: rangeFlags(
			&cli.StringFlag{Name: "state", Sources: dbtVariables("STATE"), Usage: "compare with the manifest at `PATH`, a file or its folder"},
			&cli.StringFlag{Name: "snapshot", Usage: "compare with the committed snapshot in `DIR`"},
			&cli.BoolFlag{Name: "update", HideDefault: true, Usage: "then write the snapshot anew"},
			&cli.StringFlag{Name: "as-target", Usage: "let Jinja read `NAME` as target.name, on both sides"},
			parseFlag(), outputFlag("text", "markdown", "json", "patch"),
		),
		Action: showDiff,
	}
}

func showDiff(ctx context.Context, c *cli.Command) error {
	state, snapshot, update := c.String("state"), c.String("snapshot"), c.Bool("update")
	if snapshot != "" && (state == os.Getenv("DBT_STATE") || state == os.Getenv("DBT_ENGINE_STATE")) {
		state = "" // it was set for dbt
	}
	switch {
	case (state == "") == (snapshot == ""):
		return errors.New("give either --state, with a manifest or its folder, or --snapshot, with a folder")
	case update && snapshot == "":
		return errors.New("--update writes a snapshot; name its folder with --snapshot")
	}
	review, err := beginReview(c)
	if err != nil {
		return err
	}
	openState := sync.OnceValues(func() (*manifest.Project, error) {
		return manifest.OpenState(review.path(state, ""), review.options.Options, adapter.Spec)
	})
	if state != "" {
		go openState() //nolint:errcheck // the later call has the result
	}
	if state != "" && c.Bool("parse") {
		_, _ = openState() // before dbt writes over it, should it be the project's own
	}
	project, err := review.open(ctx)
	if err != nil {
		return err
	}
	options := sqldiff.Options{Range: review.span, AsTarget: c.String("as-target"), Patch: c.String("output") == "patch"}
	var report *sqldiff.Report
	if state == "" {
		snapshot = review.path(snapshot, sqldiff.SnapshotFile)
		report, err = sqldiff.AgainstSnapshot(project, snapshot, update, options)
	} else if earlier, failure := openState(); failure != nil {
		err = failure
	} else {
		report, err = sqldiff.AgainstState(project, earlier, options)
	}
	if err != nil {
		return err
	}
	switch err := printDiff(c, report); {
	case err != nil:
		return err
	case update:
		fmt.Fprintln(c.ErrWriter, "Wrote the snapshot to "+snapshot)
	case report.Differs() && state == "":
		return exit{exitFailed, "if this is meant, repeat the command with --update, and commit " + filepath.ToSlash(snapshot)}
	case report.Differs():
		return exit{code: exitFailed}
	}
	return nil
}

func printDiff(c *cli.Command, report *sqldiff.Report) (err error) {
	switch out := c.Writer; c.String("output") {
	case "json":
		err = printJSON(out, report)
	case "markdown":
		_, err = io.WriteString(out, report.Markdown())
	case "patch":
		_, err = io.WriteString(out, report.Patch())
	default:
		_, err = io.WriteString(out, report.Text(wantsColour(out)))
	}
	return err
}
