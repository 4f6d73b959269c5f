package watch

import (
	"context"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// FirstOf returns the time of the oldest row in what was read, or else the end of that.
func FirstOf(fingerprint ledger.Fingerprint, read partition.Window) time.Time {
	if fingerprint.Rows == 0 {
		return read.End
	}
	return time.Unix(fingerprint.First, 0)
}

// A purge may leave some rows behind, and late ones arrive. They are taken to be under a fifth of what was there, or a single one.
func isRemnant(left, former int64) bool { return left*5 < former || (left == 1 && former > 2) }

// Thinned reports whether rows have gone as a purge would take them: the oldest one, or nearly all of the oldest.
func (in *Input) Thinned(ctx context.Context, depth Depth, then, now ledger.Fingerprint) bool {
	if then.Rows == 0 {
		return false
	}
	if now.First > then.First || isRemnant(now.Rows, then.Rows) || (now.Rows < then.Rows && now.First != then.First) {
		return true
	}
	if then.EarlyRows == 0 {
		return false
	}
	early, ok := in.series[depth].fingerprint(ctx, partition.Window{Start: partition.FirstLikely, End: time.Unix(then.EarlyEnd, 0)})
	return ok && isRemnant(early.Rows, then.EarlyRows)
}

// earlyRows is how many of the oldest rows stand for the old end of all earlier time.
const earlyRows = 16

// oldEnd returns how many rows the first hours before a time have, and where those end in Unix seconds.
func (s *series) oldEnd(before time.Time) (rows, end int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i := s.from(partition.FirstLikely); i < s.from(before) && rows < earlyRows; i++ {
		rows += s.buckets[i].own.rows
		end = s.buckets[i].start.Unix() + 1
	}
	return rows, end
}

// HasOlderRows reports whether the input's history goes on before what a window reads, so that no purge has reached it.
func (in *Input) HasOlderRows(ctx context.Context, depth Depth, window partition.Window, history *ledger.History) bool {
	read, counts := in.Read(window), in.series[Counts]
	if in.Unbounded {
		return false
	}
	written := history.WrittenAt(window.Start)
	now, _ := in.Fingerprint(ctx, depth, window)
	usual, recorded := in.Recorded(written)
	if !recorded {
		usual = now
	}
	if in.series[depth].hasSpanLike(read, usual.Rows) {
		return true
	}
	before := in.reader.At(in.reader.Shift(window.Start, -1))
	if _, ok := counts.fingerprint(ctx, partition.Window{Start: in.Read(before).Start, End: read.Start}); !ok {
		return false
	}
	if counts.hasSpanLike(read, usual.Rows) || (recorded && now.Rows > 0 && in.isIntact(ctx, before, read, history.WrittenAt(before.Start), written)) {
		return true
	}
	// It looks as far as has been read, so that one answer serves the later partitions too.
	_, ok := counts.fingerprint(ctx, partition.Window{Start: partition.AllTime.Start, End: partition.Latest(in.series[depth].knownUntil(), read.Start)})
	return ok && counts.hasSpanLike(read, usual.Rows)
}

// isIntact reports whether most of what an earlier window read is still there. That tells a purge from the removal of a double load.
func (in *Input) isIntact(ctx context.Context, earlier, read partition.Window, itsWrite, laterWrite *ledger.Entry) bool {
	then, recorded := in.Recorded(itsWrite)
	// A write that came afterwards may have read only what a purge had left.
	if !recorded || then.Rows == 0 || itsWrite.Started.After(laterWrite.Finished) || in.Read(earlier).End.After(read.Start) {
		return false
	}
	now, ok := in.Fingerprint(ctx, Counts, earlier)
	return ok && !in.Thinned(ctx, Counts, then, now)
}

// hasSpanLike reports whether a known span before read, and no longer than it, has more than a remnant of that many rows.
func (s *series) hasSpanLike(read partition.Window, rows int64) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	first, end, length := s.from(partition.FirstLikely), s.from(read.Start), read.End.Sub(read.Start)
	for i := end - 1; i >= first; i-- {
		start := s.buckets[i].start
		isLone := end-first == 1 && s.buckets[i].own.rows == 1 && start.Before(read.Start.Add(-length))
		if !isLone && !isRemnant(s.sumOf(i, min(s.from(start.Add(length)), end)).rows, rows) {
			return true
		}
	}
	return false
}

func (s *series) knownUntil() time.Time {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.known) == 0 {
		return time.Time{}
	}
	return s.known[len(s.known)-1].End
}
