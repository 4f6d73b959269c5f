package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/mattn/go-runewidth"
	"github.com/urfave/cli/v2"

	"github.com/dbtpart/dbtpart/render/compiler"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name:    "ls",
		Aliases: []string{"list"},
		Usage:   "List the partitioned models, with the route that each one's SQL takes and the scope of its tests",
		Description: `Examples:

   dbtpart ls
   dbtpart ls -s tag:hourly --output json`,
		Flags:  partitionFlags(outputFlag("text", "name", "json")),
		Action: list,
	}
}

func list(c *cli.Context) error {
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	models, problems := project.List(span)
	if len(models) == 0 && problems != nil {
		return problems
	}
	if c.String("output") == "json" {
		return errors.Join(problems, printJSON(c.App.Writer, models))
	}
	if len(models) == 0 {
		fmt.Fprintln(c.App.ErrWriter, noModels)
		return nil
	}
	rows := [][]string{{"MODEL", "KIND", "GRAIN", "COLUMN", "ROUTE"}}
	var names [][]string
	for _, model := range models {
		rows = append(rows, []string{model.Name, model.Kind, cmp.Or(string(model.Grain), "-"), cmp.Or(model.Column, "-"), routeText(model)})
		names = append(names, []string{model.Name})
	}
	if c.String("output") == "name" {
		return errors.Join(problems, printTable(c.App.Writer, names))
	}
	return errors.Join(problems, printTable(c.App.Writer, rows), printTests(c.App.Writer, models))
}

func printTests(out io.Writer, models []compiler.Description) error {
	const longestName = 60 // dbt spells out a test's arguments in its name
	rows := [][]string{nil, {"TEST", "SCOPE", "WHY"}}
	for _, model := range models {
		for _, test := range model.Tests {
			rows = append(rows, []string{runewidth.Truncate(test.Name, longestName, "..."), test.Scope, test.Why})
		}
	}
	if len(rows) == 2 {
		return nil
	}
	return printTable(out, rows)
}

const noModels = "No model is partitioned. One is when it is a microbatch, reads var('target_partition'), or has meta.dbtpart."
