package main

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/dbtpart/dbtpart/runner"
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

var stateColours = map[runner.State]string{
	runner.Done: "32", runner.Empty: "36", runner.Open: "34", runner.Failed: "31", runner.Missing: "90",
	runner.TestWarn: "33", runner.TestFail: "31", runner.TestError: "31",
}
