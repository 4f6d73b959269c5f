package run

import (
	"cmp"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// modelRun is one model's part of a run.
type modelRun struct {
	*project.Model
	// target is the model as it is written, which is aside during a full refresh, and relation is its table.
	target   *project.Model
	relation warehouse.Relation
	refresh  refresh
	history  *ledger.History
	config   warehouse.Config
	// windows are single partitions, even where a step covers several.
	windows []partition.Window
	// spans joins them. Followers are the spans that are planned only because they read other planned ones.
	spans, followers []partition.Window
	// asked are the spans of those that the user named, and did not leave to dbtpart.
	asked []partition.Window
	// incomplete are the spans of those that lack an input.
	incomplete []partition.Window
	firstRun   bool
	hasHooks   bool
	dbt        dbtShare
	// readsOnePartition is set where an input holds one partition at a time.
	readsOnePartition bool
	// hasReaders is set where it matters to another partition whether a write came out the same.
	hasReaders    bool
	upstreamLogic string
	// eachTests run with each step, and endTests once after the last.
	eachTests, endTests []*project.Test
	firstStep, lastStep int

	sourcesOnce sync.Once
	sources     sources
	measured    measure.Memory
	later       struct {
		once    sync.Once
		written []partition.Window
		err     error
	}

	mutex    sync.Mutex
	progress progress
}

// dbtShare says why dbt runs steps of a model: all of them, those until one succeeds, or the last. Each may be "".
type dbtShare struct {
	all, first, last string
	// onlyFeatures is set where first is only about what dbt does beside the rows.
	onlyFeatures bool
}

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
	// dbtBuilt is set once a step of dbt's has succeeded, and dbtEnded once dbt has been called for the last.
	dbtBuilt, dbtEnded bool
	// filledUntil is the end of the last step that gave rows.
	filledUntil time.Time
	// toRepeat are the later partitions whose rows have been replaced, ascending.
	toRepeat []partition.Window
	// changed is the time in which its writes left other rows than they found. It is kept only for readers.
	changed []partition.Window
	// withdrawn counts the partitions that turned out not to need building.
	withdrawn int
	// leftOut names the columns that the table was last found to lack.
	leftOut string
	// swapped is set once the table of a full refresh is in its place.
	swapped bool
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
func (p *progress) fail(message string, createsTable, aside bool) {
	if gist := particulars.ReplaceAllString(message, ""); gist != p.lastError {
		p.lastError, p.repeats = gist, 0
	}
	p.repeats++
	switch {
	case createsTable:
		p.halted = "its first partition, which creates the table, failed"
	case aside:
		p.halted = "its full refresh failed, so the old table stays; `dbtpart retry` resumes it"
	case p.repeats == maxRepeats:
		p.halted = fmt.Sprintf("the same error came %d times in a row", maxRepeats)
	}
}
