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
	// oldest is the table's first time, once that has been asked for.
	oldest time.Time
	failed bool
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
	s.known, s.oldest = partition.Without(s.known, []partition.Window{span}), time.Time{}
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
	within := s.buckets[s.from(read.Start):s.from(read.End)]
	if len(within) == 0 {
		return found, true
	}
	first, last := within[0], within[len(within)-1]
	total := last.before.plus(last.own)
	found.Rows, found.First = total.rows-first.before.rows, first.first.Unix()
	if s.content.aggregate != "" {
		found.Scheme, found.Hash = digest(s.content.scheme, s.version), fmt.Sprintf("%x", total.hash-first.before.hash)
	}
	return found, true
}

// Querier is a session or a pool.
type Querier interface {
	Query(ctx context.Context, each func(conn.Row), statements ...string) error
}

// oldestBefore returns the table's first time, or any before read, and at most the end of read.
func (s *series) oldestBefore(ctx context.Context, querier Querier, read partition.Window) (time.Time, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.buckets) > 0 && s.buckets[0].first.Before(read.Start) {
		return s.buckets[0].first, nil
	}
	if s.oldest.IsZero() {
		// It looks as far as has been read, so that one answer serves the later partitions too.
		end := read.End
		if len(s.known) > 0 {
			end = partition.Latest(end, s.known[len(s.known)-1].End)
		}
		column := s.column
		query := "select " + column.Printed("min("+column.SQL()+")") + " as oldest from " + s.table + " where " + column.SQL() + " < " + column.Comparison().Time(end)
		oldest := end
		if err := querier.Query(ctx, func(row conn.Row) { oldest = partition.Earliest(column.TimeOf(row.At(0).Text), end) }, query); err != nil {
			return time.Time{}, err
		}
		s.oldest = oldest
	}
	return partition.Earliest(s.oldest, read.End), nil
}
