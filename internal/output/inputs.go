package output

import (
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// WatchedInput is a table that a model reads by time.
type WatchedInput struct {
	Name      string           `json:"name"`
	UniqueID  string           `json:"unique_id"`
	Column    string           `json:"column"`
	Margin    partition.Margin `json:"margin"`
	Unbounded bool             `json:"unbounded,omitempty"`
	OpenEnded bool             `json:"open_ended,omitempty"`
	Guess     *Guess           `json:"guess,omitempty"`
}

// Guess is what of a watched input was not traced from the SQL, and how to settle it.
type Guess struct {
	Kind string `json:"kind"`
	Why  string `json:"why"`
	Fix  string `json:"fix"`
}

// UnwatchedInput is any other table that it reads.
type UnwatchedInput struct {
	Name     string `json:"name"`
	UniqueID string `json:"unique_id"`
	Why      string `json:"why"`
	// Add is the line that has it watched, and where that goes.
	Add string `json:"add,omitempty"`
	// Fix takes the place of Add where a filter on time may be this table's or another's.
	Fix string `json:"fix,omitempty"`
}

func describeInputs(m *project.Model) (watched []WatchedInput, unwatched []UnwatchedInput) {
	for _, in := range m.TimedInputs() {
		var guess *Guess
		if found := m.GuessOf(in); found != nil {
			guess = &Guess{string(found.Kind), found.Why, found.Fix}
		}
		watched = append(watched, WatchedInput{project.InputName(in.Node), in.Node.ID, in.Column, in.Margin, in.Unbounded, in.OpenEnded, guess})
	}
	for _, in := range m.UnwatchedInputs() {
		input := UnwatchedInput{Name: project.InputName(in.Node), UniqueID: in.Node.ID, Why: in.Why}
		if in.Doubtful {
			input.Fix = in.Fix
		} else {
			input.Add = in.Fix
		}
		unwatched = append(unwatched, input)
	}
	return watched, unwatched
}
