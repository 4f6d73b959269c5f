package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/urfave/cli/v2"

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
		Flags: rangeFlags(
			&cli.StringFlag{Name: "out", Usage: "write to `DIR`", DefaultText: "target/dbtpart"},
			&cli.BoolFlag{Name: "first-run", Category: timeCategory, DisableDefaultText: true, Usage: "with no --start, start at each model's begin"},
		),
		Action: compile,
	}
}

func compile(c *cli.Context) (err error) {
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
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
	return printCompiled(c, plan, report, out)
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
			const layout = "2006-01-02T15:04Z07:00"
			row[1], row[2] = plan.Spans[i].Start.Format(layout), plan.Spans[i].End.Format(layout)
		}
		rows = append(rows, row)
	}
	if err := printTable(c.App.Writer, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.App.Writer, "\nWrote %s of %s to %s\n", count(len(plan.Steps), "partition"), count(len(plan.Models), "model"), out)
	return err
}
