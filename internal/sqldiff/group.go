package sqldiff

import (
	"strconv"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// editedFile is a file that differs.
type editedFile struct {
	key    string
	sides  [2]file
	script edits
	lines  string // those that were removed and added
	window partition.Window
	pieces []string // lines, cut
}

// differsOnlyIn reports whether the file's sides are the same around those of another, which they hold.
func (f editedFile) differsOnlyIn(inner [2]file) bool {
	var around [2][2]string
	for i, side := range f.sides {
		before, after, found := strings.Cut(side.text, strings.TrimSpace(inner[i].text))
		if !found {
			return false
		}
		around[i] = [2]string{strings.TrimSpace(before), strings.TrimSpace(after)}
	}
	return around[0] == around[1]
}

// groupAlike gathers the partitions whose edits are the same but for their own times.
func groupAlike(files []editedFile) (groups [][]editedFile) {
	var shapes []string
	byShape := map[string][]editedFile{}
	for _, file := range files {
		file.pieces = cut(file.lines)
		var shape strings.Builder
		for i := 0; i < len(file.pieces); i += 2 {
			shape.WriteString(file.pieces[i])
			shape.WriteByte(0)
		}
		if byShape[shape.String()] == nil {
			shapes = append(shapes, shape.String())
		}
		byShape[shape.String()] = append(byShape[shape.String()], file)
	}
	for _, shape := range shapes {
		// A bare 10 may equal the hour by chance, so it counts as the hour only if it does in every partition.
		if all := gather(byShape[shape], anyRole); len(all) == 1 {
			groups = append(groups, all[0])
		} else {
			groups = append(groups, gather(byShape[shape], anyRole&^numberRoles)...)
		}
	}
	return groups
}

// roles is a set of ways to explain a figure: as a constant, as the staging table's hash, as a time
// at some distance from an edge of the window, or as a number that is a part of an edge.
type roles uint64

const (
	constantRole roles = 1 << iota
	hashRole
	firstTimeRole
	firstNumberRole = firstTimeRole << (3 * measures)

	anyRole     = ^roles(0)
	numberRoles = ^(firstNumberRole - 1)
)

// gather puts each file in the first group where each figure can keep one role throughout.
func gather(files []editedFile, allowed roles) (groups [][]editedFile) {
	// Edits that are all unlike, such as by a hash of the partition, must not take quadratic time.
	const maxTried = 100
	var possible [][]roles // for each group and piece
next:
	for _, file := range files {
		for g, group := range groups[:min(len(groups), maxTried)] {
			if narrowed := narrow(possible[g], group[0], file); narrowed != nil {
				groups[g], possible[g] = append(group, file), narrowed
				continue next
			}
		}
		open := make([]roles, len(file.pieces))
		for i := range open {
			open[i] = allowed
		}
		groups, possible = append(groups, []editedFile{file}), append(possible, open)
	}
	return groups
}

// narrow returns the roles that also hold between two files, or nil if a figure is left with none.
func narrow(possible []roles, a, b editedFile) []roles {
	narrowed := make([]roles, len(possible))
	for i := 1; i < len(possible); i += 2 {
		narrowed[i] = possible[i] & sharedRoles(a.pieces[i], a.window, b.pieces[i], b.window)
		if narrowed[i] == 0 {
			return nil
		}
	}
	return narrowed
}

func sharedRoles(a string, windowA partition.Window, b string, windowB partition.Window) (shared roles) {
	if a == b {
		shared |= constantRole
	}
	if len(a) == stagingHash && len(b) == stagingHash && strings.ContainsAny(a+b, "abcdef") {
		return shared | hashRole
	}
	timeA, isTimeA := readTime(a)
	timeB, isTimeB := readTime(b)
	numberA, errA := strconv.ParseInt(a, 10, 64)
	numberB, errB := strconv.ParseInt(b, 10, 64)
	edgesA, edgesB := edges(windowA), edges(windowB)
	for e := range edgesA {
		if isTimeA && isTimeB {
			other := distances(timeB, edgesB[e])
			for i, distance := range distances(timeA, edgesA[e]) {
				if distance == other[i] {
					shared |= firstTimeRole << (e*measures + i)
				}
			}
		}
		if errA == nil && errB == nil {
			other := parts(edgesB[e])
			for i, part := range parts(edgesA[e]) {
				if part == numberA && other[i] == numberB {
					shared |= firstNumberRole << (e*len(other) + i)
				}
			}
		}
	}
	return shared
}

func edges(window partition.Window) [3]time.Time {
	return [3]time.Time{window.Start, window.End, window.End.Add(-time.Second)}
}

func parts(at time.Time) [7]int64 {
	return [7]int64{int64(at.Year()), int64(at.Month()), int64(at.Day()), int64(at.Hour()), int64(at.YearDay()), at.Unix(), at.UnixMilli()}
}

const measures = 5

// distances measures a clock reading against an edge: in UTC, on the edge's own
// clock, and from the start of its day, of its month and of its year.
func distances(reading, edge time.Time) [measures]int64 {
	year, month, day := edge.Date()
	_, offset := edge.Zone()
	since := func(year int, month time.Month, day int) int64 {
		return reading.Unix() - time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()
	}
	const longerThanAYear = 1 << 25 // seconds
	years := int64(reading.Year() - year)
	return [measures]int64{
		reading.Unix() - edge.Unix(), reading.Unix() - edge.Unix() - int64(offset), since(year, month, day),
		(years*12+int64(reading.Month()-month))*longerThanAYear + since(reading.Year(), reading.Month(), 1),
		years*longerThanAYear + since(reading.Year(), time.January, 1),
	}
}
