package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/run"
)

const executionCategory = "Execution:"

func toggle(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Category: executionCategory, HideDefault: true, Usage: usage}
}

func choice(name, usage string, choices ...string) *cli.StringFlag {
	return &cli.StringFlag{Name: name, Category: executionCategory, Usage: usage, Action: func(_ context.Context, _ *cli.Command, value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("--%s takes %s, not %q", name, strings.Join(choices, " or "), value)
		}
		return nil
	}}
}

func atLeastOne(name string, limit int) func(context.Context, *cli.Command, int) error {
	return func(_ context.Context, _ *cli.Command, value int) error {
		if value < 1 || value > limit {
			return fmt.Errorf("--%s takes a number from 1 to %d, not %d", name, limit, value)
		}
		return nil
	}
}

func viaFlag() cli.Flag {
	var direct []string
	for _, known := range adapter.All() {
		if known.Connector.Direct != nil {
			direct = append(direct, known.Spec.Title)
		}
	}
	return choice("via", "connect `HOW`: direct ("+strings.Join(direct, ", ")+") or dbt", run.Direct, run.ViaDbt)
}

func executionFlags(own ...cli.Flag) []cli.Flag {
	return append(own, viaFlag(),
		&cli.IntFlag{Name: "threads", Category: executionCategory, Usage: "run `N` steps at once", DefaultText: "the profile's",
			Action: atLeastOne("threads", run.MaxThreads)},
		&cli.BoolFlag{Name: "fail-fast", Aliases: []string{"x"}, Category: executionCategory, HideDefault: true,
			Sources: dbtVariables("FAIL_FAST"), Usage: "stop at the first failure"},
		toggle("skip-project-hooks", "leave out on-run-start and on-run-end"),
		&cli.BoolFlag{Name: "warn-error", Category: executionCategory, HideDefault: true,
			Sources: dbtVariables("WARN_ERROR"), Usage: "fail a test that warns"},
		choice("log-format", "report as `FORMAT`: text, or json for one object a line", "text", "json"),
	)
}

func writeFlags(own ...cli.Flag) []cli.Flag {
	return executionFlags(append(own,
		toggle("dry-run", "print what would run, and write nothing"),
		choice("on-empty", "when a partition that has rows comes out empty, or its input was trimmed, `DO` clear or keep; by default it fails", string(guard.ClearWhenEmpty), string(guard.KeepWhenEmpty)),
		&cli.IntFlag{Name: "batch", Category: executionCategory, Usage: "cover `N` partitions in one query, for models that are batchable",
			Value: 1, Action: atLeastOne("batch", 100_000)},
	)...)
}

func runFlags() []cli.Flag {
	return rangeFlags(writeFlags(
		&cli.BoolFlag{Name: "full-refresh", Aliases: []string{"f"}, Category: executionCategory, HideDefault: true, Usage: "rebuild each table from its begin, beside the old one"},
		&cli.BoolFlag{Name: "missing", Category: timeCategory, HideDefault: true, Usage: "take the partitions that are missing, failed or left open"},
		&cli.BoolFlag{Name: "stale", Category: timeCategory, HideDefault: true, Usage: "take those whose inputs have changed since they were built"},
		&cli.BoolFlag{Name: "changed", Category: timeCategory, HideDefault: true, Usage: "take those that earlier logic built"},
	)...)
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name:  "run",
		Usage: "Build partitions in the warehouse",
		Description: `With no range, it takes the latest partitions, what earlier runs missed or left open,
and recent partitions whose inputs have gained or lost rows.

Examples:

   dbtpart run
   dbtpart run --start 2022-12-01 --end 2023-01-01 --threads 8
   dbtpart run -s fct_impressions+ --partition 2022-12-16T10
   dbtpart run --missing --dry-run`,
		Flags:  runFlags(),
		Action: executing(run.Run),
	}
}

func buildCommand() *cli.Command {
	return &cli.Command{
		Name:  "build",
		Usage: "Build partitions, and test each before it is committed",
		Description: `It takes the flags of run.

Examples:

   dbtpart build
   dbtpart build --start 2022-12-16 --end 2022-12-17`,
		Flags:  runFlags(),
		Action: executing(run.Run),
	}
}

func testCommand() *cli.Command {
	return &cli.Command{
		Name:  "test",
		Usage: "Run the partitioned models' tests on the rows that were written",
		Description: `With no range, it takes what dbtpart wrote and has not passed yet, and the last run's partitions.

Examples:

   dbtpart test
   dbtpart test -s fct_impressions --partition 2022-12-16T10
   dbtpart test --test-window 1h`,
		Flags:  rangeFlags(executionFlags(sinceFlags()...)...),
		Action: executing(run.Test),
	}
}

func retryCommand() *cli.Command {
	return &cli.Command{
		Name:  "retry",
		Usage: "Run the partitions that failed or never ran, however long ago",
		Description: `It repeats the vars of the call that planned them, and its tests if that was a build.

Examples:

   dbtpart retry
   dbtpart retry -s enriched_sale --on-empty clear`,
		Flags:  projectFlags(writeFlags(asOfFlag())...),
		Action: executing(run.Retry),
	}
}

func executing(work func(context.Context, *project.Project, run.Options) (*run.Summary, error)) cli.ActionFunc {
	return func(ctx context.Context, c *cli.Command) error {
		began := time.Now()
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe must not stop a backfill half way
		project, span, err := openProject(c)
		if err != nil {
			return err
		}
		report := newReporter(c)
		options := run.Options{
			Range: span, Missing: c.Bool("missing"), Stale: c.Bool("stale"), Changed: c.Bool("changed"), Batch: c.Int("batch"),
			Via: c.String("via"), Threads: c.Int("threads"), Tests: c.Name == "build", WarnError: c.Bool("warn-error"),
			FullRefresh: c.Bool("full-refresh"), FailFast: c.Bool("fail-fast"), OnEmpty: guard.OnEmpty(c.String("on-empty")), DryRun: c.Bool("dry-run"),
			SkipProjectHooks: c.Bool("skip-project-hooks"), Report: report.event,
		}
		if start, err := readRunStart(c); err != nil {
			return err
		} else if start.Given {
			options.Since = start.Since
		}
		stopDrawing := report.keepDrawing()
		summary, err := work(ctx, project, options)
		stopDrawing()
		if summary == nil || (err != nil && summary.Total() == 0) {
			return err
		}
		report.summary(summary, time.Since(began))
		if err == nil && (summary.Error > 0 || summary.Stopped != "") {
			return exit{code: exitFailed}
		}
		return err
	}
}
