package watch

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// series is one input's rows, hour by hour, as far as they have been asked for.
type series struct {
	watcher     *Watcher
	name, table string
	column      *warehouse.TimeColumn
	content     content

	mutex sync.Mutex
	// wanted are the spans that the next query takes along, and known those that buckets is complete for.
	wanted, known []partition.Window
	buckets       []bucket
	// version is the warehouse's word on how it hashes.
	version string
	failed  bool
}

// bucket is an hour that has rows.
type bucket struct {
	start, first time.Time
	own          sum
	// before sums up the buckets before it, so that a window of any length is one subtraction.
	before sum
}

type sum struct {
	rows int64
	hash uint64
}

func (s sum) plus(other sum) sum { return sum{s.rows + other.rows, s.hash + other.hash} }

func (s *series) want(spans []partition.Window) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.wanted = append(s.wanted, spans...)
}

func (s *series) forget(span partition.Window) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// Whoever wanted them will ask again, and one query then serves for all that has been written meanwhile.
	s.wanted = append(s.wanted, span.Within(s.known)...)
	s.known = partition.Without(s.known, []partition.Window{span})
}

// load reads the buckets of a window and of all that is wanted, unless it has those of the window.
func (s *series) load(ctx context.Context, read partition.Window) bool {
	if s.failed || read.Gaps(s.known) == nil {
		return !s.failed
	}
	spans := partition.Bridge(partition.Without(partition.Merge(append(s.wanted, read), 0), s.known), ledger.MaxSpans)
	var fresh []bucket
	err := s.watcher.pool.Query(ctx, func(row conn.Row) {
		version, value, _ := strings.Cut(row.At(3).Text, "|")
		if s.content.whole {
			s.version = version
		}
		start := s.column.TimeOf(row.At(0).Text)
		hash := sha256.Sum256(fmt.Append(nil, start.Unix(), version, " ", value))
		fresh = append(fresh, bucket{start: start, first: s.column.TimeOf(row.At(2).Text), own: sum{row.At(1).Int(), binary.BigEndian.Uint64(hash[:])}})
	}, s.column.DigestQuery(s.table, s.content.aggregate, spans))
	if err != nil {
		if ctx.Err() == nil {
			s.failed = true
			cause, _, _ := strings.Cut(err.Error(), "\n")
			s.watcher.notice(s.name + " is not watched for late rows in this call, since it cannot be queried: " + cause)
		}
		return false
	}
	kept := slices.DeleteFunc(s.buckets, func(b bucket) bool {
		return partition.Window{Start: b.start, End: b.start.Add(time.Second)}.Within(spans) != nil
	})
	s.buckets = append(kept, fresh...)
	slices.SortFunc(s.buckets, func(a, b bucket) int { return a.start.Compare(b.start) })
	var total sum
	for i := range s.buckets {
		s.buckets[i].before, total = total, total.plus(s.buckets[i].own)
	}
	s.wanted, s.known = nil, partition.Merge(append(s.known, spans...), 0)
	return true
}

// from returns the index of the first bucket that does not start before a time.
func (s *series) from(t time.Time) int {
	return sort.Search(len(s.buckets), func(i int) bool { return !s.buckets[i].start.Before(t) })
}

func (s *series) fingerprint(ctx context.Context, read partition.Window) (found ledger.Fingerprint, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.load(ctx, read) {
		return found, false
	}
	from, to := s.from(read.Start), s.from(read.End)
	if from >= to {
		return found, true
	}
	total := s.sumOf(from, to)
	oldest := min(max(from, s.from(partition.FirstLikely)), to-1)
	found.Rows, found.First = total.rows, s.buckets[oldest].first.Unix()
	if s.content.aggregate != "" {
		found.Scheme, found.Hash = digest(s.content.scheme, s.version), fmt.Sprintf("%x", total.hash)
	}
	return found, true
}

// sumOf sums up the buckets from one index to before another, which is greater.
func (s *series) sumOf(from, to int) sum {
	before, last := s.buckets[from].before, s.buckets[to-1]
	total := last.before.plus(last.own)
	return sum{total.rows - before.rows, total.hash - before.hash}
}
