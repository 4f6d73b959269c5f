package main

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/dbtpart/dbtpart/internal/ledger"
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

var stateColours = map[ledger.State]string{
	ledger.Done: "32", ledger.Empty: "36", ledger.Open: "34", ledger.Failed: "31", ledger.Missing: "90",
	ledger.TestWarn: "33", ledger.TestFail: "31", ledger.TestError: "31",
}
