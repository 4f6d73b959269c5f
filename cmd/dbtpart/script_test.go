package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dbtpart/dbtpart/fixtures"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"dbtpart": main})
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// scriptCommands are what a script has beside testscript's own. Other test files may add to them in init.
var scriptCommands = map[string]scriptCommand{
	"fixture":  plainCommand("fixture PROJECT TARGET STATE", 3, copyFixture),
	"exits":    plainCommand("exits CODE PROGRAM [ARG...]", 2, expectExit),
	"replace":  plainCommand("replace FILE OLD NEW", 3, replaceText),
	"sametree": plainCommand("sametree DIR DIR", 2, compareTrees),
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		Cmds:                scriptCommands,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TZ", "UTC")
			env.Setenv("FIXTURES", fixtures.Root())
			return nil
		},
	})
}

func plainCommand(usage string, minArgs int, run func(*testscript.TestScript, []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("usage: %s", usage)
		}
		run(ts, args)
	}
}

// copyFixture copies a project into the current folder, with a recorded state in target/.
// It sets $DBT_TARGET, and $EXPECTED to the folder of dbt's recorded SQL.
func copyFixture(ts *testscript.TestScript, args []string) {
	project, err := fixtures.Open(args[0])
	ts.Check(err)
	recording, state := project.Recording(args[1]), args[2]
	ts.Check(project.CopySources(ts.MkAbs(".")))
	ts.Check(os.MkdirAll(ts.MkAbs("target"), 0o755))
	for _, name := range fixtures.Artifacts(state) {
		text := ts.ReadFile(filepath.Join(recording.StateDir(state), name))
		ts.Check(os.WriteFile(ts.MkAbs(filepath.Join("target", name)), []byte(text), 0o644))
	}
	ts.Setenv("DBT_TARGET", recording.Target)
	ts.Setenv("EXPECTED", recording.Path("expected"))
}

// expectExit is exec for a program that must end with one exit code.
func expectExit(ts *testscript.TestScript, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		code = failure.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// replaceText replaces every OLD in a file, which must hold one. Both may hold Go's escapes, such as \n.
func replaceText(ts *testscript.TestScript, args []string) {
	unescape := func(text string) []byte {
		if plain, err := strconv.Unquote(`"` + text + `"`); err == nil {
			return []byte(plain)
		}
		return []byte(text)
	}
	text := []byte(ts.ReadFile(args[0]))
	if !bytes.Contains(text, unescape(args[1])) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), bytes.ReplaceAll(text, unescape(args[1]), unescape(args[2])), 0o644))
}

// compareTrees requires two folders to hold the same files with the same bytes.
func compareTrees(ts *testscript.TestScript, args []string) {
	for i, dir := range args[:2] {
		ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && ts.ReadFile(filepath.Join(dir, name)) != ts.ReadFile(filepath.Join(args[1-i], name)) {
				ts.Fatalf("%s differs between %s and %s", name, args[0], args[1])
			}
			return err
		}))
	}
}
