package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v3"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/run"
)

// reporter shows a run as it goes: a bar on a terminal, and a line for each event elsewhere.
type reporter struct {
	results, progress io.Writer
	command           string
	asJSON, dryRun    bool
	terminal          bool
	paint             painter

	mutex        sync.Mutex
	bar          *progressbar.ProgressBar
	planned, met int
}

func newReporter(c *cli.Command) *reporter {
	return &reporter{
		results: c.Writer, progress: c.ErrWriter, command: c.Name, dryRun: c.Bool("dry-run"),
		asJSON: c.String("log-format") == "json", terminal: isTerminal(c.ErrWriter), paint: painterFor(c.Writer),
	}
}

func (r *reporter) event(e run.Event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case r.asJSON:
		_ = json.NewEncoder(r.results).Encode(e)
	case e.Kind == run.NoteEvent:
		r.line(e.Message)
	case e.Kind == run.PlanEvent:
		r.planned += e.Partitions
		line := fmt.Sprintf("%s: %s, %s to %s", e.Model, count(e.Partitions, "partition"), e.Start.Format(boundLayout), e.End.Format(boundLayout))
		if e.Message != "" {
			line += "; " + e.Message
		}
		if r.dryRun {
			fmt.Fprintln(r.results, line)
		} else {
			r.line(line)
		}
	case r.dryRun:
		fmt.Fprintf(r.results, "  %s %s%s\n", e.Model, e.Partition, strings.TrimSuffix(": "+e.Message, ": "))
	default:
		r.outcome(e)
	}
}

func (r *reporter) outcome(e run.Event) {
	if e.Kind == run.PartitionEvent {
		r.met += e.Partitions
	}
	wentWell := slices.Contains([]ledger.State{ledger.Done, ledger.Empty, ledger.Open, ledger.TestPass}, e.State)
	switch {
	case e.Kind == run.TestEvent && wentWell && r.command != "test":
	case !r.terminal && e.Kind == run.PartitionEvent:
		r.line(fmt.Sprintf("%d of %d %s", r.met, r.planned, describeEvent(e)))
	case !r.terminal || r.planned == 0 || (!wentWell && e.State != ledger.Skipped):
		r.line(describeEvent(e))
	}
	r.draw()
}

func (r *reporter) draw() {
	if !r.terminal || r.planned == 0 || r.dryRun {
		return
	}
	if r.bar == nil {
		r.bar = progressbar.NewOptions(r.planned, progressbar.OptionSetWriter(r.progress), progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(24),
			progressbar.OptionClearOnFinish(), progressbar.OptionUseANSICodes(true))
	}
	r.bar.ChangeMax(r.planned)
	_ = r.bar.Set(r.met)
}

// keepDrawing shows the bar, and the time passing, while long partitions run.
func (r *reporter) keepDrawing() (stop func()) {
	ticker, stopped := time.NewTicker(time.Second/2), make(chan struct{})
	go func() {
		for {
			select {
			case stopped <- struct{}{}:
				return
			case <-ticker.C:
				r.mutex.Lock()
				r.draw()
				r.mutex.Unlock()
			}
		}
	}()
	return func() {
		<-stopped
		ticker.Stop()
		r.clear()
	}
}

func (r *reporter) line(text string) {
	r.clear()
	fmt.Fprintln(r.progress, text)
}

func (r *reporter) clear() {
	if r.bar != nil {
		_ = r.bar.Clear()
	}
}

func describeEvent(e run.Event) string {
	words := slices.DeleteFunc([]string{strings.ToUpper(string(e.State)), e.Hook, e.Test, e.Model, e.Partition}, func(word string) bool { return word == "" })
	var details []string
	noun := "row"
	if e.Rows != nil {
		if e.Kind == run.TestEvent {
			noun = "failure"
		}
		details = append(details, count(int(*e.Rows), noun))
	}
	if e.Scoped {
		details = append(details, "scoped")
	}
	if e.ByDbt {
		details = append(details, "by dbt")
	}
	if e.Seconds > 0 {
		details = append(details, fmt.Sprintf("%.2fs", e.Seconds))
	}
	if len(details) > 0 {
		words = append(words, "["+strings.Join(details, ", ")+"]")
	}
	text := strings.Join(words, " ")
	if e.Message != "" {
		return text + ": " + e.Message
	}
	return text
}

// maxProblems keeps the summary on one screen; each was also reported as it happened.
const maxProblems = 10

func (r *reporter) summary(s *run.Summary, took time.Duration) {
	if r.asJSON {
		_ = json.NewEncoder(r.results).Encode(struct {
			Kind string `json:"event"`
			*run.Summary
			Total   int     `json:"total"`
			Seconds float64 `json:"seconds"`
		}{"summary", s, s.Total(), took.Seconds()})
		return
	}
	switch {
	case r.dryRun:
		fmt.Fprintf(r.results, "\nWould run %s. Nothing was written.\n", count(r.planned, "partition"))
		return
	case s.Total() == 0:
		fmt.Fprintln(r.results, "Nothing to "+r.command+".")
		return
	}
	fmt.Fprintf(r.results, "\nFinished in %.2fs.\n", took.Seconds())
	for _, problem := range s.Problems[:min(len(s.Problems), maxProblems)] {
		fmt.Fprintln(r.results, "  "+r.paint(stateColours[problem.State], strings.ReplaceAll(describeEvent(problem), "\n", "\n    ")))
	}
	if more := len(s.Problems) - maxProblems; more > 0 {
		fmt.Fprintf(r.results, "  and %d more\n", more)
	}
	if s.Stopped != "" {
		fmt.Fprintln(r.results, "Stopped early: "+s.Stopped+".")
	}
	if s.Owes {
		fmt.Fprintln(r.results, "`dbtpart retry` runs the partitions that are left.")
	}
	fmt.Fprintf(r.results, "Done. PASS=%d WARN=%d ERROR=%d SKIP=%d TOTAL=%d\n", s.Pass, s.Warn, s.Error, s.Skip, s.Total())
}
