package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// Inputs returns what a partitioned model's SQL shows of the stored tables that it reads, whatever it declares.
func (m *Model) Inputs() []*lineage.Input {
	if m.original != nil {
		return m.original.Inputs()
	}
	m.inputs.once.Do(func() {
		if m.sql != nil {
			m.inputs.list = m.project.graph.Inputs(m.Partitioned, m.selectOf)
		}
	})
	return m.inputs.list
}

// selectOf returns "" where only dbt can make the SELECT.
func (m *Model) selectOf(window partition.Window) string {
	if m.checkLimits() != nil {
		return ""
	}
	evaluated, err := m.sql.Partition(window, false)
	if err != nil {
		return ""
	}
	return evaluated.Select
}

// DeclaredReads returns what meta.dbtpart.reads declares for a table, or for a view through which it shows.
func (m *Model) DeclaredReads(table *manifest.Node) (margin partition.Margin, declared bool) {
	for node, own := range m.Partitioned.Reads {
		if node == table || slices.Contains(lineage.Tables(node), table) {
			margin, declared = lineage.Wider(margin, own), true
		}
	}
	return margin, declared
}

// TimedInput is a stored table that a model reads by time, perhaps through views and ephemeral models.
// It is a view only where that computes its time column from one table.
type TimedInput struct {
	Node   *manifest.Node
	Column string
	// Margin covers what one partition reads, in the model's own partitions.
	Margin partition.Margin
	// Filtered is set where dbt filters it by batch.
	Filtered bool
	// OnSessionClock is set where the bounds have no zone, or the column is cast to a type without one,
	// so that a column with a zone is cut in the session's.
	OnSessionClock bool
	// Converted is set where the column is cast, cut or moved before it meets the bounds.
	Converted bool
	// Unbounded is set where all earlier time is read, and OpenEnded where all later time is.
	Unbounded, OpenEnded bool

	guess lineage.Guess
}

// TimedInputs returns the tables that a partitioned model reads by time. One that is read by several
// columns comes once for each, in a row, and always in the same order.
func (m *Model) TimedInputs() (inputs []TimedInput) {
	for _, in := range m.Inputs() {
		column := m.watchedColumn(in)
		if column == "" {
			continue
		}
		inputs = append(inputs, m.timedInput(in, column))
		for _, other := range in.Others {
			inputs = append(inputs, m.timedInput(other, other.Column))
		}
	}
	return inputs
}

func (m *Model) timedInput(in *lineage.Input, column string) TimedInput {
	declared, _ := m.DeclaredReads(in.Node)
	return TimedInput{
		Node: in.Node, Column: column, Margin: lineage.Wider(in.Margin, declared), Filtered: in.Filtered,
		OnSessionClock: in.OnSessionClock || in.Column == "" && !m.Partitioned.Microbatch,
		Converted:      in.Converted, Unbounded: in.Unbounded, OpenEnded: in.OpenEnded, guess: in.Guess,
	}
}

// watchedColumn returns the column that the SQL filters or, where the model declares that it reads the table by time, the table's own.
func (m *Model) watchedColumn(in *lineage.Input) string {
	if m.project.holdsOnePartition(in.Node) {
		return ""
	}
	if in.Column != "" || m.watchesView(in.Behind) {
		return in.Column
	}
	_, declared := m.Partitioned.Reads[in.Node]
	// To declare a view says nothing of the master tables that it joins.
	for node := range m.Partitioned.Reads {
		declared = declared || slices.Equal(lineage.Tables(node), []*manifest.Node{in.Node})
	}
	if !declared {
		return ""
	}
	return m.project.graph.TimeColumn(in.Node)
}

// holdsOnePartition reports whether a table is built anew for each partition, so that its rows tell nothing of the others.
func (p *Project) holdsOnePartition(node *manifest.Node) bool {
	if node.Kind != "model" || p.IsPartitioned(node) {
		return false
	}
	seen := map[*manifest.Node]bool{node: true}
	for pending := []*manifest.Node{node}; len(pending) > 0; pending = pending[1:] {
		if p.Rewriter.ReadsPartition(p.Reaches.Of(pending[0])) {
			return true
		}
		for _, parent := range pending[0].Parents {
			if parent.Kind == "model" && !p.IsPartitioned(parent) && !seen[parent] {
				seen[parent], pending = true, append(pending, parent)
			}
		}
	}
	return false
}

func (m *Model) watchesView(view *manifest.Node) bool {
	return slices.ContainsFunc(m.Inputs(), func(in *lineage.Input) bool { return in.Node == view })
}

// UnwatchedInput is a stored table that a model reads, and not by time as far as can be told.
type UnwatchedInput struct {
	Node *manifest.Node
	Why  string
	// Fix is what to add if it is in fact read by time. It is "" where nothing need be added.
	Fix string
	// Doubtful is set where a filter on time may be its own. Fix is then a sentence, and no line to add.
	Doubtful bool
}

// UnwatchedInputs returns the stored tables that TimedInputs leaves out.
func (m *Model) UnwatchedInputs() (inputs []UnwatchedInput) {
	for _, in := range m.Inputs() {
		if m.watchedColumn(in) == "" {
			inputs = append(inputs, m.unwatched(in))
		}
	}
	return inputs
}

func (m *Model) unwatched(in *lineage.Input) UnwatchedInput {
	why := "no filter on time reaches it"
	// A time column is enough where a filter is there to be matched with it.
	needsReads := true
	switch {
	case m.project.holdsOnePartition(in.Node):
		return UnwatchedInput{Node: in.Node, Why: "it holds one partition at a time"}
	case m.watchesView(in.Behind):
		return UnwatchedInput{Node: in.Node, Why: "the view " + in.Behind.Label + " is watched in its place"}
	case in.Behind != nil:
		why = "the filtered column of " + in.Behind.Label + " cannot be traced to it"
	case in.Doubt != "":
		return UnwatchedInput{
			Node: in.Node, Why: "the filtered column " + in.Doubt + " may be another table's", Doubtful: true,
			Fix: "qualify " + in.Doubt + " with its table's alias, or add config: {event_time: " + in.Doubt + "} to the one table that has it",
		}
	case in.Unnamed:
		why = "the SELECT does not name it"
	case in.Unclear:
		why, needsReads = "its time column cannot be told from the SQL", false
	case m.Partitioned.Microbatch && in.Node.EventTime() == "" && slices.Contains(m.Parents, in.Node) && !m.Partitioned.Reach.Unfiltered:
		why = "it has no event_time, so dbt does not filter it"
		return UnwatchedInput{Node: in.Node, Why: why, Fix: eventTimeFix(in)}
	}
	var fixes []string
	if m.project.graph.TimeColumn(in.Node) == "" {
		fixes = append(fixes, eventTimeFix(in))
	}
	if _, declared := m.Partitioned.Reads[in.Node]; !declared && (needsReads || fixes == nil) {
		fixes = append(fixes, ReadsLine(in.Node, "'before': 0")+" to "+m.Label)
	}
	return UnwatchedInput{Node: in.Node, Why: why, Fix: strings.Join(fixes, ", and ")}
}

func eventTimeFix(in *lineage.Input) string {
	return "config: {event_time: COLUMN} to " + InputName(in.Node)
}

// ReadsLine returns the argument of config() that declares what a model reads of a table. Margin is its keys.
func ReadsLine(table *manifest.Node, margin string) string {
	return fmt.Sprintf("meta={'dbtpart': {'reads': {'%s': {%s}}}}", InputName(table), margin)
}

// InputName returns a node's name, as meta.dbtpart.reads takes it: a source's is that of its group and its own.
func InputName(node *manifest.Node) string {
	if node.Kind == "source" {
		return node.Field("source_name").Str + "." + node.Name
	}
	return node.Label
}
