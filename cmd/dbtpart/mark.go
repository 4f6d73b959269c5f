package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/run"
)

func markCommand() *cli.Command {
	return &cli.Command{
		Name:  "mark",
		Usage: "Accept a range of partitions as it stands, or mark it to be rebuilt",
		Description: `It writes only to the ledger. An accepted partition is no longer missing, failed, stale or changed.

Examples:

   dbtpart mark -s fct_impressions --start 2022-01-01 --end 2022-12-01
   dbtpart mark -s fct_impressions --partition 2022-12-16T10 --rebuild`,
		Flags: rangeFlags(viaFlag(),
			toggle("rebuild", "have the next scheduled run, or retry, build the range again"),
			toggle("dry-run", "print what would be marked, and write nothing")),
		Action: mark,
	}
}

func mark(ctx context.Context, c *cli.Command) error {
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	options := run.Options{Range: span, Via: c.String("via"), DryRun: c.Bool("dry-run"), Report: newReporter(c).event}
	marked, err := run.Mark(ctx, project, options, c.Bool("rebuild"))
	if err != nil {
		return err
	}
	verb, outcome := "marked", "as accepted"
	if options.DryRun {
		verb = "would mark"
	}
	if c.Bool("rebuild") {
		outcome = "to be rebuilt"
	}
	for _, model := range marked {
		fmt.Fprintf(c.Root().Writer, "%s: %s %s %s, %s\n", model.Model, verb, count(model.Partitions, "partition"), outcome, model.Calendar.NameSpan(model.Span))
	}
	if len(marked) == 0 {
		fmt.Fprintln(c.Root().Writer, "Nothing to mark.")
	}
	return nil
}
