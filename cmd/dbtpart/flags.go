package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// dbtVariables lists the names of a flag's environment variable: dbt 1.11 added the longer one.
func dbtVariables(name string) cli.ValueSourceChain {
	return cli.EnvVars("DBT_ENGINE_"+name, "DBT_"+name)
}

func projectFlags(own ...cli.Flag) []cli.Flag {
	const project, selection = "Project:", "Selection:"
	return append(own,
		&cli.StringSliceFlag{Name: "select", Aliases: []string{"s", "m", "models"}, Category: selection,
			Usage: "take these `MODELS`, in dbt's syntax: names, globs, tag:, path:, +"},
		&cli.StringSliceFlag{Name: "exclude", Category: selection, Usage: "leave these `MODELS` out"},
		&cli.StringFlag{Name: "project-dir", Category: project, Sources: dbtVariables("PROJECT_DIR"), Usage: "the `DIR` that holds dbt_project.yml"},
		&cli.StringFlag{Name: "profiles-dir", Category: project, Sources: dbtVariables("PROFILES_DIR"), Usage: "the `DIR` that holds profiles.yml"},
		&cli.StringFlag{Name: "profile", Category: project, Sources: dbtVariables("PROFILE"), Usage: "the profile's `NAME`, in place of the project's"},
		&cli.StringFlag{Name: "target", Aliases: []string{"t"}, Category: project, Sources: dbtVariables("TARGET"), Usage: "the target's `NAME`"},
		&cli.StringFlag{Name: "target-path", Category: project, Sources: dbtVariables("TARGET_PATH"), Usage: "the `DIR` that dbt writes to"},
		&cli.StringFlag{Name: "manifest", Category: project, Usage: "read this `FILE` in place of target/manifest.json"},
		&cli.StringFlag{Name: "vars", Category: project, Usage: "dbt's vars, as `YAML`; a partition var among them names the partition"},
	)
}

const timeCategory = "Time:"

func partitionFlags(own ...cli.Flag) []cli.Flag {
	return projectFlags(append(own,
		&cli.StringFlag{Name: "partition", Aliases: []string{"p"}, Category: timeCategory, Usage: "the one partition that holds `TIME`"},
		asOfFlag(),
	)...)
}

func asOfFlag() cli.Flag {
	return &cli.StringFlag{Name: "as-of", Category: timeCategory, Usage: "take `TIME` for now"}
}

func rangeFlags(own ...cli.Flag) []cli.Flag {
	return partitionFlags(append(own,
		&cli.StringFlag{Name: "start", Aliases: []string{"event-time-start"}, Category: timeCategory, Sources: dbtVariables("EVENT_TIME_START"),
			Usage: "from the partition that holds `TIME`"},
		&cli.StringFlag{Name: "end", Aliases: []string{"event-time-end"}, Category: timeCategory, Sources: dbtVariables("EVENT_TIME_END"),
			Usage: "up to `TIME`, exclusive"},
	)...)
}

// spreadSelectors lets several values follow one --select or --exclude, as dbt does.
func spreadSelectors(args []string) []string {
	var spread []string
	flag, hasValue := "", false
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			name, _, inline := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			flag, hasValue = "", inline
			if slices.Contains([]string{"select", "s", "m", "models", "exclude"}, name) {
				flag = strings.SplitN(arg, "=", 2)[0]
			}
		} else {
			if flag != "" && hasValue {
				spread = append(spread, flag)
			}
			hasValue = true
		}
		spread = append(spread, arg)
	}
	return spread
}

// readRange reads the time flags, and the clock.
func readRange(c *cli.Command) (partition.Range, error) {
	var problems []error
	moment := func(flag string) *partition.Moment {
		if !c.IsSet(flag) {
			return nil
		}
		parsed, err := partition.ParseMoment(c.String(flag))
		if err != nil {
			problems = append(problems, fmt.Errorf("--%s: %w", flag, err))
		}
		return &parsed
	}
	span := partition.Range{At: moment("partition"), Start: moment("start"), End: moment("end"), Now: time.Now(), FirstRun: c.Bool("first-run")}
	if asOf := moment("as-of"); asOf != nil {
		span.Now = asOf.Time.In(time.Local)
	}
	if len(problems) > 0 {
		return span, errors.Join(problems...)
	}
	return span, span.Validate()
}

func openProject(c *cli.Command) (*project.Project, partition.Range, error) {
	span, err := readRange(c)
	if err != nil {
		return nil, span, err
	}
	project, err := project.Open(project.Options{
		ProjectDir: c.String("project-dir"), ProfilesDir: c.String("profiles-dir"), Profile: c.String("profile"),
		Target: c.String("target"), TargetPath: c.String("target-path"), Manifest: c.String("manifest"), Vars: c.String("vars"),
		Select: c.StringSlice("select"), Exclude: c.StringSlice("exclude"), Now: span.Now,
	})
	if err == nil {
		printHints(c, project)
	}
	return project, span, err
}

func printHints(c *cli.Command, project *project.Project) {
	for _, hint := range project.Spelling.MisspeltMeta() {
		fmt.Fprintln(c.ErrWriter, hint)
	}
}

// outputFlag offers formats, of which the first is the default.
func outputFlag(formats ...string) cli.Flag {
	choices := strings.Join(formats, ", ")
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: formats[0], Usage: "the `FORMAT`: " + choices,
		Action: func(_ context.Context, _ *cli.Command, format string) error {
			if !slices.Contains(formats, format) {
				return fmt.Errorf("--output %s is not a format; use one of %s", format, choices)
			}
			return nil
		}}
}
