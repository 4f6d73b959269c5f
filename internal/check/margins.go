package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// checkMargins reports each partitioned input that is read outside the window, or outside what meta.dbtpart.reads declares.
func (s *checkedModel) checkMargins() {
	if !slices.ContainsFunc(lineage.Tables(s.Parents...), s.project.IsPartitioned) {
		return
	}
	for _, in := range s.Inputs() {
		if parent := s.partitioned[in.Node]; parent != nil && in.Column != "" {
			s.checkMargin(in, parent)
		}
	}
}

func (s *checkedModel) checkMargin(in *lineage.Input, parent *manifest.Partitioned) {
	declared, isDeclared := s.DeclaredReads(in.Node)
	margin := lineage.Wider(in.Margin, declared)
	add := func(keys string) string { return "add " + project.ReadsLine(in.Node, keys) + " to its config()" }
	report := func(message, fix string) { s.report(UndeclaredReads, s.placeOfInput(in.Node), message, fix) }
	const missed = ", so a change there does not rebuild all the partitions that read it"
	reads := "it reads " + in.Node.Label
	switch {
	case isDeclared && in.Exceeds(declared):
		report(reads+" "+s.spellMargin(margin)+", which is further than meta.dbtpart.reads declares"+missed, "declare "+project.ReadsLine(in.Node, marginKeys(margin)))
	case isDeclared:
	case in.Plain && in.Exceeds(declared):
		report(reads+" "+s.spellMargin(margin)+" without meta.dbtpart.reads, and dbtpart has inferred that from its SQL",
			add(marginKeys(margin))+", which keeps it so if the SQL takes a form that dbtpart cannot read")
	case in.Plain:
	// One without a time column may be a dimension that each run merges into.
	case parent.Column == "" && parent.EventTime() == "" && !in.Exceeds(declared):
	case in.Unbounded && in.OpenEnded:
		report(reads+" for all time before and after its window"+missed, add("'before': N, 'after': M")+", where N and M are how many "+string(s.Partitioned.Grain)+"s back and ahead a change matters")
	case in.Unbounded:
		report(reads+" for all time before its window"+missed, add("'before': N")+", where N is how many "+string(s.Partitioned.Grain)+"s back a change matters")
	case in.OpenEnded:
		report(reads+" for all time after its window"+missed, "end the filter on "+in.Column+" with the window, or "+add("'after': N"))
	case in.LooksBack:
		report(reads+" from a bound before its window that dbtpart cannot compute"+missed, add("'before': N")+", where N is how many "+string(s.Partitioned.Grain)+"s back it reads")
	case in.Exceeds(declared):
		report(reads+" up to "+s.spellMargin(margin)+", in a way from which dbtpart does not infer it"+missed, add(marginKeys(margin)))
	}
}

// spellMargin gives a margin that is not zero in words.
func (s *checkedModel) spellMargin(margin partition.Margin) string {
	var sides []string
	for i, n := range []int{margin.Before, margin.After} {
		unit := string(s.Partitioned.Grain)
		if n > 1 {
			unit += "s"
		}
		if n > 0 {
			sides = append(sides, fmt.Sprintf("%d %s %s", n, unit, []string{"before", "after"}[i]))
		}
	}
	return strings.Join(sides, " and ") + " its window"
}

func marginKeys(margin partition.Margin) string {
	var keys []string
	if margin.Before > 0 {
		keys = append(keys, fmt.Sprintf("'before': %d", margin.Before))
	}
	if margin.After > 0 {
		keys = append(keys, fmt.Sprintf("'after': %d", margin.After))
	}
	return strings.Join(keys, ", ")
}

// placeOfInput returns where the model names a table, or else the view through which that shows.
func (s *checkedModel) placeOfInput(table *manifest.Node) manifest.Place {
	for _, reader := range lineage.Inlined(s.Node) {
		for _, parent := range reader.Parents {
			if !parent.IsEphemeral() && slices.Contains(lineage.Tables(parent), table) {
				return s.placeOfMention(parent)
			}
		}
	}
	return s.placeOfMention(table)
}
