package run

import (
	"cmp"
	"fmt"
	"regexp"
	"sync"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// modelRun is one model's part of a run.
type modelRun struct {
	*project.Model
	relation warehouse.Relation
	config   warehouse.Config
	// windows are single partitions, even where a step covers several.
	windows []partition.Window
	// incomplete are the spans of those that lack an input.
	incomplete []partition.Window
	firstRun   bool
	hasHooks   bool
	dbt        dbtShare
	// eachTests run with each step, and endTests once after the last.
	eachTests, endTests []*project.Test
	firstStep, lastStep int

	mutex    sync.Mutex
	progress progress
}

// dbtShare says why dbt runs steps of a model: all of them, those until one succeeds, or the last. Each may be "".
type dbtShare struct{ all, first, last string }

func (d dbtShare) reason() string { return cmp.Or(d.all, d.first, d.last) }

// takes reports whether dbt is to run a step, if all goes well.
func (d dbtShare) takes(step *partition.Step) bool {
	return d.all != "" || (step.First && d.first != "") || (step.Last && d.last != "")
}

// progress is how a model's steps have gone so far.
type progress struct {
	written     []partition.Window
	rowsWritten int64
	// built is set once a step has succeeded, and strayed once one has written outside its window.
	built, strayed bool
	// dbtEnded is set once dbt has been called for the last step.
	dbtEnded bool
	// halted says why its remaining steps are skipped.
	halted      string
	testsFailed bool
	lastError   string
	repeats     int
}

func (m *modelRun) soFar() progress {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.progress
}

func (m *modelRun) update(change func(*progress)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	change(&m.progress)
}

// maxRepeats is how often in a row a model may fail in the same way before the rest of it is left for a retry.
const maxRepeats = 5

// particulars are what differs between two partitions' reports of one fault: numbers, and staging names.
var particulars = regexp.MustCompile(`dbtpart_\w+|\d+`)

// fail counts a step's failure, and halts the model if there is no use in going on.
func (p *progress) fail(message string, createsTable bool) {
	if gist := particulars.ReplaceAllString(message, ""); gist != p.lastError {
		p.lastError, p.repeats = gist, 0
	}
	p.repeats++
	switch {
	case createsTable:
		p.halted = "its first partition, which creates the table, failed"
	case p.repeats == maxRepeats:
		p.halted = fmt.Sprintf("the same error came %d times in a row", maxRepeats)
	}
}
