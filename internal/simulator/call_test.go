package simulator

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/runtest"
)

type command string

const (
	runRange    command = "run"
	runSchedule command = "run with no range"
	runMissing  command = "run --missing"
	runStale    command = "run --stale"
	runChanged  command = "run --changed"
	fullRefresh command = "run --full-refresh"
	retry       command = "retry"
)

// request is one call of the runner. A child process gets it as JSON.
type request struct {
	Dir        string
	Command    command
	Select     []string
	Start, End time.Time // of runRange
	Now        time.Time
	Threads    int
	// Without names a verdict to switch off.
	Without string
}

// options is the one place where a call's options are made.
func (r request) options() run.Options {
	options := run.Options{
		Range:       partition.Range{Now: r.Now},
		Missing:     r.Command == runMissing,
		Stale:       r.Command == runStale,
		Changed:     r.Command == runChanged,
		FullRefresh: r.Command == fullRefresh,
		Threads:     r.Threads,
		Without:     guard.Rule(r.Without),
	}
	if r.Command == runRange {
		options.Range.Start = &partition.Moment{Time: r.Start, Zoned: true}
		options.Range.End = &partition.Moment{Time: r.End, Zoned: true}
	}
	return options
}

func (r request) execute(ctx context.Context, report func(run.Event)) error {
	opened, err := runtest.Open(r.Dir, "", r.Now, r.Select...)
	if err != nil {
		return err
	}
	options := r.options()
	options.Report = report
	call := run.Run
	if r.Command == retry {
		call = run.Retry
	}
	_, err = call(ctx, opened, options)
	return err
}

// outcome is all that a call reported.
type outcome struct {
	request
	events []run.Event
	err    error
	// interrupted is set if the call was cancelled or killed, so that it may have done more than it reported.
	interrupted bool
}

func isRefusal(message string) bool { return strings.Contains(message, "nothing was changed") }

func wrote(e run.Event) bool {
	return e.State == ledger.Done || e.State == ledger.Empty || e.State == ledger.Open
}

func (o *outcome) eventsOf(kind, model string) []run.Event {
	return where(o.events, func(e run.Event) bool { return e.Kind == kind && e.Model == model })
}

func (o *outcome) has(state ledger.State) bool {
	return slices.ContainsFunc(o.events, func(e run.Event) bool { return e.State == state })
}

func (o *outcome) ranToItsEnd() bool { return o.err == nil && !o.interrupted }

func (o *outcome) succeeded() bool {
	return o.ranToItsEnd() && !o.has(ledger.Failed) && !o.has(ledger.Skipped)
}

func (o *outcome) refused() bool {
	if o.err != nil && isRefusal(o.err.Error()) {
		return true
	}
	return slices.ContainsFunc(o.events, func(e run.Event) bool { return e.State == ledger.Failed && isRefusal(e.Message) })
}

// cancelledAt makes a call, and cancels it at its nth plan or partition event; never if n is 0.
func (r request) cancelledAt(ctx context.Context, n int) *outcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	o := &outcome{request: r}
	o.err = r.execute(ctx, func(e run.Event) {
		o.events = append(o.events, e)
		if e.Kind == run.NoteEvent {
			return
		}
		n--
		if n == 0 {
			o.interrupted = true
			cancel()
		}
	})
	return o
}

const (
	childRequest = "DBTPART_SIMULATOR_REQUEST"
	// endEvent is a child's last line, with the call's error as its message.
	endEvent = "end"
)

// serveAsChild makes one call, and prints each event.
func serveAsChild(text string) error {
	var r request
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return err
	}
	out := json.NewEncoder(os.Stdout)
	end := run.Event{Kind: endEvent}
	err := r.execute(context.Background(), func(e run.Event) { _ = out.Encode(e) })
	if err != nil {
		end.Message = err.Error()
	}
	return out.Encode(end)
}

// killedAt makes a call in another process, and kills that a moment after its nth plan or partition event.
func (r request) killedAt(ctx context.Context, n int, delay time.Duration) (*outcome, error) {
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, os.Args[0])
	child.Env = append(os.Environ(), childRequest+"="+string(text))
	child.Stderr = os.Stderr
	pipe, err := child.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := child.Start(); err != nil {
		return nil, err
	}
	o := &outcome{request: r, interrupted: true}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		var e run.Event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			continue // cut off by the kill
		}
		o.events = append(o.events, e)
		switch e.Kind {
		case endEvent:
			o.interrupted = false
			if e.Message != "" {
				o.err = errors.New(e.Message)
			}
		case run.PlanEvent, run.PartitionEvent:
			n--
			if n == 0 {
				time.Sleep(delay)
				_ = child.Process.Kill() // it may have ended
			}
		}
	}
	if err := child.Wait(); err != nil && n > 0 {
		return nil, fmt.Errorf("the child process died unaided: %w", err)
	}
	return o, nil
}

// describe gives a call and its outcome in a line, and a line for its first problem.
func (o *outcome) describe(d *design) string {
	text := string(o.Command)
	if o.Command == runRange {
		text += fmt.Sprintf(" [%d, %d)", d.partitionAt(o.Start), d.partitionAt(o.End))
	}
	text += fmt.Sprintf(" select=%v threads=%d now=%d:", o.Select, o.Threads, d.partitionAt(o.Now))
	var problem string
	for _, e := range o.events {
		if e.Kind == run.PartitionEvent {
			text += fmt.Sprintf(" %s/%d:%s", e.Model, d.partitionAt(e.Start), e.State)
		}
		if e.State == ledger.Failed && problem == "" {
			problem = e.Message
		}
	}
	if o.interrupted {
		return text + " (interrupted)"
	}
	if o.err != nil {
		problem = o.err.Error()
	}
	if problem != "" {
		text += fmt.Sprintf("\n      %.200s", strings.Join(strings.Fields(problem), " "))
	}
	return text
}
