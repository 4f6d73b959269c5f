package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/tree"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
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
			&cli.BoolFlag{Name: "first-run", Category: timeCategory, HideDefault: true, Usage: "with no --start, start at each model's begin"},
		)...),
		Action: compile,
	}
}

func compile(ctx context.Context, c *cli.Command) (err error) {
	start, err := readRunStart(c)
	if err != nil {
		return err
	}
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	if out := c.String("out"); out != "" && project.Settings.Parses(out) {
		return fmt.Errorf("--out %s is inside or above a folder that dbt parses; name a folder of its own, such as target/dbtpart", out)
	}
	// From here on, nearly all that is allocated is garbage at once. A large project is collected
	// sooner, to bound its memory; a small one would then be collected after every few files.
	const manyNodes = 1000
	if len(project.Nodes) > manyNodes {
		debug.SetGCPercent(100)
	}
	planned, err := plan.New(project, span)
	if err != nil {
		return err
	}
	out := cmp.Or(c.String("out"), filepath.Join(project.TargetDir, "dbtpart"))
	writer, err := tree.Begin(out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	report, err := output.Write(ctx, planned, writer)
	if err != nil {
		return err
	}
	if err := writer.Commit(); err != nil {
		return err
	}
	if err := printCompiled(c, planned, report, out); err != nil {
		return err
	}
	noteTarget(c.ErrWriter, project)
	noteVars(c.ErrWriter, planned, report)
	since, err := output.ExpectRun(planned, report, start)
	if err == nil && !since.IsZero() {
		note := ""
		if since.Before(start.Since) {
			note = ", as no dbt test is known to have passed on them"
		}
		fmt.Fprintf(c.ErrWriter, "`dbtpart scopes` takes the rows written since %s%s\n", since.Format(time.RFC3339), note)
	}
	return err
}

func sinceFlags() []cli.Flag {
	const category = "Tests:"
	return []cli.Flag{
		&cli.StringFlag{Name: "since", Category: category, Usage: "scope tests to the rows stamped since `TIME`", DefaultText: "the start of the run"},
		&cli.GenericFlag{Name: "test-window", Category: category, Value: &duration{}, Usage: "the same, since `DURATION` before this call, such as 1h or 2d", DefaultText: "0s"},
	}
}

const boundLayout = "2006-01-02T15:04Z07:00"

// readRunStart reads the real clock: --as-of moves the partitions, and not the time at which rows are stamped.
func readRunStart(c *cli.Command) (output.RunStart, error) {
	now := time.Now()
	start := output.RunStart{Now: now, Since: now, Given: c.IsSet("since") || c.IsSet("test-window")}
	if window, ok := c.Generic("test-window").(*duration); ok {
		start.Since = now.Add(-window.Duration)
	}
	if c.IsSet("since") {
		if c.IsSet("test-window") {
			return start, errors.New("--since and --test-window both say when the run began; give one")
		}
		moment, err := partition.ParseMoment(c.String("since"))
		if err != nil {
			return start, fmt.Errorf("--since: %w", err)
		}
		// Without an offset it may mean UTC or this machine's time. The earlier misses no row.
		start.Since = moment.In(time.UTC)
		if moment.In(time.Local).Before(start.Since) {
			start.Since = moment.In(time.Local)
		}
	}
	if start.Since.After(now) {
		return start, fmt.Errorf("the run would begin at %s, which is in the future, and tests would miss rows; give an earlier --since, or a --test-window such as 1h",
			start.Since.Format(time.RFC3339))
	}
	return start, nil
}

func printCompiled(c *cli.Command, planned *plan.Plan, report *output.Report, out string) error {
	if len(planned.Models) == 0 {
		fmt.Fprintln(c.ErrWriter, noModels)
		return nil
	}
	rows := [][]string{{"MODEL", "START", "END", "PARTITIONS", "ROUTE"}}
	for i, model := range planned.Models {
		row := []string{model.Label, "-", "-", strconv.Itoa(report.Counts[i]), routeText(output.Describe(planned.Project, model, report.Models[i]))}
		if report.Counts[i] == 0 {
			row[4] = "no partition of it has ended in this range"
		} else {
			row[1], row[2] = planned.Spans[i].Start.Format(boundLayout), planned.Spans[i].End.Format(boundLayout)
		}
		rows = append(rows, row)
	}
	if err := printTable(c.Writer, rows); err != nil {
		return err
	}
	if target := planned.Project.Rewriter.Target.Name; target != "" {
		out += ", for the target " + target
	}
	_, err := fmt.Fprintf(c.Writer, "\nWrote %s of %s to %s\n", count(len(planned.Steps), "partition"), count(len(planned.Models), "model"), out)
	return err
}

// noteTarget speaks up when the target is neither the one that was asked for nor the usual one.
func noteTarget(out io.Writer, project *project.Project) {
	target, profile := project.Rewriter.Target.Name, project.Profile
	if project.Options.Target == "" && target != "" && profile != nil && profile.Default != "" && target != profile.Default {
		fmt.Fprintf(out, "The target is %s, as in dbt's last call. For the profile's default, %s, run `%s` first\n",
			target, profile.Default, project.Rewriter.ParseCommand(profile.Default).Scrubbed())
	}
}

// noteVars shows how to call dbt for the var-driven models that were compiled for one partition.
func noteVars(out io.Writer, planned *plan.Plan, report *output.Report) {
	var commands []rewrite.Command
	takers := map[string][]*manifest.Node{}
	for i, model := range planned.Models {
		if model.Partitioned == nil || model.Partitioned.Microbatch || report.Counts[i] == 0 {
			continue
		} else if report.Counts[i] > 1 {
			return // one call of dbt cannot run a backfill
		}
		command := planned.Project.Rewriter.Command([]string{"run"}, model.Partitioned, planned.Spans[i]).Scrubbed()
		key := command.String()
		if takers[key] == nil {
			commands = append(commands, command)
		}
		takers[key] = append(takers[key], model.Node)
	}
	for _, command := range commands {
		models := takers[command.String()]
		if len(commands) > 1 { // these vars would give the other models another partition
			command.Args = append(command.Args, "--select")
			for _, model := range models {
				command.Args = append(command.Args, model.Label)
			}
		}
		fmt.Fprintf(out, "For %s, give dbt test the same vars as dbt run, or tests stay whole:\n  %s\n", someLabels(models), command)
	}
}
