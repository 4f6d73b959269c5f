package simulator

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/run"
)

// build is what the reference knows of a partition's last write.
type build struct {
	written bool
	// recorded is set if the ledger is sure to know it.
	recorded bool
	open     bool
	// unsure is set if the runner may have a cause to repeat it that the reference does not follow, such as a debt.
	unsure bool
	// lost is set if its rows were removed from the table.
	lost bool
	inputs
}

// inputs are what a partition reads: rows of the source, and rows of facts.
type inputs struct {
	events []event
	rows   []row
}

func (a inputs) equal(b inputs) bool {
	return slices.Equal(a.events, b.events) && slices.Equal(a.rows, b.rows)
}

type builds [maxPartitions]build

// inputsOf returns what a partition would read now, given the rows of facts.
func (s *simulation) inputsOf(model string, part int, parent []row) inputs {
	if model == reader {
		return inputs{rows: s.readerInput(parent, part)}
	}
	read := inputs{events: s.eventsOf(s.events, part)}
	if s.ownTable != ignoresOwnTable {
		read.rows = s.before(s.histories[0], part)
	}
	return read
}

// partitionsOf lists the partitions of a model's events that have some quality.
func (s *simulation) partitionsOf(o *outcome, kind, model string, holds func(run.Event) bool) (parts []int) {
	events := where(o.eventsOf(kind, model), holds)
	for part := range maxPartitions {
		covers := func(e run.Event) bool { return !s.start(part).Before(e.Start) && s.start(part).Before(e.End) }
		if slices.ContainsFunc(events, covers) {
			parts = append(parts, part)
		}
	}
	return parts
}

func anyEvent(run.Event) bool { return true }

// noteBuilds takes in what a call wrote, and what it may have left owed.
func (s *simulation) noteBuilds(o *outcome, seen *observed) {
	for model, known := range s.builds {
		open := s.partitionsOf(o, run.PartitionEvent, model, func(e run.Event) bool { return e.State == ledger.Open })
		for _, part := range s.partitionsOf(o, run.PartitionEvent, model, wrote) {
			known[part] = build{
				written:  true,
				recorded: true,
				open:     slices.Contains(open, part),
				inputs:   s.inputsOf(model, part, seen.tables[facts]),
			}
		}
		if o.succeeded() {
			continue
		}
		for part := range known {
			known[part].unsure = known[part].unsure || s.mayOwe(o, model, part)
		}
	}
	// A new table may have other columns, which the reference's rows do not show.
	if o.Command == fullRefresh && (s.edited || s.fractional) {
		s.doubt(reader)
	}
}

// mayOwe holds if a call that did not succeed may have left a partition owed, or written it unreported.
func (s *simulation) mayOwe(o *outcome, model string, part int) bool {
	// The plan of one model may be recorded before that of the other is reported.
	if o.interrupted || o.err != nil || o.Command == fullRefresh || s.sharesKeys() || s.ownTable != ignoresOwnTable {
		return true
	}
	return slices.Contains(s.partitionsOf(o, run.PartitionEvent, model, func(e run.Event) bool { return !wrote(e) }), part)
}

func (s *simulation) doubt(model string) {
	for part := range maxPartitions {
		s.builds[model][part].unsure = true
	}
}

// forgetBuilds follows the loss of the ledger. A reader that was up to date stays judged, as only dbtpart rewrites its input.
func (s *simulation) forgetBuilds() {
	for part := range maxPartitions {
		s.builds[facts][part].recorded = false
		b := &s.builds[reader][part]
		b.recorded = b.recorded && !b.unsure && b.equal(s.inputsOf(reader, part, s.tables[facts]))
	}
	s.doubt(reader)
}

// wasPurged holds if the first row that a partition read is gone, and nothing older is left.
func (s *simulation) wasPurged(part int) bool {
	read := s.builds[facts][part].events
	return len(read) > 0 && read[0].id < s.trimmedBelow
}

// mayLookPurged holds if a partition has lost rows, and the older ones are so few that a purge may have left them.
func (s *simulation) mayLookPurged(part int) bool {
	read := s.builds[facts][part].events
	isKept := func(e event) bool {
		return slices.ContainsFunc(s.events, func(other event) bool { return other.id == e.id })
	}
	if len(where(read, isKept)) == len(read) {
		return false
	}
	older := where(s.events, func(e event) bool { return e.part < part-1 || (e.part < part && !s.looksBack) })
	isOneOfMany := func(e event) bool {
		count := len(where(older, func(other event) bool { return other.part == e.part }))
		return 5*count >= len(read) && (count > 1 || len(read) <= 2)
	}
	return s.wasPurged(part) || len(older) < 2 || !slices.ContainsFunc(older, isOneOfMany)
}
