package main

import (
	"bytes"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/dbtpart/dbtpart/internal/calendar"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/run"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "Show which partitions are done, empty, open, failed, missing or stale",
		Description: `It reads the ledger and, where that is silent, the tables. It writes nothing to the warehouse.

Examples:

   dbtpart status
   dbtpart status -s fct_impressions --start 2022-12-01 --output json
   dbtpart status --html status.html`,
		Flags: rangeFlags(outputFlag("text", "json"), viaFlag(),
			&cli.StringFlag{Name: "html", Usage: "write a heat map to `FILE`, as one page that needs nothing else"}),
		Action: status,
	}
}

func status(c *cli.Context) error {
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	models, err := run.Status(c.Context, project, run.Options{Range: span, Via: c.String("via"), Report: newReporter(c).event},
		c.IsSet("html") || c.String("output") == "json")
	switch file := c.String("html"); {
	case err != nil:
		return err
	case file != "":
		var page bytes.Buffer
		if err = calendar.WriteHTML(&page, project.ProjectName, span.Now, models); err == nil {
			err = os.WriteFile(file, page.Bytes(), 0o666)
		}
		if err == nil {
			fmt.Fprintf(c.App.Writer, "Wrote %s to %s\n", count(len(models), "model"), file)
		}
		return err
	case c.String("output") == "json":
		return printJSON(c.App.Writer, models)
	case len(models) == 0:
		fmt.Fprintln(c.App.ErrWriter, noModels)
		return nil
	}
	paint := painterFor(c.App.Writer)
	return calendar.WriteText(c.App.Writer, models, func(state ledger.State, text string) string { return paint(stateColours[state], text) })
}
