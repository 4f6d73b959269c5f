package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/dbtpart/dbtpart/partition"
	"github.com/dbtpart/dbtpart/render/compiler"
	"github.com/dbtpart/dbtpart/render/tree"
)

func compileCommand() *cli.Command {
	return &cli.Command{
		Name:  "compile",
		Usage: "Write each partition's SELECT and statements, and the plan that orders them",
		Description: `With no range, it takes what a scheduled run would: the latest partition and its lookback.

Examples:

   dbtpart compile
   dbtpart compile --start 2022-12-16 --end 2022-12-17
   dbtpart compile -s fct_impressions+ --partition 2022-12-16T10
   dbtpart compile --vars '{target_partition: "2022-12-16T10:00"}'`,
		Flags: rangeFlags(append(sinceFlags(),
			&cli.StringFlag{Name: "out", Usage: "write to `DIR`", DefaultText: "target/dbtpart"},
			&cli.BoolFlag{Name: "first-run", Category: timeCategory, DisableDefaultText: true, Usage: "with no --start, start at each model's begin"},
		)...),
		Action: compile,
	}
}

func compile(c *cli.Context) (err error) {
	start, err := readRunStart(c)
	if err != nil {
		return err
	}
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	// From here on, nearly all that is allocated is garbage at once. The ballast is never
	// touched, so it takes no memory; it keeps a small heap from being collected after every few files.
	debug.SetGCPercent(50)
	defer runtime.KeepAlive(make([]byte, 32<<20))
	plan, err := project.Plan(span)
	if err != nil {
		return err
	}
	out := cmp.Or(c.String("out"), filepath.Join(project.TargetDir, "dbtpart"))
	writer, err := tree.Begin(out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	report, err := plan.Write(c.Context, writer)
	if err != nil {
		return err
	}
	if err := writer.Commit(); err != nil {
		return err
	}
	if err := printCompiled(c, plan, report, out); err != nil {
		return err
	}
	since, err := plan.ExpectRun(report, start)
	if err == nil && !since.IsZero() {
		note := ""
		if since.Before(start.Since) {
			note = ", as no dbt test is known to have passed on them"
		}
		fmt.Fprintf(c.App.ErrWriter, "`dbtpart scopes` takes the rows written since %s%s\n", since.Format(time.RFC3339), note)
	}
	return err
}

func sinceFlags() []cli.Flag {
	const category = "Tests:"
	return []cli.Flag{
		&cli.StringFlag{Name: "since", Category: category, Usage: "scope tests to the rows stamped since `TIME`", DefaultText: "the start of the run"},
		&cli.DurationFlag{Name: "test-window", Category: category, Usage: "the same, since `DURATION` before this call, such as 1h", DefaultText: "0s"},
	}
}

const boundLayout = "2006-01-02T15:04Z07:00"

// readRunStart reads the real clock: --as-of moves the partitions, and not the time at which rows are stamped.
func readRunStart(c *cli.Context) (compiler.RunStart, error) {
	now := time.Now()
	start := compiler.RunStart{Now: now, Since: now.Add(-c.Duration("test-window")), Given: c.IsSet("since") || c.IsSet("test-window")}
	if c.IsSet("since") {
		if c.IsSet("test-window") {
			return start, errors.New("--since and --test-window both say when the run began; give one")
		}
		moment, err := partition.ParseMoment(c.String("since"))
		if err != nil {
			return start, fmt.Errorf("--since: %w", err)
		}
		// Without an offset it may mean UTC or this machine's time. The earlier misses no row.
		if start.Since = moment.In(time.UTC); moment.In(time.Local).Before(start.Since) {
			start.Since = moment.In(time.Local)
		}
	}
	if start.Since.After(now) {
		return start, fmt.Errorf("the run would begin at %s, which is in the future, and tests would miss rows; give an earlier --since, or a --test-window such as 1h",
			start.Since.Format(time.RFC3339))
	}
	return start, nil
}

func printCompiled(c *cli.Context, plan *compiler.Plan, report *compiler.Report, out string) error {
	if len(plan.Models) == 0 {
		fmt.Fprintln(c.App.ErrWriter, noModels)
		return nil
	}
	rows := [][]string{{"MODEL", "START", "END", "PARTITIONS", "ROUTE"}}
	for i, model := range plan.Models {
		row := []string{model.Label, "-", "-", strconv.Itoa(report.Counts[i]), routeText(model.Describe(report.Models[i]))}
		if report.Counts[i] == 0 {
			row[4] = "no partition of it has ended in this range"
		} else {
			row[1], row[2] = plan.Spans[i].Start.Format(boundLayout), plan.Spans[i].End.Format(boundLayout)
		}
		rows = append(rows, row)
	}
	if err := printTable(c.App.Writer, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.App.Writer, "\nWrote %s of %s to %s\n", count(len(plan.Steps), "partition"), count(len(plan.Models), "model"), out)
	return err
}
