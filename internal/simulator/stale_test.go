package simulator

import (
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/state"
)

// watched is the number of partitions that a scheduled run looks at: by default three days' worth.
func (d *design) watched() int {
	switch {
	case d.watch > 0:
		return d.watch
	case d.grain == "hour":
		return 3 * 24
	}
	return 3
}

func (s *simulation) isWatched(part int) bool { return part >= s.clock-s.watched() }

// mayBeWatched counts back from the newest partition that was built, which after a pause is not the latest.
func (s *simulation) mayBeWatched(part int) bool {
	later := s.builds[facts][min(part+s.watched(), s.clock):s.clock]
	return !slices.ContainsFunc(later, func(b build) bool { return b.recorded && !b.lost })
}

func (o *outcome) selects(model string) bool {
	return model == facts || !slices.Equal(o.Select, []string{facts})
}

// checkAutomaticChoice requires that a call without a range runs what has changed or is missing, and nothing else.
func (s *simulation) checkAutomaticChoice(o *outcome, seen *observed) error {
	if s.fault != sound || s.refreshing != nil || !slices.Contains([]command{runStale, runSchedule, runMissing}, o.Command) {
		return nil
	}
	for _, m := range s.models() {
		reported := s.partitionsOf(o, run.PartitionEvent, m.name, anyEvent)
		written := s.partitionsOf(o, run.PartitionEvent, m.name, wrote)
		for part := range s.clock {
			now := s.inputsOf(m.name, part, seen.tables[facts])
			if slices.Contains(written, part) && !o.interrupted && !s.mayRun(o, m.name, part, now) {
				return fmt.Errorf("a partition ran without cause: %s/%d", m.name, part)
			}
			cause := s.causeToRun(o, m.name, part, now)
			if cause != "" && o.succeeded() && o.selects(m.name) && !slices.Contains(reported, part) {
				return fmt.Errorf("a partition was left out although %s: %s/%d", cause, m.name, part)
			}
		}
	}
	return nil
}

func (s *simulation) mayRun(o *outcome, model string, part int, now inputs) bool {
	b := s.builds[model][part]
	fillsGaps := o.Command != runStale
	switch {
	case b.unsure, b.open:
		return true
	case !b.written:
		return fillsGaps || (model == reader && s.readsARewrite(o, part)) || s.ownTable != ignoresOwnTable
	case o.Command == runSchedule && part >= s.clock-1:
		return true
	case fillsGaps && !b.recorded:
		return true // it may have been empty, or be the newest batch
	case model == facts && s.sharesKeys() && s.mayBeRepeated(o, part):
		return true
	case fillsGaps && model == facts && s.followsALoss(part):
		return true
	case b.lost:
		return o.Command != runSchedule || !s.isLostOldEnd(model, part) || s.sharesKeys() || s.strays || !b.equal(now)
	case !slices.Equal(b.rows, now.rows):
		return true
	case model == reader, s.wasPurged(part):
		return false
	}
	return !b.equal(now) && (o.Command == runStale || (o.Command == runSchedule && s.mayBeWatched(part)))
}

// followsALoss holds if a partition reads lost rows of its own table, or if its window may have lost a neighbour's strays.
func (s *simulation) followsALoss(part int) bool {
	isLost := func(b build) bool { return b.lost }
	if s.strays {
		return s.isLost(facts)
	}
	return s.ownTable != ignoresOwnTable && slices.ContainsFunc(s.builds[facts][:part], isLost)
}

// readsARewrite holds if the call wrote a partition of facts that one of the reader reads.
func (s *simulation) readsARewrite(o *outcome, part int) bool {
	return slices.ContainsFunc(s.partitionsOf(o, run.PartitionEvent, facts, wrote), func(parent int) bool {
		return parent <= part && parent >= part-s.readsBefore
	})
}

// mayBeRepeated holds if another partition of the call has or had one of this one's keys.
func (s *simulation) mayBeRepeated(o *outcome, part int) bool {
	keysOf := func(part int) []row {
		return slices.Concat(s.rowsOf(s.events, part, true), s.rowsOf(s.builds[facts][part].events, part, true))
	}
	return slices.ContainsFunc(s.partitionsOf(o, run.PartitionEvent, facts, anyEvent), func(other int) bool {
		return other != part && s.shareAKey(keysOf(part), keysOf(other))
	})
}

// causeToRun says why a call must run a partition, or returns "".
func (s *simulation) causeToRun(o *outcome, model string, part int, now inputs) string {
	b := s.builds[model][part]
	hasRows := len(now.events)+len(now.rows) > 0
	switch {
	case o.Command == runMissing && !b.written && !b.unsure && hasRows && s.trimmedBelow == 0 && !s.ledgerDropped:
		return "it was never built"
	case !b.recorded:
		return ""
	case b.lost && (s.strays || s.looksBack):
		return "" // a neighbour's strays may hide the loss
	case b.lost && o.Command == runMissing:
		return "its rows are gone"
	case b.lost && o.Command == runSchedule && s.catchUpSeesLoss(model) && !s.isLostOldEnd(model, part):
		return "its rows are gone"
	case s.key == customerKey && s.isLost(facts):
		return "" // one whose rows had all been taken over now looks missing too
	case b.lost, b.unsure, model == facts && s.mayLookPurged(part), model == reader && s.isLost(facts):
		return ""
	case o.Command == runStale && !slices.Equal(b.events, now.events):
		return "its source changed"
	case o.Command == runSchedule && s.isWatched(part) && len(b.events) != len(now.events):
		return "its source gained or lost rows"
	case o.Command == runSchedule && s.isWatched(part) && model == reader && !b.equal(now):
		return "its input was rewritten"
	}
	return ""
}

// checkRecompute requires that --stale leaves the rows of one build from the source as it is.
func (s *simulation) checkRecompute(o *outcome, seen *observed) error {
	if o.Command != runStale || !o.succeeded() || s.fault != sound || s.refreshing != nil || s.isLost(facts) || s.lostOlderVersions || s.fractional {
		return nil
	}
	table := unbranched(seen.tables[facts])
	var missing, extra []row
	isRight := func(h history) bool {
		want := unbranched(s.inOrder(s.recomputed(h)))
		missing = without(want, table)
		extra = where(without(table, want), func(r row) bool { return !s.mayLinger(r, want) })
		return len(missing)+len(extra) == 0
	}
	if !slices.ContainsFunc(s.histories, isRight) {
		return wrongRows(facts+" after --stale", missing, extra)
	}
	for part, b := range s.builds[reader][:s.clock] {
		hasFailed := func(p state.PartitionReport) bool { return p.State == ledger.Failed && p.Start.Equal(s.start(part)) }
		if !b.recorded || b.lost || !o.selects(reader) || (s.ledgerDropped && slices.ContainsFunc(seen.statuses[reader], hasFailed)) {
			continue
		}
		stored := where(seen.tables[reader], func(r row) bool { return s.partitionOf(reader, r) == part })
		want := s.readerRows(seen.tables[facts], part)
		if !slices.Equal(stored, want) {
			return wrongRows(fmt.Sprintf("%s/%d after --stale", reader, part), without(want, stored), without(stored, want))
		}
	}
	return nil
}

// recomputed builds again each partition of a history that can be judged.
func (s *simulation) recomputed(h history) history {
	for part, b := range s.builds[facts][:s.clock] {
		if b.recorded && !s.mayLookPurged(part) && !s.lostToTrim(h[part]) {
			h[part] = s.rowsAfter(h, s.events, part, true)
		}
	}
	return h
}

// mayLinger holds for a row that has left the source, where the runner cannot know whose it is.
func (s *simulation) mayLinger(r row, want []row) bool {
	cannotTell := !s.hasTimeColumn() || s.ledgerDropped || s.looksBack || s.strays
	return cannotTell && len(s.departed) > 0 && !s.hasKey(want, s.keyOf(r))
}

// unbranched hides whether a row was written by an incremental run, which is no input.
func unbranched(rows []row) []row {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].branch = 0
	}
	return rows
}
