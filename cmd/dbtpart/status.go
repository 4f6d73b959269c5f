package main

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/calendar"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/run"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "Show which partitions are done, empty, open, failed, missing or stale",
		Description: `It reads the ledger, and holds it against the tables and their inputs. It writes nothing to the warehouse.

Examples:

   dbtpart status
   dbtpart status -s fct_impressions --start 2022-12-01 --output json
   dbtpart status --html status.html`,
		Flags: rangeFlags(outputFlag("text", "json"), viaFlag(),
			&cli.StringFlag{Name: "html", Usage: "write a heat map to `FILE`, as one page that needs nothing else"}),
		Action: status,
	}
}

func status(ctx context.Context, c *cli.Command) error {
	project, span, err := openProject(c)
	if err != nil {
		return err
	}
	models, err := run.Status(ctx, project, run.Options{Range: span, Via: c.String("via"), Report: newReporter(c).event},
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
			fmt.Fprintf(c.Writer, "Wrote %s to %s\n", count(len(models), "model"), file)
		}
		return err
	case c.String("output") == "json":
		return printJSON(c.Writer, models)
	case len(models) == 0:
		fmt.Fprintln(c.ErrWriter, noModels)
		return nil
	}
	paint := painterFor(c.Writer)
	return calendar.WriteText(c.Writer, models, func(state ledger.State, text string) string { return paint(stateColours[state], text) })
}
