package audit

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// FormatVersion is that of the report as JSON.
const FormatVersion = 1

// Outcome is what the audit found of a partition.
type Outcome string

// The outcomes.
const (
	Equal       Outcome = "equal"
	Differs     Outcome = "differs"
	NotCompared Outcome = "not_compared"
	Failed      Outcome = "failed" // a query for it did
)

// Change is what a rebuild would do to a row.
type Change string

// The changes.
const (
	Added   Change = "added"
	Removed Change = "removed"
	Changed Change = "changed"
)

// Report is the result of an audit.
type Report struct {
	FormatVersion int      `json:"format_version"`
	Models        []*Model `json:"models"`
}

// Model is the result for one model.
type Model struct {
	Name   string          `json:"model"`
	Counts map[Outcome]int `json:"counts"`
	// Reason is set where it is the same for every partition, and none was compared.
	Reason string `json:"reason,omitempty"`
	Note   string `json:"note,omitempty"`
	// ColumnsGained are those that only the SELECT has, and ColumnsLost those that only the table has.
	ColumnsGained []string `json:"columns_gained,omitempty"`
	ColumnsLost   []string `json:"columns_lost,omitempty"`
	// ColumnsDiffer is set where those count as a difference.
	ColumnsDiffer bool        `json:"columns_differ,omitempty"`
	Partitions    []Partition `json:"partitions"`

	id     string
	failed bool
	// repairs are the partitions to rebuild.
	repairs []partition.Window
}

// Partition is the result for one partition.
type Partition struct {
	Name    string    `json:"partition"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Outcome Outcome   `json:"outcome"`
	// Open is set where more rows may still come.
	Open     bool      `json:"open,omitempty"`
	Added    int64     `json:"added,omitempty"`
	Removed  int64     `json:"removed,omitempty"`
	Changed  int64     `json:"changed,omitempty"`
	Columns  []string  `json:"columns,omitempty"`
	Examples []Example `json:"examples,omitempty"`
	// Reason says why it was not compared or failed, or what the ledger tells of a difference.
	Reason string `json:"reason,omitempty"`
}

// Example names a row that differs.
type Example struct {
	Change Change `json:"change"`
	Key    string `json:"key"`
}

// Count returns the number of partitions with an outcome.
func (r *Report) Count(outcome Outcome) (count int) {
	for _, m := range r.Models {
		count += m.Counts[outcome]
	}
	return count
}

// Failed reports whether a query failed.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Models, func(m *Model) bool { return m.failed })
}

// ColumnsDiffer reports whether a SELECT has gained or lost a column.
func (r *Report) ColumnsDiffer() bool {
	return slices.ContainsFunc(r.Models, func(m *Model) bool { return m.ColumnsDiffer })
}

// Repairs returns, by each model's ID, the partitions that differ and the others that write to their windows.
func (r *Report) Repairs() map[string][]partition.Window {
	repairs := map[string][]partition.Window{}
	for _, m := range r.Models {
		if len(m.repairs) > 0 {
			repairs[m.id] = m.repairs
		}
	}
	return repairs
}

// report draws up the model's result. Problem, which may be nil, is why the audit stopped short.
func (a *auditor) report(problem error) *Model {
	m := &Model{
		Name: a.model.Label, id: a.model.ID, Counts: map[Outcome]int{}, Partitions: []Partition{},
		ColumnsGained: render.Each(a.gained, manifest.Scrub), ColumnsLost: render.Each(a.lost, manifest.Scrub),
		ColumnsDiffer: len(a.gained) > 0 || (len(a.lost) > 0 && !a.keepsLost),
	}
	if problem != nil {
		m.Reason = reasonOf(problem)
		m.failed = outcomeOf(problem) == Failed
	}
	var repairs []*part
	for _, p := range a.audited {
		result := a.resultOf(p, cmp.Or(p.problem, problem))
		m.Partitions = append(m.Partitions, result)
		m.Counts[result.Outcome]++
		m.failed = m.failed || result.Outcome == Failed
		if result.Outcome == Differs {
			repairs = append(append(repairs, p), a.writers[p.id()]...)
		}
	}
	m.repairs = windowsOf(union(repairs))
	compared := m.Counts[Equal] + m.Counts[Differs]
	if compared == 0 && len(m.Partitions) > 0 && !slices.ContainsFunc(m.Partitions, func(p Partition) bool { return p.Reason != m.Partitions[0].Reason }) {
		m.Reason = m.Partitions[0].Reason
	}
	if compared > 0 && a.time == nil {
		m.Note = "it has no partition column of a date or time type, so it was compared by key, and stored rows whose key no partition gives were not seen"
	}
	return m
}

func (a *auditor) resultOf(p *part, problem error) Partition {
	result := Partition{
		Name: a.name(p), Start: p.window.Start, End: p.window.End, Outcome: Equal,
		Open: p.status.State == ledger.Open || p.window.End.After(a.Graph.Range.Now),
	}
	switch {
	case problem != nil:
		result.Outcome, result.Reason = outcomeOf(problem), reasonOf(problem)
	case p.found.any():
		result.Outcome, result.Reason = Differs, p.note
		result.Added, result.Removed, result.Changed = p.found.count(Added), p.found.count(Removed), p.found.count(Changed)
		result.Columns, result.Examples = render.Each(p.found.columns, manifest.Scrub), p.found.examples
	}
	return result
}

func outcomeOf(problem error) Outcome {
	if errors.As(problem, new(obstacle)) {
		return NotCompared
	}
	return Failed
}

// reasonOf leaves out the lines in which a warehouse quotes the statement, since that is ours and not the model's.
func reasonOf(problem error) string {
	reason, _, _ := strings.Cut(manifest.Scrub(problem.Error()), "\n\nLINE ")
	return strings.Join(strings.Fields(reason), " ")
}
