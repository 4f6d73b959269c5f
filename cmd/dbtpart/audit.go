package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/audit"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/run"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:  "audit",
		Usage: "Recompute partitions, and compare them with the stored rows",
		Description: `With no range, it takes every partition that is built. It exits with 1 when one differs.
Without --repair it changes no table.

Examples:

   dbtpart audit --spot-check 10
   dbtpart audit -s fct_impressions --start 2022-12-16 --end 2022-12-17 --output markdown
   dbtpart audit --start 2022-12-01 --repair --dry-run`,
		Flags: rangeFlags(outputFlag("text", "json", "markdown"), viaFlag(),
			&cli.IntFlag{Name: "spot-check", Category: timeCategory, HideDefault: true, Usage: "take `N` built partitions of each model, at random",
				Action: atLeastOne("spot-check", partition.MaxPartitionsPerModel)},
			&cli.IntFlag{Name: "threads", Category: executionCategory, Usage: "run `N` queries at once", DefaultText: "the profile's",
				Action: atLeastOne("threads", run.MaxThreads)},
			toggle("repair", "rebuild the partitions that differ, and those that read them"),
			toggle("dry-run", "with --repair, print what would run, and write nothing"),
			choice("on-empty", "with --repair, when a partition that has rows comes out empty, `DO` clear or keep",
				string(guard.ClearWhenEmpty), string(guard.KeepWhenEmpty))),
		Action: runAudit,
	}
}

func runAudit(ctx context.Context, c *cli.Command) error {
	if !c.Bool("repair") && (c.IsSet("dry-run") || c.IsSet("on-empty")) {
		return errors.New("--dry-run and --on-empty go with --repair; without it, audit writes nothing")
	}
	p, span, err := openProject(c)
	if err != nil {
		return err
	}
	progress := newReporter(c)
	if c.String("output") != "text" {
		progress.results = c.ErrWriter // standard output holds the report alone
		progress.paint = painterFor(c.ErrWriter)
	}
	options := run.Options{Range: span, Via: c.String("via"), Threads: c.Int("threads"), Report: progress.event}
	report, err := audit.Run(ctx, p, audit.Options{Options: options, SpotCheck: c.Int("spot-check")})
	if err == nil {
		err = printAudit(c, report)
	}
	if err != nil {
		return err
	}
	differs := report.Count(audit.Differs) > 0
	if differs && c.Bool("repair") {
		options.DryRun = c.Bool("dry-run")
		options.OnEmpty = guard.OnEmpty(c.String("on-empty"))
		if err := repair(ctx, p, options, report, progress); err != nil {
			return err
		}
		differs = options.DryRun
	}
	switch {
	case report.ColumnsDiffer() && c.Bool("repair"):
		return exit{exitFailed, "--repair does not add or drop columns; set on_schema_change and use `dbtpart run --changed`, or use --full-refresh"}
	case differs, report.ColumnsDiffer(), report.Failed():
		return exit{code: exitFailed}
	}
	return nil
}

func printAudit(c *cli.Command, report *audit.Report) (err error) {
	switch format := c.String("output"); {
	case format == "json":
		err = printJSON(c.Writer, report)
	case format == "markdown":
		_, err = io.WriteString(c.Writer, report.Markdown())
	case len(report.Models) == 0:
		fmt.Fprintln(c.ErrWriter, noModels)
	default:
		_, err = io.WriteString(c.Writer, report.Text())
	}
	return err
}

func repair(ctx context.Context, p *project.Project, options run.Options, report *audit.Report, progress *reporter) error {
	began := time.Now()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe must not stop it half way
	// The project still holds the audit's connection, which has ended.
	p, err := p.Reopen(func(*project.Options) {})
	if err != nil {
		return err
	}
	stopDrawing := progress.keepDrawing()
	summary, err := run.Repair(ctx, p, options, report.Repairs())
	stopDrawing()
	if summary == nil || (err != nil && summary.Total() == 0) {
		return err
	}
	progress.summary(summary, time.Since(began))
	if err == nil && (summary.Error > 0 || summary.Stopped != "") {
		return exit{code: exitFailed}
	}
	return err
}
