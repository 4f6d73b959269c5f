// Command dbtpart writes each partition's SQL for a dbt project.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/manifest"
)

// Exit codes.
const (
	exitFailed      = 1 // a partition or test failed, or there is a difference or a finding
	exitBadInput    = 2
	exitNeedsDbt    = 3
	exitInterrupted = 130
)

// version is set by the release build.
var version string

func main() {
	// A call is short and most of what it allocates stays live, so frequent collections buy nothing.
	debug.SetGCPercent(200)
	os.Exit(execute(os.Args, os.Stdout, os.Stderr))
}

func execute(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	app := newApp()
	app.Writer, app.ErrWriter = stdout, stderr
	err := app.Run(ctx, spreadSelectors(args))
	if err == nil {
		return 0
	}
	if errors.Is(err, context.Canceled) {
		err = exit{exitInterrupted, "interrupted"}
	}
	reported := map[string]bool{}
	for line := range strings.Lines(manifest.Scrub(err.Error())) {
		line = strings.TrimSuffix(line, "\n")
		if !reported[line] {
			reported[line] = true
			fmt.Fprintln(stderr, "dbtpart: "+line)
		}
	}
	if coded, ok := errors.AsType[exit](err); ok {
		return coded.code
	}
	return exitBadInput
}

// exit is an error with its own exit code. Its message may be empty.
type exit struct {
	code    int
	message string
}

func (e exit) Error() string { return e.message }

func newApp() *cli.Command {
	app := &cli.Command{
		Name:  "dbtpart",
		Usage: "each partition's SQL for a dbt project, exactly as dbt would write it",
		Description: `Run it in a dbt project, after dbt parse or dbt compile:

   dbtpart ls
   dbtpart show -s fct_impressions --partition 2022-12-16T10
   dbtpart compile --start 2022-12-16 --end 2022-12-17`,
		Version: buildVersion(),
		Commands: []*cli.Command{
			listCommand(), compileCommand(), showCommand(), verifyCommand(), diffCommand(), checkCommand(),
			runCommand(), buildCommand(), testCommand(), retryCommand(), statusCommand(),
			auditCommand(), markCommand(), pruneCommand(),
			initCommand(), scopesCommand(), completionCommand(),
		},
		ExitErrHandler: func(context.Context, *cli.Command, error) {},
		// What follows a stray word is not parsed, so that the word is what gets reported.
		StopOnNthArg: new(1),
		OnUsageError: usageError,
		Action: func(_ context.Context, c *cli.Command) error {
			if !c.Args().Present() {
				return cli.ShowRootCommandHelp(c)
			}
			return fmt.Errorf("%q is not a command. %sSee `dbtpart --help`", c.Args().First(), suggestCommand(c))
		},
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true
		command.StopOnNthArg = app.StopOnNthArg
		command.DisableSliceFlagSeparator = true // in a selector, a comma means "and"
		if command.ArgsUsage == "" {
			command.ArgValidator = refuseArguments
		}
	}
	return app
}

func usageError(_ context.Context, c *cli.Command, err error, _ bool) error {
	if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
		err = fmt.Errorf("--%s is not a flag of `%s`", name, c.FullName())
	}
	return fmt.Errorf("%w; see `%s --help`", err, c.FullName())
}

// suggestCommand names the command that is most like the first argument, if any is like it at all.
func suggestCommand(c *cli.Command) string {
	if name := cli.SuggestCommand(c.Commands, c.Args().First()); name != "" {
		return fmt.Sprintf("Did you mean %q? ", name)
	}
	return ""
}

func refuseArguments(_ context.Context, c *cli.Command) error {
	if c.Args().Present() {
		return fmt.Errorf("unexpected %q; name models with --select, and put quotes around a value that has spaces", c.Args().First())
	}
	return nil
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	} else if version == "" {
		return "0.0.0-dev"
	}
	return version
}
