package simulator

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/state"
)

// observed is the warehouse after a call.
type observed struct {
	tables         map[string][]row // with no entry for a table that does not exist
	hasAddedColumn bool
	// statuses is nil where no check needs it, since it costs as much as a call.
	statuses map[string][]state.PartitionReport
}

// check holds a call to the rule, and brings the reference up to date.
func (s *simulation) check(o *outcome) error {
	s.log = append(s.log, o.describe(s.design))
	s.tally.all.add(o.refused())
	if s.fault == sound {
		s.tally.sound.add(o.refused())
	}
	s.troubled = !o.succeeded() || (s.troubled && o.Command != retry)
	seen, err := s.observe(o)
	if err != nil {
		return err
	}
	// These judge the call by what was built before it.
	for _, check := range []func(*outcome) error{s.checkProblems, s.checkChoice, s.checkEmptyResults} {
		if err := check(o); err != nil {
			return err
		}
	}
	for _, check := range []func(*outcome, *observed) error{s.checkFacts, s.checkAutomaticChoice} {
		if err := check(o, seen); err != nil {
			return err
		}
	}
	s.noteBuilds(o, seen)
	for _, check := range []func(*outcome, *observed) error{s.checkReader, s.checkRecompute, s.checkNothingOwed, s.checkAddedColumn} {
		if err := check(o, seen); err != nil {
			return err
		}
	}
	_, s.exists = seen.tables[facts]
	s.tables = seen.tables
	return nil
}

func (s *simulation) observe(o *outcome) (seen *observed, err error) {
	if o.interrupted {
		if err := s.awaitSessions(); err != nil {
			return nil, err
		}
	}
	seen = &observed{tables: map[string][]row{}}
	if s.reader != noReader || s.edited || o.Command == retry || (s.troubled && s.sharesKeys()) {
		seen.statuses, err = s.status(o.request)
		if err != nil {
			return nil, fmt.Errorf("status failed: %w", err)
		}
	}
	columns := s.project.DB.Rows("select table_name, column_name from information_schema.columns " +
		"where table_schema = 'mart' and table_name in ('facts', 'reader') and column_name in ('id', '" + addedColumn + "')")
	seen.hasAddedColumn = slices.Contains(columns, facts+"|"+addedColumn)
	for _, name := range []string{facts, reader} {
		if slices.Contains(columns, name+"|id") {
			seen.tables[name], err = s.read(name)
			if err != nil {
				return nil, err
			}
		}
	}
	return seen, nil
}

// awaitSessions waits for PostgreSQL to finish what a broken call had sent, which may be a commit.
func (s *simulation) awaitSessions() error {
	const others = "select pid from pg_stat_activity where datname = current_database() and application_name = 'dbtpart'"
	deadline := time.Now().Add(30 * time.Second)
	for s.adapter == "postgres" && len(s.project.DB.Rows(others)) > 0 {
		if time.Now().After(deadline) {
			return errors.New("the call's sessions outlived it")
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

func (s *simulation) status(r request) (map[string][]state.PartitionReport, error) {
	opened, err := runtest.Open(r.Dir, "", r.Now)
	if err != nil {
		return nil, err
	}
	s.release()
	options := request{Now: r.Now, Threads: 1, Without: r.Without}.options()
	reports, err := run.Status(s.ctx, opened, options, true)
	statuses := map[string][]state.PartitionReport{}
	for _, report := range reports {
		if report != nil {
			statuses[report.Model] = report.Partitions
		}
	}
	return statuses, err
}

func (s *simulation) read(table string) (rows []row, err error) {
	for _, line := range s.project.DB.Rows("select slot, id, part, customer, cast(amount * 100 as bigint), branch from mart." + table) {
		slot, numbers, _ := strings.Cut(line, "|")
		r := row{slot: slot}
		if _, err := fmt.Sscanf(numbers, "%d|%d|%d|%d|%d", &r.id, &r.part, &r.customer, &r.cents, &r.branch); err != nil {
			return nil, fmt.Errorf("%s has the row %s: %w", table, line, err)
		}
		rows = append(rows, r)
	}
	return sorted(rows), nil
}

func isOwed(p state.PartitionReport) bool { return p.Pending || p.State == ledger.Failed }

// hadRows and mayHaveHadRows ask all, or any, of the histories. A row that a later partition has taken is not had.
func (s *simulation) hadRows(part int) bool {
	return !slices.ContainsFunc(s.histories, func(h history) bool { return len(without(h[part], s.inOrder(h))) == len(h[part]) })
}

func (s *simulation) mayHaveHadRows(part int) bool {
	return slices.ContainsFunc(s.histories, func(h history) bool { return len(h[part]) > 0 })
}

// checkProblems requires a cause for each error, refusal and skip, so that doing nothing is no way to pass.
func (s *simulation) checkProblems(o *outcome) error {
	if s.fault != sound || o.interrupted {
		return nil
	}
	if o.err != nil && !isRefusal(o.err.Error()) {
		return fmt.Errorf("the call failed without cause: %w", o.err)
	}
	if o.err != nil && !s.mayRefuseAny(o) {
		return fmt.Errorf("a sound call was refused: %w", o.err)
	}
	for _, e := range slices.Concat(o.eventsOf(run.PartitionEvent, facts), o.eventsOf(run.PartitionEvent, reader)) {
		part := s.partitionAt(e.Start)
		failed := e.State == ledger.Failed
		switch {
		case failed && e.Model == reader && !s.exists && o.Command == runStale: // which leaves the failed first partition of facts to a retry
		case e.State == ledger.Skipped && !o.has(ledger.Failed) && s.trimmedBelow == 0 && !s.mayLookPurged(part):
			return fmt.Errorf("a partition was skipped without cause: %s/%d: %s", e.Model, part, e.Message)
		case failed && !isRefusal(e.Message) && !s.selectBroken && !s.hookBroken:
			return fmt.Errorf("a partition failed without cause: %s/%d: %s", e.Model, part, e.Message)
		case failed && isRefusal(e.Message) && !s.mayRefuse(o, e.Model, part) && !s.mayRefuseOwnTable(part, e.Message):
			return fmt.Errorf("a sound write was refused: %s/%d: %s", e.Model, part, e.Message)
		case failed && isRefusal(e.Message) && e.Model == facts && s.isAutomatic(o, part) && s.lostToTrim(s.histories[0][part]) &&
			(s.ownTable == ignoresOwnTable || s.hadRows(part)):
			return fmt.Errorf("an automatic choice did not skip a trimmed partition: %d", part)
		}
	}
	return nil
}

func (s *simulation) mayRefuse(o *outcome, model string, part int) bool {
	rows := s.rowsOf(s.events, part, true)
	refreshes := o.Command == fullRefresh || s.refreshing != nil
	switch {
	case s.ledgerDropped, model == facts && s.mayLookPurged(part) && !s.wasPurged(part):
		return true
	case s.trimmedBelow > 0 && (refreshes || part <= s.events[0].part):
		return true
	case slices.ContainsFunc(rows, func(r row) bool { return r.cents%100 != 0 }):
		return true
	case s.edited && (o.Command == runChanged || o.Command == retry):
		return true
	case model == reader:
		return s.fractional || s.trimmedBelow > 0 || (s.reader == copyReader && len(s.departed) > 0 && o.Command != runStale)
	case len(rows) == 0 && s.mayHaveHadRows(part):
		return o.Command != runStale || !s.hasTimeColumn() || s.strays || s.looksBack
	}
	return !s.hasUsableKey() && !s.hasTimeColumn()
}

func (s *simulation) mayRefuseAny(o *outcome) bool {
	for part := range maxPartitions {
		if s.mayRefuse(o, facts, part) {
			return true
		}
	}
	return false
}

// isAutomatic holds if nobody named the partition. A scheduled run names its latest ones.
func (s *simulation) isAutomatic(o *outcome, part int) bool {
	return o.Command == runMissing || o.Command == runStale || (o.Command == runSchedule && part < s.clock-1)
}

// checkChoice requires that a range runs all its partitions, and beyond them only later ones that share their keys.
func (s *simulation) checkChoice(o *outcome) error {
	if o.Command != runRange || !o.ranToItsEnd() || s.fault != sound {
		return nil
	}
	events := o.eventsOf(run.PartitionEvent, facts)
	var touched []row
	for part := range maxPartitions {
		start := s.start(part)
		asked := !start.Before(o.Start) && start.Before(o.End)
		ran := slices.ContainsFunc(events, func(e run.Event) bool { return !start.Before(e.Start) && start.Before(e.End) })
		rows := s.rowsOf(s.events, part, true)
		mayInherit := len(s.departed) > 0 && start.Before(o.Start) // a key that has left a later partition
		shares := s.sharesKeys() && (mayInherit || s.shareAKey(rows, touched))
		switch {
		case asked && !ran:
			return fmt.Errorf("a partition of the range was left out: %d", part)
		case ran && !asked && !shares:
			return fmt.Errorf("a partition was run that shares no key with an earlier one of the call: %d", part)
		case ran && !asked && !s.mayHaveHadRows(part):
			return fmt.Errorf("a partition was repeated that had never been built: %d", part)
		case ran:
			touched = append(touched, rows...)
		}
	}
	return nil
}

func (s *simulation) checkEmptyResults(o *outcome) error {
	if o.Command == fullRefresh || s.refreshing != nil {
		return nil
	}
	for _, e := range where(o.eventsOf(run.PartitionEvent, facts), wrote) {
		part := s.partitionAt(e.Start)
		clears := s.adapter == "duckdb" && s.strategy == microbatch && s.events[0].part < part
		// A retry may finish an automatic rebuild.
		clears = clears || (o.Command != runRange && o.Command != runChanged && s.hasTimeColumn())
		// A SELECT that gives only what its table lacks is empty on any rerun, and a purged partition is to keep its rows.
		if (s.ownTable != ignoresOwnTable || s.strays) && s.wasPurged(part) {
			continue
		}
		canTell := s.hasTimeColumn() || s.builds[facts][part].recorded
		if len(s.rowsOf(s.events, part, true)) == 0 && s.hadRows(part) && canTell && !clears {
			return fmt.Errorf("an empty result over rows was not refused: %d", part)
		}
	}
	return nil
}

// checkFacts keeps the histories that agree with the table. There must be one.
func (s *simulation) checkFacts(o *outcome, seen *observed) error {
	var owed []int
	if s.sharesKeys() {
		// One whose rows were all overwritten is given as missing.
		isUnfinished := func(p state.PartitionReport) bool { return isOwed(p) || (s.troubled && p.State == ledger.Missing) }
		for _, p := range where(seen.statuses[facts], isUnfinished) {
			owed = append(owed, s.partitionAt(p.Start))
		}
	}
	// An unfinished refresh owes every partition, and yet must leave the table as it was.
	if o.Command == fullRefresh || s.refreshing != nil {
		owed = nil
	}
	var agreeing []history
	var missing, extra []row
	for i, h := range s.expect(o) {
		lacks, adds := s.differences(h, owed, seen.tables[facts], len(s.departed) > 0)
		if len(lacks)+len(adds) == 0 {
			agreeing = append(agreeing, h)
		}
		if i == 0 || len(lacks)+len(adds) < len(missing)+len(extra) {
			missing = lacks
			extra = adds
		}
	}
	if len(agreeing) == 0 {
		return wrongRows(facts, missing, extra)
	}
	s.histories = agreeing
	return nil
}

func wrongRows(what string, missing, extra []row) error {
	const shown = 3
	return fmt.Errorf("wrong rows in %s:\n  lacks %d: %v\n  should not have %d: %v",
		what, len(missing), missing[:min(shown, len(missing))], len(extra), extra[:min(shown, len(extra))])
}

// checkReader judges only the partitions that status gives as up to date.
func (s *simulation) checkReader(o *outcome, seen *observed) error {
	table := seen.tables[reader]
	unfinished := slices.ContainsFunc(o.eventsOf(run.PartitionEvent, reader), func(e run.Event) bool { return !wrote(e) })
	if o.Command == fullRefresh && unfinished && !o.interrupted && !slices.Equal(table, s.tables[reader]) {
		return wrongRows(reader+" after a refresh that failed", without(s.tables[reader], table), without(table, s.tables[reader]))
	}
	if doubled := without(table, slices.Compact(slices.Clone(table))); len(doubled) > 0 {
		return wrongRows(reader, nil, doubled)
	}
	// What a reader holds while its input lacks rows is judged once they are back.
	if s.isLost(facts) {
		return nil
	}
	for _, p := range seen.statuses[reader] {
		// Without the ledger, nothing can tell that a partition is stale.
		if p.State != ledger.Done || p.Stale || p.Pending || p.Unrecorded {
			continue
		}
		stored := where(table, func(r row) bool {
			return r.slot >= p.Start.UTC().Format(time.DateTime) && r.slot < p.End.UTC().Format(time.DateTime)
		})
		part := s.partitionAt(p.Start)
		want := s.readerRows(seen.tables[facts], part)
		if !slices.Equal(stored, want) {
			return wrongRows(fmt.Sprintf("%s/%d", reader, part), without(want, stored), without(stored, want))
		}
	}
	return nil
}

func (s *simulation) checkNothingOwed(o *outcome, seen *observed) error {
	if o.Command != retry || !o.succeeded() {
		return nil
	}
	for _, name := range []string{facts, reader} {
		if owed := where(seen.statuses[name], isOwed); len(owed) > 0 {
			return fmt.Errorf("a retry succeeded and left a partition owed: %s/%d", name, s.partitionAt(owed[0].Start))
		}
	}
	return nil
}

func (s *simulation) checkAddedColumn(o *outcome, seen *observed) error {
	if !s.edited || s.refreshing != nil || seen.hasAddedColumn || o.interrupted {
		return nil
	}
	// An empty partition loses nothing.
	written := where(o.eventsOf(run.PartitionEvent, facts), func(e run.Event) bool { return e.State == ledger.Done })
	namesIt := func(e run.Event) bool { return e.Kind == run.NoteEvent && strings.Contains(e.Message, addedColumn) }
	isChanged := func(p state.PartitionReport) bool { return p.Changed && p.State == ledger.Done }
	switch {
	case o.Command == runChanged && !o.refused() && s.trimmedBelow == 0 && slices.ContainsFunc(seen.statuses[facts], isChanged):
		return errors.New("--changed did not refuse a column that the table lacks")
	case len(written) == 0:
		return nil
	case o.Command == runChanged, o.Command == fullRefresh:
		return fmt.Errorf("%s wrote a partition without the added column", o.Command)
	case !slices.ContainsFunc(o.events, namesIt):
		return errors.New("no note names the column that was left out")
	}
	for _, p := range seen.statuses[facts] {
		isIt := func(e run.Event) bool { return e.Start.Equal(p.Start) }
		if p.State == ledger.Done && !p.Changed && slices.ContainsFunc(written, isIt) {
			return fmt.Errorf("a partition that lacks a column is not marked as changed: %d", s.partitionAt(p.Start))
		}
	}
	return nil
}
