package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/rewrite"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:  "verify",
		Usage: "Compare dbtpart's SQL with what dbt compiled",
		Description: `Run dbt compile first. It exits with 1 when any SQL differs.

Examples:

   dbtpart verify
   dbtpart verify --all`,
		Flags:  projectFlags(&cli.BoolFlag{Name: "all", HideDefault: true, Usage: "take every compiled model and test, partitioned or not"}),
		Action: verify,
	}
}

func verify(_ context.Context, c *cli.Command) error {
	project, _, err := openProject(c)
	if err != nil {
		return err
	}
	verdicts, err := project.Verify(c.Bool("all"))
	if err != nil {
		return err
	}
	counts := map[rewrite.Outcome]int{}
	var report strings.Builder
	for _, verdict := range verdicts {
		counts[verdict.Outcome]++
		if verdict.Outcome != rewrite.Equal {
			fmt.Fprintf(&report, "%-15s  %s: %s\n", strings.ReplaceAll(string(verdict.Outcome), "_", " "), verdict.Node.Label, verdict.Reason)
		}
	}
	if unchecked, unsupported := counts[rewrite.Unchecked], counts[rewrite.Unsupported]; unchecked+unsupported > 0 {
		fmt.Fprintf(&report, "\n%d unchecked, %d unsupported\n", unchecked, unsupported)
	}
	if counts[rewrite.Unchecked] == len(verdicts) {
		fmt.Fprintf(c.ErrWriter, "Nothing could be compared; first run `%s`\n", project.Rewriter.Command([]string{"compile"}, nil, project.Rewriter.ExampleWindow()).Scrubbed())
	}
	fmt.Fprintf(&report, "%d equal, %d differ, %d need the warehouse\n", counts[rewrite.Equal], counts[rewrite.Differ], counts[rewrite.NeedsWarehouse])
	if _, err := fmt.Fprint(c.Writer, report.String()); err != nil || counts[rewrite.Differ] == 0 {
		return err
	}
	return exit{code: exitFailed}
}
