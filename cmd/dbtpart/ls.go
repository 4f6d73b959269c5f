package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/manifest"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name:    "ls",
		Aliases: []string{"list"},
		Usage:   "List the partitioned models, with the route that each one's SQL takes, the scope of its tests and its watched inputs",
		Description: `Where other incremental models read vars such as start_date, it proposes the meta.dbtpart that takes them in.

Examples:

   dbtpart ls
   dbtpart ls -s tag:hourly --output json`,
		Flags:  partitionFlags(outputFlag("text", "name", "json")),
		Action: list,
	}
}

func list(_ context.Context, c *cli.Command) error {
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	if c.String("output") == "text" {
		defer printProposal(c.ErrWriter, project.Detector.Propose(project.Selection))
	}
	models, problems := output.List(project, span)
	if len(models) == 0 && problems != nil {
		return problems
	}
	if c.String("output") == "json" {
		return errors.Join(problems, printJSON(c.Writer, models))
	}
	if len(models) == 0 {
		fmt.Fprintln(c.ErrWriter, noModels)
		return nil
	}
	rows := [][]string{{"MODEL", "KIND", "GRAIN", "COLUMN", "ROUTE"}}
	var names [][]string
	for _, model := range models {
		rows = append(rows, []string{model.Name, model.Kind, cmp.Or(string(model.Grain), "-"), cmp.Or(model.Column, "-"), routeText(model)})
		names = append(names, []string{model.Name})
	}
	if c.String("output") == "name" {
		return errors.Join(problems, printTable(c.Writer, names))
	}
	return errors.Join(problems, printTable(c.Writer, rows), printTests(c.Writer, models), printInputs(c.Writer, models))
}

// someLabels names the first few models, and counts the rest.
func someLabels(models []*manifest.Node) string {
	const mostNames = 3
	var names []string
	for _, model := range models[:min(len(models), mostNames)] {
		names = append(names, model.Label)
	}
	if others := len(models) - mostNames; others > 0 {
		names[mostNames-1] += fmt.Sprintf(" and %d more", others)
	}
	return strings.Join(names, ", ")
}

func printProposal(out io.Writer, proposal *manifest.Proposal) {
	if proposal == nil {
		return
	}
	fmt.Fprintf(out, `
What looks like a partition is read by %s: %s.
To have dbtpart take them, paste this under "models:" in dbt_project.yml, and run dbt parse:

%s
It is a guess: match it to what your scheduler passes. {end} is the next partition's start, and {last} this one's last instant.
`, count(len(proposal.Models), "incremental model"), someLabels(proposal.Models), proposal.YAML())
}

func printTests(out io.Writer, models []output.Description) error {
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

const noModels = "No model is partitioned. One is when it is a microbatch, reads var('target_partition'), or has meta.dbtpart, which `dbtpart ls` can propose."
