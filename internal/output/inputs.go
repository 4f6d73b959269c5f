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
}

// UnwatchedInput is any other table that it reads.
type UnwatchedInput struct {
	Name     string `json:"name"`
	UniqueID string `json:"unique_id"`
	Why      string `json:"why"`
	// Add is the line that has it watched, and where that goes.
	Add string `json:"add,omitempty"`
}

func describeInputs(m *project.Model) (watched []WatchedInput, unwatched []UnwatchedInput) {
	for _, in := range m.TimedInputs() {
		watched = append(watched, WatchedInput{project.InputName(in.Node), in.Node.ID, in.Column, in.Margin, in.Unbounded, in.OpenEnded})
	}
	for _, in := range m.UnwatchedInputs() {
		unwatched = append(unwatched, UnwatchedInput{project.InputName(in.Node), in.Node.ID, in.Why, in.Fix})
	}
	return watched, unwatched
}
