package simulator

import (
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
)

// loseAndRecover removes rows from the tables, and has the runner bring them back.
func (s *simulation) loseAndRecover() error {
	tables := []string{facts}
	if len(s.tables[reader]) > 0 {
		tables = pick(s.dice, []string{facts}, []string{reader}, []string{facts, reader})
	}
	for _, table := range tables {
		s.loseRows(table)
	}
	if err := s.checkLossIsSeen(); err != nil {
		return err
	}
	calls := pick(s.dice,
		[]command{runMissing, runStale},
		[]command{runSchedule, runMissing, runStale},
		[]command{runStale, runMissing, runStale})
	for _, c := range calls {
		if err := s.callForAll(c); err != nil {
			return err
		}
		s.lostOlderVersions = s.lostOlderVersions && c != runMissing
	}
	return nil
}

// drawLoss draws only the losses that are sure to be seen.
func (s *simulation) drawLoss(table string) (from, to int) {
	if s.dice.oneIn(2) || !s.hasTimeColumn() || len(s.tables[table]) == 0 {
		return 0, maxPartitions
	}
	from = s.partitionOf(table, pick(s.dice, s.tables[table]...))
	if s.key == customerKey {
		return from, maxPartitions
	}
	return from, from + s.dice.between(1, 2)
}

func (s *simulation) loseRows(table string) {
	from, to := s.drawLoss(table)
	isLost := func(r row) bool {
		part := s.partitionOf(table, r)
		return part >= from && part < to
	}
	condition := fmt.Sprintf("part >= %d and part < %d", from, to)
	if table == reader && s.reader == totalsReader {
		condition = fmt.Sprintf("slot >= '%s' and slot < '%s'", s.slotAt(from), s.slotAt(to))
	}
	s.change(fmt.Sprintf("%s loses the rows of [%d, %d)", table, from, to), "delete from mart."+table+" where "+condition)
	lost := where(s.tables[table], isLost)
	s.tables[table] = without(s.tables[table], lost)
	for _, r := range lost {
		s.builds[table][s.partitionOf(table, r)].lost = true
	}
	if table == reader {
		return
	}
	// The older versions of a lost row do not come back by themselves.
	for i := range s.histories {
		for part, rows := range s.histories[i] {
			kept := where(rows, func(r row) bool { return !s.hasKey(lost, s.keyOf(r)) })
			s.histories[i][part] = kept
			if len(kept) < len(rows) && s.sharesKeys() {
				s.builds[facts][part].unsure = true
				s.lostOlderVersions = true
			}
		}
	}
}

func (s *simulation) isLost(table string) bool {
	return slices.ContainsFunc(s.builds[table][:], func(b build) bool { return b.lost && b.recorded })
}

func (s *simulation) checkLossIsSeen() error {
	statuses, err := s.status(s.request(runMissing))
	if err != nil {
		return fmt.Errorf("status failed: %w", err)
	}
	for _, table := range []string{facts, reader} {
		for _, p := range statuses[table] {
			part := s.partitionAt(p.Start)
			// A neighbour's strays keep the window from being empty.
			if part >= 0 && (!s.strays || table != facts) && s.builds[table][part].lost && p.State == ledger.Done && !p.Stale {
				return fmt.Errorf("status gives a partition as done whose rows are gone: %s/%d", table, part)
			}
		}
	}
	return nil
}

// catchUpSeesLoss holds if a watched partition is lost, or the whole table. It then looks at all the others.
func (s *simulation) catchUpSeesLoss(table string) bool {
	for part, b := range s.builds[table] {
		if b.lost && b.recorded && s.isWatched(part) {
			return true
		}
	}
	return len(s.tables[table]) == 0
}

// isLostOldEnd holds for a loss that looks like retention: no older rows are left, and more than one call of dbt would write.
func (s *simulation) isLostOldEnd(table string, part int) bool {
	var left []int
	for _, r := range s.tables[table] {
		left = append(left, s.partitionOf(table, r))
	}
	slices.Sort(left)
	oneCall := 1
	if (table == facts && s.strategy == microbatch) || (table == reader && s.reader == copyReader) {
		oneCall++ // the lookback
	}
	return len(slices.Compact(left)) > oneCall && part < left[0]
}
