package state

import (
	"cmp"
	"slices"
	"sort"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// Finding is neighbouring partitions that should be built, and why.
type Finding struct {
	partition.Window
	Reason string
}

// Detector finds the partitions of a model, within a span, that should be built for one kind of reason.
type Detector func(model *Report, within partition.Window) []Finding

// The detectors. The last three need a report with its staleness.
var (
	Gaps = detect("it is missing, failed or was left open", isGap)
	// NewGaps leaves alone the old end of a table, where retention has removed the rows.
	NewGaps       = detect("it is missing, failed or was left open", func(s Status) bool { return isGap(s) && !s.Marks.Aged })
	Unreached     = detect("it was marked to be rebuilt, or a run planned it and did not get there", func(s Status) bool { return s.Pending })
	ChangedInputs = detect("an input was rewritten", func(s Status) bool { return s.Stale })
	ChangedLogic  = detect("earlier logic built it", func(s Status) bool { return s.Changed })
	Unrecorded    = detect("plain dbt built it, by logic that is not known", isUnrecorded)
)

func isGap(s Status) bool {
	return s.State == ledger.Missing || s.State == ledger.Failed || s.State == ledger.Open
}

func detect(reason string, holds func(Status) bool) Detector {
	return func(model *Report, within partition.Window) (findings []Finding) {
		for _, span := range cut(model.Spans, within) {
			if holds(span.Status) {
				findings = append(findings, Finding{span.Window, cmp.Or(span.Reason, reason)})
			}
		}
		return findings
	}
}

// Findings are ascending, and do not overlap.
type Findings []Finding

// Detect returns what the detectors find. Where several do, the first gives the reason.
func Detect(model *Report, within partition.Window, detectors ...Detector) (findings Findings) {
	for _, detector := range detectors {
		taken := findings.Windows()
		for _, finding := range detector(model, within) {
			for _, window := range finding.Gaps(taken) {
				findings = append(findings, Finding{window, finding.Reason})
			}
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int { return a.Start.Compare(b.Start) })
	return findings
}

// Windows returns the time that the findings cover.
func (f Findings) Windows() []partition.Window {
	windows := make([]partition.Window, len(f))
	for i, finding := range f {
		windows[i] = finding.Window
	}
	return partition.Merge(windows, 0)
}

// ReasonFor returns the reason of the first finding that touches a window, or "".
func (f Findings) ReasonFor(window partition.Window) string {
	i := sort.Search(len(f), func(i int) bool { return f[i].End.After(window.Start) })
	if i < len(f) && f[i].Start.Before(window.End) {
		return f[i].Reason
	}
	return ""
}
