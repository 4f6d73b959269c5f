package state

import (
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

// The detectors. The last two need a report with its staleness.
var (
	Gaps = detect("it is missing, failed or was left open", func(s Status) bool {
		return s.State == ledger.Missing || s.State == ledger.Failed || s.State == ledger.Open
	})
	Unreached     = detect("a run planned it and did not get there", func(s Status) bool { return s.Pending })
	ChangedInputs = detect("an input was written after it", func(s Status) bool { return s.Stale })
	ChangedLogic  = detect("earlier logic built it", func(s Status) bool { return s.Changed })
)

func detect(reason string, holds func(Status) bool) Detector {
	return func(model *Report, within partition.Window) (findings []Finding) {
		for _, window := range Where(cut(model.Spans, within), holds) {
			findings = append(findings, Finding{window, reason})
		}
		return findings
	}
}

// Detect returns the time in which any of the detectors has a finding.
func Detect(model *Report, within partition.Window, detectors ...Detector) []partition.Window {
	var windows []partition.Window
	for _, detector := range detectors {
		for _, finding := range detector(model, within) {
			windows = append(windows, finding.Window)
		}
	}
	return partition.Merge(windows, 0)
}
