package simulator

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// event is a row of the source. Ids grow with time, and leave room for late rows.
type event struct {
	id, part, customer, cents int
	at                        time.Time
}

// ticks is the number of times in a partition that a row can have.
const ticks = 60

// newEvent takes the id's parity from n, since the keys that can be null go by it.
func (d *design) newEvent(r dice, part, tick, n int) event {
	return event{
		id:       2*(part*ticks+tick) + n%2,
		part:     part,
		customer: r.IntN(5),
		cents:    100 * r.between(1, 99),
		at:       d.start(part).Add(d.step() * time.Duration(tick) / ticks),
	}
}

// drawEvents starts each partition that has rows on its boundary, where an inclusive end finds a row.
func drawEvents(r dice, d *design) (events []event) {
	for part := range d.partitions {
		count := r.between(1, 4)
		switch {
		case d.fault != sound:
			count = r.between(3, 4) // enough for the fault to show
		case part > 0 && !d.looksBack && r.oneIn(10):
			count = 0
		}
		for n := range count {
			events = append(events, d.newEvent(r, part, ticks*n/count, len(events)))
		}
	}
	return events
}

func insertSQL(events ...event) string {
	var values []string
	for _, e := range events {
		at := e.at.Format(time.DateTime)
		values = append(values, fmt.Sprintf("(%d, %d, %d, %d, '%s', '%[5]s+00', '%s')", e.id, e.part, e.customer, e.cents/100, at, e.at.Format(time.DateOnly)))
	}
	return "insert into raw.events values " + strings.Join(values, ", ")
}

// drawEvent returns an index of the source from first on, mostly of a row whose partition was asked for at the start.
func (s *simulation) drawEvent(first int) (i int) {
	for range 4 {
		i = s.dice.between(first, len(s.events)-1)
		if s.events[i].part >= s.openedFrom && s.events[i].part < s.openedTo {
			break
		}
	}
	return i
}

// insertLateRow favours a partition that has no rows. The row is never the oldest, which would undo a purge.
func (s *simulation) insertLateRow() {
	oldest := s.events[0]
	part := s.dice.between(oldest.part, s.partitions-1)
	for empty := oldest.part; empty < s.partitions; empty++ {
		if !slices.ContainsFunc(s.events, func(e event) bool { return e.part == empty }) && s.dice.oneIn(2) {
			part = empty
		}
	}
	late := s.newEvent(s.dice, part, s.dice.IntN(ticks), s.dice.IntN(2))
	sameTime := func(e event) bool { return e.at.Equal(late.at) }
	if late.id < oldest.id || slices.ContainsFunc(slices.Concat(s.events, s.departed), sameTime) {
		return
	}
	s.events = append(s.events, late)
	slices.SortFunc(s.events, func(a, b event) int { return a.id - b.id })
	s.change(fmt.Sprintf("id %d of customer %d arrives late in %d", late.id, late.customer, part), insertSQL(late))
}

func (s *simulation) raiseRow(cents int) (part int) {
	e := &s.events[s.drawEvent(0)]
	e.cents += cents
	s.change(fmt.Sprintf("id %d in %d gets %d cents", e.id, e.part, e.cents),
		fmt.Sprintf("update raw.events set amount = %d.%02d where id = %d", e.cents/100, e.cents%100, e.id))
	return e.part
}

// deleteRow spares the oldest row, since its loss is a purge.
func (s *simulation) deleteRow() (part int) {
	gone := s.events[s.drawEvent(1)]
	s.forget(func(e event) bool { return e == gone })
	s.change(fmt.Sprintf("id %d in %d leaves the source", gone.id, gone.part), fmt.Sprintf("delete from raw.events where id = %d", gone.id))
	return gone.part
}

// deletePartition spares the oldest one, for the same reason.
func (s *simulation) deletePartition() {
	part := s.events[s.drawEvent(1)].part
	if part == s.events[0].part {
		return
	}
	s.forget(func(e event) bool { return e.part == part })
	s.change(fmt.Sprintf("all of %d leaves the source", part), fmt.Sprintf("delete from raw.events where part = %d", part))
}

func (s *simulation) forget(isGone func(event) bool) {
	s.departed = append(s.departed, where(s.events, isGone)...)
	s.events = slices.DeleteFunc(s.events, isGone)
}

// purgeRows removes the old end of the source, and returns the last partition that it reached.
func (s *simulation) purgeRows() (part int) {
	count := s.dice.between(1, len(s.events)/2)
	last := s.events[count-1]
	s.events = s.events[count:]
	s.trimmedBelow = s.events[0].id
	s.change(fmt.Sprintf("the source is trimmed up to id %d, in %d", last.id, last.part), fmt.Sprintf("delete from raw.events where id <= %d", last.id))
	return last.part
}
