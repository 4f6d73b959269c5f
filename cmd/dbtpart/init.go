package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/manifest"
)

const scopedFlow = `   dbtpart compile
   dbt run
   DBTPART_SCOPES="$(dbtpart scopes)" dbt test`

func initCommand() *cli.Command {
	return &cli.Command{
		Name:        "init",
		Usage:       "Add the macro that lets dbt test read only the rows that a run wrote",
		Description: "It writes macros/dbtpart.sql, and never overwrites a file. After that:\n\n" + scopedFlow,
		Flags:       projectFlags(),
		Action:      installMacro,
	}
}

func installMacro(_ context.Context, c *cli.Command) error {
	done, err := project.Init(manifest.Options{ProjectDir: c.String("project-dir"), TargetPath: c.String("target-path"), Manifest: c.String("manifest"), Vars: c.String("vars")})
	if err != nil {
		return err
	}
	if done.Existed {
		_, err = fmt.Fprintf(c.Writer, "%s already holds the macro\n", done.Path)
		return err
	}
	if done.Unhooked {
		fmt.Fprintf(c.Writer, "The project has its own get_test_sql. Start it with {%% set main_sql = %s(main_sql) %%}\n", scope.MacroName)
	}
	_, err = fmt.Fprintf(c.Writer, "Wrote %s. Run `dbt parse` once, and from then on:\n\n%s\n", done.Path, scopedFlow)
	return err
}

func scopesCommand() *cli.Command {
	// Just under what the system allows in one environment variable.
	maxBytes := 130_000
	if runtime.GOOS == "windows" {
		maxBytes = 32_000
	}
	return &cli.Command{
		Name:  "scopes",
		Usage: "Print the value of " + scope.Variable + ", with which dbt tests the rows that it wrote since the last compile",
		Description: `Call it just before dbt test or dbt build:

   DBTPART_SCOPES="$(dbtpart scopes)" dbt test             bash, zsh, fish
   $env:DBTPART_SCOPES = dbtpart scopes; dbt test          PowerShell`,
		Flags:  projectFlags(&cli.IntFlag{Name: "max-bytes", Value: maxBytes, Usage: "print at most `N` bytes; models that do not fit are tested whole"}),
		Action: printScopes,
	}
}

func printScopes(_ context.Context, c *cli.Command) error {
	const least = 200
	if c.Int("max-bytes") < least {
		return fmt.Errorf("--max-bytes %d leaves no room for a scope; give at least %d", c.Int("max-bytes"), least)
	}
	project, _, err := openProject(c)
	if err != nil {
		return err
	}
	scopes, err := output.OfferScopes(project, time.Now(), c.Int("max-bytes"))
	if err != nil {
		return err
	}
	for _, note := range scopes.Whole {
		fmt.Fprintln(c.ErrWriter, "dbtpart: "+note)
	}
	if scopes.LeftOff > 0 {
		fmt.Fprintf(c.ErrWriter, "dbtpart: %d bytes leave no room for %s, whose tests run as written; test fewer at a time with --select\n",
			c.Int("max-bytes"), count(scopes.LeftOff, "model"))
	}
	_, err = fmt.Fprintln(c.Writer, scopes.Value)
	return err
}
