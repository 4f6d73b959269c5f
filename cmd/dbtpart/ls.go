package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name:    "ls",
		Aliases: []string{"list"},
		Usage:   "List the partitioned models, with the route that each one's SQL takes",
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
		rows = names
	}
	return errors.Join(problems, printTable(c.App.Writer, rows))
}

const noModels = "No model is partitioned. One is when it is a microbatch, reads var('target_partition'), or has meta.dbtpart."
