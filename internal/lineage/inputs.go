package lineage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// Input is a stored table that a model reads, or a view that stands for one.
type Input struct {
	Node *manifest.Node
	// Column is the one by which it is read in time, or "" if there is none.
	Column string
	// Margin covers all that one partition reads, as far as that has an end.
	Margin partition.Margin
	// Unbounded is set where all earlier time is read, and OpenEnded where all later time is.
	Unbounded, OpenEnded bool
	// Filtered is set where dbt's batch filter bounds it.
	Filtered bool
	// OnSessionClock is set where a column with a zone is cut in the session's.
	OnSessionClock bool
	// Converted is set where the column is cast, cut or moved before it meets its bounds.
	Converted bool
	// LooksBack is set where a lower bound that is not understood subtracts something.
	LooksBack bool
	// Guess says what of all this was not traced from the SQL.
	Guess Guess
	// Plain is set where it is a partitioned model, and every partition reads of it just Reads.
	Plain bool
	Reads partition.Margin
	// Others holds the same table by each further column by which it is read in time.
	Others []*Input

	// Without a Column, one of these may say why.
	// Behind is a view whose filtered column could not be traced to any table.
	Behind *manifest.Node
	// Doubt is a filtered column that may be another table's.
	Doubt string
	// Unclear is set where some condition on it follows the partition, or the SQL is not known.
	Unclear bool
	// Unnamed is set where the SELECT depends on it and does not name it.
	Unnamed bool

	samples     []sample
	reader, own *manifest.Partitioned
}

// Inputs returns the stored tables that a model reads, through views and ephemeral models.
// SelectOf gives the model's SELECT for a window, or "" where only dbt can.
func (g *Graph) Inputs(model *manifest.Partitioned, selectOf func(partition.Window) string) []*Input {
	r := NewReader(g.rewriter, model)
	tables := Tables(model.Parents...)
	if len(model.Parents) == 0 {
		return nil
	}
	scans, known := g.scans(r, r.windowsAt(trials), selectOf)
	inputs := g.inputsOf(r, tables, scans, known)
	// Most models read only their own window, and two trials show that.
	if !known || !slices.ContainsFunc(inputs, func(in *Input) bool { return in.Margin != (partition.Margin{}) }) {
		return inputs
	}
	more, _ := g.scans(r, r.windowsAt(edgeTrials), selectOf)
	return g.inputsOf(r, tables, append(scans, more...), known)
}

// scans walks a model's SELECT for two windows. Where that cannot be done, it guesses, and returns false.
func (g *Graph) scans(r *Reader, windows [2]partition.Window, selectOf func(partition.Window) string) (scans []scan, known bool) {
	p := &pushdown{Graph: g, reader: r, windows: windows, views: map[*manifest.Node]*statement{}, budget: scanBudget}
	queries := [2]*Query{r.Parse(selectOf(windows[0])), r.Parse(selectOf(windows[1]))}
	if len(queries[0].Tokens) > 0 && len(queries[0].Tokens) == len(queries[1].Tokens) {
		p.statement(p.statementOf(r.model.Node, queries), nil)
		if p.budget >= 0 {
			return p.scans, true
		}
	}
	p.scans, p.budget = nil, scanBudget
	for _, parent := range r.model.Parents {
		p.guess(parent, r.model.Microbatch && parent.EventTime() != "" && !r.model.Reach.Unfiltered)
	}
	return preferSketched(p.scans, p.sketchScans()), false
}

func (g *Graph) inputsOf(r *Reader, tables []*manifest.Node, scans []scan, known bool) (inputs []*Input) {
	nodes := slices.Clone(tables)
	byNode := map[*manifest.Node][]scan{}
	for _, s := range scans {
		if IsView(s.node) && byNode[s.node] == nil {
			nodes = append(nodes, s.node)
		}
		byNode[s.node] = append(byNode[s.node], s)
	}
	for _, node := range nodes {
		in := g.inputOf(r, node, byNode[node])
		in.Unclear = in.Unclear || !known
		in.Unnamed = known && byNode[node] == nil
		if in.Column != "" || !IsView(node) {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// reading is how one scan is bounded in time.
type reading struct {
	timeRange
	column  string
	windows [2]partition.Window
}

// inputOf joins the scans of one table.
func (g *Graph) inputOf(r *Reader, node *manifest.Node, scans []scan) *Input {
	in := &Input{Node: node, reader: r.model, own: g.partitioned[node]}
	var readings, alternatives []reading
	for _, s := range scans {
		if read := g.readingOf(r, s); read.column != "" {
			readings = append(readings, read)
			alternatives = append(alternatives, g.alternatives(r, s, read.column)...)
		}
		in.Behind = cmp.Or(in.Behind, s.behind)
		in.Doubt = cmp.Or(append([]string{in.Doubt}, s.doubts...)...)
		in.Unclear = in.Unclear || slices.ContainsFunc(s.limits, func(l limit) bool { return !l.joined })
	}
	if len(readings) == 0 {
		return in
	}
	onOwnColumn := slices.IndexFunc(readings, func(read reading) bool { return g.isTimeColumn(node, read.column) })
	in.Column = readings[max(onOwnColumn, 0)].column
	in.Plain = in.own != nil && in.own.Err == nil && onOwnColumn >= 0 && len(readings) == len(scans)
	isReadWhole := len(readings) < len(scans)
	readings = append(readings, alternatives...)
	in.take(r, readings)
	// A second read that no time bounds, as under `not exists`, compares rows across time.
	if isReadWhole {
		in.Guess = cmp.Or(in.Guess, GuessedRows)
	}
	seen := []string{strings.ToLower(in.Column)}
	for _, read := range readings {
		if column := strings.ToLower(read.column); !slices.Contains(seen, column) {
			seen = append(seen, column)
			other := &Input{Node: node, Column: read.column, reader: in.reader, own: in.own}
			other.take(r, readings)
			in.Others = append(in.Others, other)
		}
	}
	return in
}

// take joins the readings that are by the input's column.
func (in *Input) take(r *Reader, readings []reading) {
	in.Filtered = true
	for _, read := range readings {
		if !strings.EqualFold(read.column, in.Column) {
			in.Plain = false
			continue
		}
		slack := r.zoneSlack(read.zones)
		in.Plain = in.Plain && read.exact && !read.windowed && slack == 0
		in.Filtered = in.Filtered && read.batch
		in.OnSessionClock = in.OnSessionClock || read.onSessionClock
		in.Converted = in.Converted || read.converted
		in.LooksBack = in.LooksBack || read.looksBack
		in.Guess = cmp.Or(in.Guess, read.guess)
		in.Unbounded = in.Unbounded || !read.lower
		in.OpenEnded = in.OpenEnded || !read.upper
		for i, window := range read.windows {
			in.samples = append(in.samples, sample{window, read.first[i], read.last[i], slack, read.exclusive})
		}
	}
	in.measure()
}

// readingOf chooses the column by which a scan is bounded: one with two ends before one with one, and then the table's own.
func (g *Graph) readingOf(r *Reader, s scan) (best reading) {
	bestRank := 0
	for i, l := range s.limits {
		same := func(other limit) bool { return other.Column == l.Column }
		if slices.IndexFunc(s.limits, same) < i {
			continue
		}
		limits := r.limitsOn(s, l.Column)
		read, isOwn := r.rangeOf(limits), g.isTimeColumn(s.node, l.Column)
		rank := rankOf(read, limits, isOwn)
		if rank > bestRank {
			best, bestRank = reading{read, l.spelled, s.windows}, rank
		}
	}
	if named := namedLimits(s.limits); bestRank == 0 && named != nil && r.mayHoldTime(s.node, named[0].Column) {
		return reading{r.rangeOf(r.limitsOn(s, named[0].Column)), named[0].spelled, s.windows}
	}
	// Any other condition on the partition that is not understood is taken to mean the table's own time.
	isUnclear := slices.ContainsFunc(s.limits, func(l limit) bool { return !l.joined && (l.lower || l.upper) })
	if assumed := r.assumedLimits(g.TimeColumn(s.node), false); bestRank == 0 && isUnclear && assumed != nil {
		for _, l := range s.limits {
			assumed[0] = assumed[0].spilled(spill{earlier: l.earlier, later: l.later})
		}
		return reading{r.rangeOf(assumed), assumed[0].spelled, s.windows}
	}
	return best
}

// limitsOn returns a scan's limits on one column.
func (r *Reader) limitsOn(s scan, column string) []limit {
	limits := slices.DeleteFunc(slices.Clone(s.limits), func(l limit) bool { return l.Column != column })
	if r.TimeType(r.StoredType(s.node, column)) == warehouse.Date {
		return asDates(r, limits)
	}
	return limits
}

// asDates moves each exclusive start to the next midnight, before which a date has no value.
func asDates(r *Reader, limits []limit) []limit {
	days := r.model.Calendar
	days.Grain = partition.Day
	for n, l := range limits {
		if l.exclusive && len(l.Steps) == 0 && !l.first[0].IsZero() {
			limits[n].first = [2]time.Time{days.Ceil(l.first[0]), days.Ceil(l.first[1])}
		}
	}
	return limits
}

// rankOf says how surely a column is the one by which a table is read in time. It is 0 for one that is not.
func rankOf(read timeRange, limits []limit, isOwn bool) (rank int) {
	isTime := isOwn || slices.ContainsFunc(limits, func(l limit) bool { return l.isTime })
	isFiltered := slices.ContainsFunc(limits, func(l limit) bool { return !l.joined && (l.lower || l.upper) && (isTime || !l.first[0].IsZero()) })
	isClosed := read.lower && read.upper
	// A join with one end, such as valid_from <= ts, picks a master table's row.
	hasEnds := slices.ContainsFunc(limits, func(l limit) bool { return l.lower }) && slices.ContainsFunc(limits, func(l limit) bool { return l.upper })
	if !isFiltered && (!isTime || !hasEnds) {
		return 0
	}
	for _, holds := range []bool{isClosed, read.exact, isOwn, read.upper} {
		rank *= 2
		if holds {
			rank++
		}
	}
	return rank + 1
}
