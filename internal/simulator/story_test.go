package simulator

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// play builds some partitions, has a few things happen, retries whatever is left, and lets the data drift.
func (s *simulation) play() error {
	s.clock = s.partitions - s.dice.IntN(3)
	if err := s.open(); err != nil {
		return err
	}
	for range s.dice.between(1, 3) {
		if err := pick(s.dice, s.moves()...)(); err != nil {
			return err
		}
		// What another call does to a refresh that cannot finish is not defined.
		if s.refreshing != nil {
			return nil
		}
	}
	if s.troubled {
		if err := s.call(s.request(retry)); err != nil {
			return err
		}
	}
	// A fault or a fraction has each rebuild refused.
	if !s.exists || s.fault != sound || s.fractional {
		return nil
	}
	for range pick(s.dice, 1, 1, 2) {
		if err := s.drift(); err != nil {
			return err
		}
	}
	return nil
}

// open makes the first call. It often leaves gaps on both sides.
func (s *simulation) open() error {
	from := 0
	if s.dice.oneIn(3) {
		from = s.dice.between(1, s.clock-1)
	}
	to := s.clock
	if s.dice.oneIn(3) {
		to = s.dice.between(from+1, s.clock)
	}
	s.openedFrom = from
	s.openedTo = to
	r := s.rangeRequest(from, to)
	if s.dice.oneIn(5) {
		return s.withAccident(r)
	}
	return s.call(r)
}

// moves lists what may happen next, each as often as it should be drawn.
func (s *simulation) moves() []func() error {
	moves := []func() error{s.runSomeRange, s.runSomeRange, s.runSomeRange, s.runAutomatic, s.runAutomatic}
	if !s.exists {
		return moves
	}
	moves = append(moves, s.refresh)
	if s.fault != sound || s.ownTable != ignoresOwnTable || s.strays {
		return moves
	}
	if !s.edited {
		moves = append(moves, s.addColumn)
	}
	// Without the ledger, only a time column or a key of its own shows whose a row is.
	if !s.troubled && (s.hasTimeColumn() || (s.hasUsableKey() && !s.sharesKeys() && s.trimmedBelow == 0)) {
		moves = append(moves, s.dropLedger)
	}
	// A key that leaves one partition falls back on an earlier one's row.
	if s.key == customerKey && s.hasTimeColumn() && !s.ledgerDropped && !s.troubled && len(s.events) > 1 {
		return append(moves, s.deleteEvent, s.deleteEvent, s.deleteEvent)
	}
	if s.sharesKeys() || s.trimmedBelow > 0 || len(s.events) < 2 {
		return moves
	}
	moves = append(moves, s.deleteEvent, s.deleteEvent, s.updateEvent)
	if !s.fractional {
		moves = append(moves, s.addFraction)
	}
	if s.hasTimeColumn() || !s.ledgerDropped {
		moves = append(moves, s.trimSource)
	}
	return moves
}

func (s *simulation) request(c command) request {
	r := request{
		Dir:     s.project.Dir,
		Command: c,
		Now:     s.start(s.clock).Add(5 * time.Minute),
		Threads: pick(s.dice, 1, 2, 4),
		Without: s.without,
	}
	if s.reader != noReader && c != retry {
		r.Select = pick(s.dice, nil, nil, []string{facts}, []string{facts + "+"})
	}
	return r
}

func (s *simulation) rangeRequest(from, to int) request {
	r := s.request(runRange)
	r.Start = s.start(from)
	r.End = s.start(to)
	return r
}

func (s *simulation) rerun(part int) error {
	s.clock = max(s.clock, part+1)
	return s.call(s.rangeRequest(part, part+1))
}

func (s *simulation) runSomeRange() error {
	from := s.dice.IntN(s.clock)
	to := min(s.clock, from+pick(s.dice, 1, 1, 2, 3, 8))
	return s.perhapsWithAccident(s.rangeRequest(from, to))
}

func (s *simulation) runAutomatic() error {
	commands := []command{runMissing, runSchedule}
	if s.reader != noReader || s.ownTable != ignoresOwnTable {
		commands = append(commands, runStale)
	}
	c := pick(s.dice, commands...)
	if c == runSchedule {
		s.clock = s.dice.between(s.clock, s.partitions)
	}
	return s.perhapsWithAccident(s.request(c))
}

func (s *simulation) perhapsWithAccident(r request) error {
	if s.dice.oneIn(3) {
		return s.withAccident(r)
	}
	return s.call(r)
}

// withAccident breaks a call, mends the cause, and may retry at once.
func (s *simulation) withAccident(r request) error {
	var err error
	hasFragileHook := s.hook == fragilePreHook || s.hook == fragilePostHook
	switch {
	case hasFragileHook && !s.dice.oneIn(3):
		err = s.withBrokenHook(r)
	case s.dice.oneIn(8):
		err = s.withKill(r)
	case s.dice.oneIn(3):
		s.release()
		err = s.check(r.cancelledAt(s.ctx, s.dice.between(1, 4)))
	default:
		err = s.withBrokenSelect(r)
	}
	if err == nil && (s.refreshing != nil || s.dice.oneIn(2)) {
		return s.call(s.request(retry))
	}
	return err
}

func (s *simulation) withBrokenHook(r request) error {
	s.change("the hook fails", "update raw.hook set word = 'broken'")
	s.hookBroken = true
	err := s.call(r)
	s.hookBroken = false
	s.project.DB.MustExec("update raw.hook set word = '1'")
	return err
}

func (s *simulation) withBrokenSelect(r request) error {
	from := 0
	if r.Command == runRange {
		from = s.partitionAt(r.Start)
	}
	// It may lie past the range, where only a repeat meets it.
	part := min(s.clock-1, from+s.dice.IntN(4))
	s.change(fmt.Sprintf("the SELECT of %d fails", part), fmt.Sprintf("insert into raw.broken values (%d)", part))
	s.selectBroken = true
	err := s.call(r)
	s.selectBroken = false
	s.project.DB.MustExec("delete from raw.broken")
	return err
}

func (s *simulation) withKill(r request) error {
	s.release()
	s.log = append(s.log, "the next call is killed")
	o, err := r.killedAt(s.ctx, s.dice.between(1, 4), time.Duration(s.dice.IntN(3000))*time.Microsecond)
	if err != nil {
		return err
	}
	return s.check(o)
}

func (s *simulation) refresh() error {
	// With older debts, a retry could not be told from the refresh's own.
	if s.troubled {
		return s.call(s.request(retry))
	}
	db := s.project.DB
	s.change("a view is made on the table", "create view raw.onlooker as select id from mart.facts")
	r := s.request(fullRefresh)
	call := s.call
	if s.dice.oneIn(2) {
		call = s.withAccident
	}
	if err := call(r); err != nil {
		return err
	}
	if err := db.Exec("select id from raw.onlooker"); err != nil {
		return fmt.Errorf("the view no longer works: %w", err)
	}
	if !slices.Equal(db.Rows("select id from raw.onlooker order by id"), db.Rows("select id from mart.facts order by id")) {
		return errors.New("the view no longer shows the table")
	}
	return db.Exec("drop view raw.onlooker")
}

func (s *simulation) dropLedger() error {
	s.change("the ledger is dropped", "drop table if exists mart.dbtpart_ledger; drop table if exists mart.dbtpart_ledger_summary")
	s.ledgerDropped = true
	s.forgetBuilds()
	return pick(s.dice, s.runSomeRange, s.runAutomatic)()
}

func (s *simulation) addColumn() error {
	s.edited = true
	s.log = append(s.log, "the model gets the column "+addedColumn)
	s.project.Define(s.nodes()...)
	if err := s.rerun(s.dice.IntN(s.clock)); err != nil {
		return err
	}
	return s.call(s.request(runChanged))
}

func (s *simulation) deleteEvent() error { return s.rerun(s.deleteRow()) }

func (s *simulation) updateEvent() error { return s.rerun(s.raiseRow(100)) }

// addFraction gives the source a value that the table's integer column would round.
func (s *simulation) addFraction() error {
	s.fractional = true
	s.project.DB.MustExec("alter table raw.events alter column amount type decimal(12, 2)")
	s.doubt(facts) // each row now reads otherwise
	return s.rerun(s.raiseRow(25))
}

func (s *simulation) trimSource() error {
	last := s.purgeRows()
	if s.dice.oneIn(2) {
		return s.runAutomatic()
	}
	if err := s.rerun(pick(s.dice, last, s.dice.IntN(last+1))); err != nil {
		return err
	}
	// The refusal may have left a failed partition, which is what an automatic call looks for.
	if s.dice.oneIn(2) {
		return s.runAutomatic()
	}
	return nil
}

func (s *simulation) change(what, sql string) {
	s.log = append(s.log, what)
	s.project.DB.MustExec(sql)
}

// release lets the runner open DuckDB's file.
func (s *simulation) release() {
	if s.adapter == "duckdb" {
		s.project.DB.Release()
	}
}

func (s *simulation) call(r request) error {
	s.release()
	return s.check(r.cancelledAt(s.ctx, 0))
}
