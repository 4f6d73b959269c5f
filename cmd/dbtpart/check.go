package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/check"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "Find the mistakes that make partitioned models wrong or costly",
		Description: `It needs no warehouse, and exits with 1 when there is a finding.
To silence a rule for a model, add to its config: meta={'dbtpart': {'ignore': ['RULE']}}

Examples:

   dbtpart check
   dbtpart check --parse --output github`,
		Flags:  projectFlags(parseFlag(), outputFlag("text", "github", "json")),
		Action: runCheck,
	}
}

func runCheck(ctx context.Context, c *cli.Command) error {
	review, err := beginReview(c)
	if err != nil {
		return err
	}
	project, err := review.open(ctx)
	if err != nil {
		return err
	}
	printHints(c, project)
	report, err := check.Run(project)
	if err != nil {
		return err
	}
	switch out := c.Writer; c.String("output") {
	case "json":
		err = printJSON(out, report)
	case "github":
		_, err = io.WriteString(out, report.Annotations(os.Getenv("GITHUB_WORKSPACE")))
	default:
		_, err = io.WriteString(out, report.Text())
	}
	if err != nil || len(report.Findings) == 0 {
		return err
	}
	return exit{code: exitFailed}
}

func parseFlag() cli.Flag {
	return &cli.BoolFlag{Name: "parse", HideDefault: true, Usage: "first run dbt parse, if the manifest is stale or missing"}
}

// review opens the project of diff or check. These run from hooks at the
// root of a repository, so they also look for it in the folders below.
type review struct {
	*cli.Command
	options project.Options
	span    partition.Range
	dir     string
}

func beginReview(c *cli.Command) (*review, error) {
	span, err := readRange(c)
	if err != nil {
		return nil, err
	}
	unparsed, err := manifest.OpenUnparsed(manifest.Options{
		ProjectDir: c.String("project-dir"), ProfilesDir: c.String("profiles-dir"), Profile: c.String("profile"),
		Target: c.String("target"), TargetPath: c.String("target-path"), Manifest: c.String("manifest"), Vars: c.String("vars"),
	}, adapter.Spec)
	if err != nil {
		return nil, err
	}
	options := project.Options{Options: unparsed.Options, Select: c.StringSlice("select"), Exclude: c.StringSlice("exclude"), Now: span.Now}
	return &review{c, options, span, unparsed.Dir}, nil
}

func (r *review) open(ctx context.Context) (*project.Project, error) {
	if !r.Bool("parse") {
		return project.Open(r.options)
	}
	return project.OpenFresh(r.options, func(project *manifest.Project, output *manifest.Output, command rewrite.Command) error {
		fmt.Fprintln(r.ErrWriter, "Running "+command.Scrubbed().String())
		name := project.Adapter
		if output != nil {
			name = output.Adapter()
		}
		dbt := dbtcli.Dbt{Project: project, Output: output, Connector: adapter.For(name).Connector}
		return dbt.Run(ctx, command, project.TargetDir)
	})
}

// path takes a relative name from the project's folder, as dbt does, unless it is to be found here.
func (r *review) path(name, holding string) string {
	if _, err := os.Stat(filepath.Join(name, holding)); err == nil || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(cmp.Or(r.dir, "."), name)
}
