// Package dbtcli runs the user's dbt: as a plain command, or as a bridge that holds sessions on any warehouse.
package dbtcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/rewrite"
)

// ErrNoDbt is in the error of whatever needs dbt where it is not installed.
var ErrNoDbt = errors.New("dbt was not found")

// Dbt runs the user's dbt: the program that DBTPART_DBT names, or else DBT, or else dbt on PATH.
type Dbt struct{ conn.Target }

// Available returns nil if there is a dbt to run.
func Available() error {
	_, err := dbtProgram()
	return err
}

func dbtProgram() (string, error) {
	name, advice := "dbt", " on PATH; install it or activate its virtual environment, or set DBTPART_DBT to its path"
	for _, variable := range []string{"DBT", "DBTPART_DBT"} {
		if value := os.Getenv(variable); value != "" {
			name, advice = value, " at "+value+"; set "+variable+" to the path of the dbt program, with no arguments"
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w%s", ErrNoDbt, advice)
	}
	return conn.Absolute(path), nil
}

// Run runs a command in the project's folder. dbt writes its artifacts and logs under targetPath,
// and leaves the project's own alone. Cancelling ctx interrupts dbt, which cancels its queries.
func (d Dbt) Run(ctx context.Context, command rewrite.Command, targetPath string) error {
	return d.Secrets().Report(ctx, d.run(ctx, command, conn.Absolute(targetPath)))
}

func (d Dbt) run(ctx context.Context, command rewrite.Command, targetPath string) error {
	if d.Project.Dir == "" {
		return errors.New("this needs dbt, and dbt needs the project's files; give --project-dir")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	args := append(slices.Clone(command.Args[1:]), pathFlags(conn.Absolute(d.Project.Dir), d.profilesDir(), targetPath)...)
	var failure complaints
	var selectedNothing bool
	dbt, err := d.start(args, command.Env, func(line string) {
		e := readEvent(line)
		failure.note(e)
		selectedNothing = selectedNothing || e.name == "NothingToDo"
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, dbt.interrupt)()
	if err := dbt.wait(); err != nil {
		return d.Explain(fmt.Errorf("dbt %s failed: %s", args[0], failure.text(err)))
	}
	if selectedNothing && args[0] == "run" { // dbt only warns, but the model was not built
		return errors.New("dbt run selected no model; check that the model is enabled, and run `dbt parse` to renew the manifest")
	}
	return nil
}

func (d Dbt) profilesDir() string {
	if d.Output != nil {
		return conn.Absolute(filepath.Dir(d.Output.Profile.Path))
	}
	if dir := d.Project.Options.ProfilesDir; dir != "" {
		return conn.Absolute(dir)
	}
	return ""
}

func pathFlags(projectDir, profilesDir, targetPath string) []string {
	flags := []string{"--project-dir", projectDir, "--target-path", targetPath, "--log-path", filepath.Join(targetPath, "logs")}
	if profilesDir != "" {
		flags = append(flags, "--profiles-dir", profilesDir)
	}
	return flags
}

// start calls onLine for each line that dbt prints, from one goroutine.
func (d Dbt) start(args []string, env map[string]string, onLine func(string)) (*process, error) {
	program, err := dbtProgram()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, append(args, "--log-format", "json")...)
	cmd.Dir = d.Project.Dir
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), overridingVariable.MatchString), "DBT_USE_COLORS=false", "PYTHONUNBUFFERED=1")
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return startProcess(cmd, onLine)
}

// overridingVariable matches the variables that change what a command builds, or hide its outcome.
// dbt 1.11 also reads each with ENGINE_ after DBT_.
var overridingVariable = regexp.MustCompile(`(?i)^DBT_(ENGINE_)?(` +
	`EVENT_TIME_(START|END)|FULL_REFRESH|EMPTY|SAMPLE|SELECT|SELECTOR|EXCLUDE|(EXCLUDE_)?RESOURCE_TYPES?|INDIRECT_SELECTION|` +
	`DEFER|DEFER_STATE|DEFER_TO_STATE|FAVOR_STATE|FAVOR_STATE_MODE|STATE|ARTIFACT_STATE_PATH|` +
	`PARTIAL_PARSE_FILE_(PATH|DIFF)|WRITE_JSON|INTROSPECT|SINGLE_THREADED|MACRO_DEBUGGING|` +
	`QUIET|DEBUG|LOG_LEVEL|LOG_FORMAT|USE_COLORS)=`)

// event is a line of dbt's output. One that is not JSON has only a message.
type event struct {
	name, level, thread, message string
	data                         gjson.Result
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

func readEvent(line string) event {
	info := gjson.Get(line, "info")
	if !strings.HasPrefix(line, "{") || !info.IsObject() {
		return event{message: line}
	}
	return event{info.Get("name").Str, info.Get("level").Str, info.Get("thread").Str, info.Get("msg").Str, gjson.Get(line, "data")}
}

// complaints gathers what dbt says about a failure.
type complaints struct{ errors, plain []string }

const maxErrorLines = 15

func (c *complaints) note(e event) {
	switch {
	case e.level == "":
		c.plain = append(c.plain[max(0, len(c.plain)-maxErrorLines/3):], e.message)
	// The others repeat these, or are progress lines and stack traces.
	case slices.Contains([]string{"RunResultError", "MainEncounteredError", "RunningOperationCaughtError", "GenericExceptionOnRun"}, e.name),
		e.name == "RunResultFailure" && e.data.Get("resource_type").Str != "model", // a test's error does not name it
		e.name == "" && e.level == "error":
		if len(c.errors) < maxErrorLines && !slices.Contains(c.errors, e.message) {
			c.errors = append(c.errors, e.message)
		}
	}
}

// text returns dbt's errors, or else its last plain lines, or else how it exited.
func (c *complaints) text(exit error) string {
	return cmp.Or(shorten(strings.Join(c.errors, "\n")), shorten(strings.Join(c.plain, "\n")), fmt.Sprint(cmp.Or(exit, errors.New("it exited without a word"))))
}

// shorten drops whole lines, since half a secret would not be masked.
func shorten(text string) string {
	var lines []string
	for line := range strings.Lines(colour.ReplaceAllString(text, "")) {
		line = strings.TrimRight(line, " \r\n")
		if strings.TrimSpace(line) != "" && line != "Encountered an error:" {
			lines = append(lines, line)
		}
	}
	if len(lines) > maxErrorLines {
		lines = append(lines[:maxErrorLines], "...")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
