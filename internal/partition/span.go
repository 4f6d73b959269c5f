package partition

import (
	"errors"
	"fmt"
	"time"
)

// Range is what a command was asked to cover. All of it but Now is optional.
type Range struct {
	At         *Moment // the one partition that holds this time
	Start, End *Moment
	Now        time.Time
	FirstRun   bool // the tables are missing, so a range without a start begins at begin
}

// Validate reports what makes the range impossible for any model.
func (r Range) Validate() error {
	if r.At != nil && (r.Start != nil || r.End != nil) {
		return errors.New("--partition names one partition, and --start and --end a range: give one or the other")
	}
	if r.Start != nil && r.End != nil && !r.Start.Time.Before(r.End.Time) {
		return fmt.Errorf("--end %s is not after --start %s: the end is exclusive, so give a later one, or use --partition",
			r.End.Time.Format(time.RFC3339), r.Start.Time.Format(time.RFC3339))
	}
	return nil
}

// Schedule is how one model is cut and how far back a run of it reaches.
type Schedule struct {
	Calendar
	Microbatch bool
	Begin      time.Time // zero when the model has none
	Lookback   int
	// KeptFrom is where its history ends at the old end, as of now. It is zero where all is kept.
	KeptFrom time.Time
}

// First returns the start of its first partition, or the zero time if it has neither a begin nor an end of history.
func (s Schedule) First() time.Time {
	if s.Begin.IsZero() {
		return s.KeptFrom
	}
	return Latest(s.Floor(s.Begin), s.KeptFrom)
}

// Span widens r to whole partitions. For microbatch it is dbt's arithmetic,
// which includes the batch still in progress; other models stop before it.
func (s Schedule) Span(r Range) (Window, error) {
	if r.At != nil {
		return s.At(r.At.In(s.Location())), nil
	}
	var span Window
	switch {
	case r.End != nil:
		span.End = s.Ceil(r.End.In(s.Location()))
	case s.Microbatch:
		span.End = s.Ceil(r.Now)
	default:
		span.End = s.Floor(r.Now)
	}
	switch {
	case r.Start != nil:
		span.Start = s.Floor(r.Start.In(s.Location()))
		if span.Start.After(r.Now) && r.End == nil {
			return span, fmt.Errorf("--start %s is in the future: give --end as well", s.Name(span.Start))
		}
	case r.FirstRun && !s.Begin.IsZero():
		span.Start = s.First()
	default:
		span.Start = s.Shift(span.End, -s.Lookback-1)
		if begin := s.Floor(s.Begin); !s.Microbatch && !s.Begin.IsZero() && span.Start.Before(begin) {
			span.Start = begin
		}
	}
	return span, nil
}
