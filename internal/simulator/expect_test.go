package simulator

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/run"
)

// expect returns each history that a call may have left, going by what it reported.
func (s *simulation) expect(o *outcome) []history {
	if o.Command == fullRefresh || s.refreshing != nil {
		return s.expectRefresh(o)
	}
	histories := s.histories
	exists := s.exists
	var reported []int
	for _, e := range o.eventsOf(run.PartitionEvent, facts) {
		part := s.partitionAt(e.Start)
		switch {
		case wrote(e):
			histories = s.afterWrite(histories, part, exists)
			reported = append(reported, part)
			exists = true
		case e.State == ledger.Failed && s.hookBroken && s.hook == fragilePostHook && !isRefusal(e.Message):
			histories = s.afterWrite(histories, part, exists) // the hook runs after the commit
			exists = true
		}
	}
	if !o.interrupted {
		return histories
	}
	// A commit may have gone through unreported.
	for _, part := range s.inReach(o) {
		if !slices.Contains(reported, part) || s.sharesKeys() {
			histories = distinct(slices.Concat(histories, s.afterWrite(histories, part, exists)))
		}
		if !exists {
			break // the first partition runs alone
		}
	}
	return histories
}

// inReach lists the partitions that a call may have set out to write.
func (s *simulation) inReach(o *outcome) (parts []int) {
	for part := range maxPartitions {
		reaches := func(plan run.Event) bool {
			return !s.start(part).Before(plan.Start) && (s.sharesKeys() || s.start(part).Before(plan.End))
		}
		if slices.ContainsFunc(o.eventsOf(run.PlanEvent, facts), reaches) {
			parts = append(parts, part)
		}
	}
	return parts
}

func (s *simulation) afterWrite(histories []history, part int, incremental bool) (next []history) {
	for _, h := range histories {
		fresh := s.rowsAfter(h, s.events, part, incremental)
		for _, rows := range s.versions(part, h[part], fresh) {
			h[part] = rows
			next = append(next, h)
		}
	}
	return distinct(next)
}

// versions lists what a partition may hold once it is written again.
func (s *simulation) versions(part int, old, fresh []row) [][]row {
	replacesByRow := s.key != slotKey && !s.groupsByCustomer()
	switch {
	case s.lostToTrim(old) && replacesByRow:
		return [][]row{s.overlay(old, fresh)}
	case s.lostToTrim(old):
		return [][]row{old}
	case s.strays:
		strayed := where(old, func(r row) bool { return r.slot < s.slotAt(part) })
		return [][]row{fresh, s.overlay(strayed, fresh), s.overlay(old, fresh)}
	case s.looksBack, s.ownTable != ignoresOwnTable && !s.hasTimeColumn():
		// No window is known to be the partition's own.
	case s.key == noKey, s.strategy == microbatch, s.sharesKeys(), s.hasTimeColumn() && s.builds[facts][part].recorded:
		return [][]row{fresh}
	}
	// As dbt does, a key may keep the rows that left the source.
	return [][]row{fresh, s.overlay(old, fresh)}
}

func (s *simulation) lostToTrim(rows []row) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return r.id < s.trimmedBelow })
}

// expectRefresh is for a full refresh and its retry. The table is either as it was or wholly new.
func (s *simulation) expectRefresh(o *outcome) []history {
	if o.Command == fullRefresh {
		if len(o.eventsOf(run.PlanEvent, facts)) == 0 && !o.interrupted {
			return s.histories
		}
		s.refreshing = s.refreshed()
		s.refreshBegan = !o.interrupted || slices.ContainsFunc(o.events, wrote)
	}
	// A refresh that was stopped before it reached the ledger leaves nothing to retry.
	if o.Command == retry && !s.refreshBegan && len(o.eventsOf(run.PlanEvent, facts)) == 0 {
		s.refreshing = nil
		return s.histories
	}
	isUnwritten := func(e run.Event) bool { return !wrote(e) }
	switch {
	case o.interrupted, s.hookBroken && s.hook == fragilePostHook:
		return append(slices.Clone(s.histories), *s.refreshing)
	case o.err != nil, slices.ContainsFunc(o.eventsOf(run.PartitionEvent, facts), isUnwritten):
		return s.histories
	}
	rebuilt := *s.refreshing
	s.refreshing = nil
	for part := range s.clock {
		s.builds[facts][part].recorded = true
	}
	if o.Command == retry && slices.ContainsFunc(s.histories, rebuilt.equal) {
		return s.afterRepeats(rebuilt, o)
	}
	return []history{rebuilt}
}

// afterRepeats allows for a retry that ran partitions on a table that had been swapped in already.
func (s *simulation) afterRepeats(rebuilt history, o *outcome) []history {
	repeated := []history{rebuilt}
	for _, e := range o.eventsOf(run.PartitionEvent, facts) {
		repeated = s.afterWrite(repeated, s.partitionAt(e.Start), true)
	}
	return append(repeated, rebuilt)
}

// refreshed returns the history of a full refresh at the present clock.
func (s *simulation) refreshed() *history {
	var h history
	end := s.clock
	if s.strategy == microbatch {
		end++ // dbt also builds the open batch
	}
	for part := range end {
		h[part] = s.rowsAfter(h, s.events, part, s.strategy != microbatch && part > 0)
	}
	return &h
}

func (h history) equal(other history) bool {
	return slices.EqualFunc(h[:], other[:], slices.Equal)
}

func distinct(histories []history) (unique []history) {
	for _, h := range histories {
		if !slices.ContainsFunc(unique, h.equal) {
			unique = append(unique, h)
		}
	}
	return unique
}
