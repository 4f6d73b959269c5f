package main

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/dbtpart/dbtpart/internal/run"
)

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColour(out io.Writer) bool { return isTerminal(out) && os.Getenv("NO_COLOR") == "" }

// painter gives text an ANSI colour, where that is wanted.
type painter func(colour, text string) string

func painterFor(out io.Writer) painter {
	coloured := wantsColour(out)
	return func(colour, text string) string {
		if !coloured || colour == "" {
			return text
		}
		return "\x1b[" + colour + "m" + text + "\x1b[0m"
	}
}

var stateColours = map[run.State]string{
	run.Done: "32", run.Empty: "36", run.Open: "34", run.Failed: "31", run.Missing: "90",
	run.TestWarn: "33", run.TestFail: "31", run.TestError: "31",
}
