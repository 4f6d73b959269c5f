package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/run"
)

func pruneCommand() *cli.Command {
	return &cli.Command{
		Name:  "prune",
		Usage: "Delete the partitions that are older than a model's meta.dbtpart.keep",
		Description: `It leaves alone the models that declare no keep.

Examples:

   dbtpart prune --dry-run
   dbtpart prune -s fct_impressions`,
		Flags:  projectFlags(asOfFlag(), viaFlag(), toggle("dry-run", "print what would be deleted, and write nothing")),
		Action: prune,
	}
}

func prune(ctx context.Context, c *cli.Command) error {
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	options := run.Options{Range: span, Via: c.String("via"), DryRun: c.Bool("dry-run"), Report: newReporter(c).event}
	pruned, err := run.Prune(ctx, project, options)
	verb := "deleted"
	if options.DryRun {
		verb = "would delete"
	}
	for _, model := range pruned {
		if model.Rows == 0 {
			fmt.Fprintf(c.Root().Writer, "%s: no rows before %s\n", model.Model, model.Calendar.Name(model.Span.End))
			continue
		}
		fmt.Fprintf(c.Root().Writer, "%s: %s %s in %s, %s\n",
			model.Model, verb, count(int(model.Rows), "row"), count(model.Partitions, "partition"), model.Calendar.NameSpan(model.Span))
	}
	return err
}
