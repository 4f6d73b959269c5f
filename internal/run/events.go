package run

import (
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/manifest"
)

// The kinds of event.
const (
	PlanEvent      = "plan"      // the partitions of one model that are about to run
	PartitionEvent = "partition" // one of them ended
	TestEvent      = "test"
	HookEvent      = "hook" // an on-run-start or on-run-end hook
	NoteEvent      = "note"
)

// Event is something that a user may want to see as it happens.
type Event struct {
	Kind      string    `json:"event"`
	Model     string    `json:"model,omitempty"`
	Partition string    `json:"partition,omitempty"`
	Start     time.Time `json:"start,omitzero"`
	End       time.Time `json:"end,omitzero"`
	// Partitions is how many the event stands for.
	Partitions int          `json:"partitions,omitempty"`
	Test       string       `json:"test,omitempty"`
	Hook       string       `json:"hook,omitempty"`
	Scoped     bool         `json:"scoped,omitempty"`
	State      ledger.State `json:"state,omitempty"`
	Rows       *int64       `json:"rows,omitempty"`
	Seconds    float64      `json:"seconds,omitempty"`
	ByDbt      bool         `json:"by_dbt,omitempty"`
	Message    string       `json:"message,omitempty"`
}

// Summary counts partitions, tests and the project's hooks together, as dbt counts models and tests.
type Summary struct {
	Pass  int `json:"pass"`
	Warn  int `json:"warn"`
	Error int `json:"error"`
	Skip  int `json:"skip"`
	// Problems are the events of the failures and warnings.
	Problems []Event `json:"-"`
	// Stopped says why the run ended before its plan did, if it did.
	Stopped string `json:"stopped,omitempty"`
	// Owes is set where the run has left partitions for a retry.
	Owes bool `json:"-"`
}

// Total is the number of partitions, tests and hooks.
func (s *Summary) Total() int { return s.Pass + s.Warn + s.Error + s.Skip }

// journal passes events on one at a time, and sums them up.
type journal struct {
	mutex   sync.Mutex
	report  func(Event)
	summary Summary
}

func (j *journal) add(event Event) {
	if event.Message != "" {
		event.Message = manifest.Scrub(event.Message)
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	switch count := max(event.Partitions, 1); event.State {
	case ledger.Done, ledger.Empty, ledger.Open, ledger.TestPass:
		j.summary.Pass += count
	case ledger.Skipped:
		j.summary.Skip += count
	case ledger.TestWarn:
		j.summary.Warn += count
		j.summary.Problems = append(j.summary.Problems, event)
	case ledger.Failed, ledger.TestFail, ledger.TestError:
		j.summary.Error += count
		j.summary.Problems = append(j.summary.Problems, event)
	}
	if j.report != nil {
		j.report(event)
	}
}

func (j *journal) owe() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.summary.Owes = true
}

func (j *journal) note(message string) { j.add(Event{Kind: NoteEvent, Message: message}) }
