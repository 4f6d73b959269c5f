package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/rewrite"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name:  "show",
		Usage: "Print one partition's SELECT, and nothing else",
		Description: `It exits with 3 when only dbt can make the SQL.

Examples:

   dbtpart show -s fct_impressions --partition 2022-12-16T10
   dbtpart show -s fct_impressions --partition 2022-12-16T10 --statements | psql
   dbtpart show -s enriched_sale --first-run`,
		Flags: partitionFlags(
			&cli.BoolFlag{Name: "statements", HideDefault: true, Usage: "print the statements that write the partition"},
			&cli.BoolFlag{Name: "first-run", HideDefault: true, Usage: "as if the model's table were missing"},
		),
		Action: show,
	}
}

func show(_ context.Context, c *cli.Command) error {
	opened, span, err := openProject(c)
	if err != nil {
		return err
	}
	models, err := opened.Selected()
	switch {
	case len(models) > 1:
		return fmt.Errorf("show takes one model, and %d are selected; name one with --select, such as %s", len(models), models[0].Label)
	case err != nil:
		return err
	case len(models) == 0:
		return exit{exitBadInput, noModels}
	}
	model := models[0]
	window, err := plan.LastWindow(opened, model, span)
	if err != nil {
		return err
	}
	sql, err := model.Compile(project.Request{Window: window, FirstRun: span.FirstRun})
	text := sql.Select
	if c.Bool("statements") {
		text = ""
		if err == nil && sql.Route != rewrite.Dbt {
			text = sql.Script.Text()
		}
	}
	switch {
	case text == "" && err != nil:
		return err
	case text == "":
		return exit{exitNeedsDbt, fmt.Sprintf("%s needs dbt: %s\nto build this partition: %s", model.Label, sql.Reason, model.Command(window))}
	case span.At == nil:
		fmt.Fprintf(c.ErrWriter, "%s, partition %s\n", model.Label, model.Partitioned.Calendar.Name(window.Start))
	}
	_, err = io.WriteString(c.Writer, strings.TrimSuffix(text, "\n")+"\n")
	return err
}
