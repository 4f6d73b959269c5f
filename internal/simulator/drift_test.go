package simulator

// drift lets the source and the tables change behind the runner's back, and leaves it to find out.
func (s *simulation) drift() error {
	// The rows of a purged source cannot be built again, and without the ledger no loss can be told.
	losesRows := s.trimmedBelow == 0 && !s.ledgerDropped && s.dice.oneIn(3)
	if !losesRows || s.dice.oneIn(2) {
		for range s.dice.between(1, 4) {
			pick(s.dice, s.sourceChanges(!losesRows)...)()
		}
	}
	if losesRows {
		return s.loseAndRecover()
	}
	if s.dice.oneIn(2) {
		if err := s.runMeanwhile(); err != nil {
			return err
		}
	}
	return s.callForAll(runStale)
}

// sourceChanges lists what may happen to the source next, each as often as it should be drawn.
func (s *simulation) sourceChanges(mayPurge bool) []func() {
	changes := []func(){s.insertLateRow, s.insertLateRow, func() { s.raiseRow(100) }}
	if len(s.events) < 2 {
		return changes
	}
	// A deleted shared key falls back on an earlier partition's row, which must be known and not purged.
	fallsBack := s.key == customerKey
	if !fallsBack || (s.hasTimeColumn() && !s.ledgerDropped && s.trimmedBelow == 0) {
		changes = append(changes, func() { s.deleteRow() }, s.deletePartition)
	}
	if mayPurge && (s.hasTimeColumn() || !s.ledgerDropped) && (!fallsBack || len(s.departed) == 0) {
		changes = append(changes, func() { s.purgeRows() })
	}
	return changes
}

// runMeanwhile makes a call that may mend some of the drift, and must not hide the rest.
func (s *simulation) runMeanwhile() error {
	c := pick(s.dice, runSchedule, runSchedule, runStale, runRange)
	switch {
	case c == runRange && !s.sharesKeys():
		return s.runSomeRange()
	case c == runSchedule:
		s.clock = min(s.partitions, s.clock+s.dice.IntN(2))
		return s.perhapsWithAccident(s.request(c))
	}
	return s.perhapsWithAccident(s.request(runStale))
}

func (s *simulation) callForAll(c command) error {
	r := s.request(c)
	r.Select = nil
	return s.call(r)
}
