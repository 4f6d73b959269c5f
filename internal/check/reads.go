package check

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

// checkVaries reports a model that does the same in every partition, and returns false for one.
func (s *checkedModel) checkVaries(sql *modelSQL) bool {
	p := s.Partitioned
	varies := !p.Microbatch || p.Reach.Batch || s.project.Rewriter.ReadsPartition(p.Reach) ||
		slices.ContainsFunc(s.Parents, func(parent *manifest.Node) bool { return parent.EventTime() != "" })
	if sql.known {
		// A hook or a header may hand the partition to the SELECT, in a variable or a table.
		a, b := sql.written[0].Write, sql.written[1].Write
		varies = !sql.query.SameAs(sql.second) || !reflect.DeepEqual(a.Config["sql_header"], b.Config["sql_header"]) ||
			slices.ContainsFunc(a.PreHooks, func(hook manifest.Hook) bool {
				return !slices.Contains(b.PreHooks, hook) && !removesRows.MatchString(hook.SQL)
			})
	}
	varies = varies || (!p.Microbatch && s.inputVaries(s.Node, manifest.Selection{}))
	switch {
	case varies:
	case p.Microbatch:
		place, fix := s.places.Config(s.Node, "incremental_strategy"), "set event_time on the upstream model or source that holds the time, or filter on model.batch"
		if i := slices.IndexFunc(s.Parents, func(parent *manifest.Node) bool { return parent.EventTime() != "" }); i >= 0 {
			place, fix = s.placeOfMention(s.Parents[i]), "select from "+s.Parents[i].Label+" without .render(), or filter it on model.batch"
		}
		s.report(NoFilteredInput, place, "no input is filtered to the batch, so every batch reads and writes all rows", fix)
	default:
		name := p.MainInput()
		place := s.placeOf(func(source string) int {
			return max(strings.Index(source, "'"+name+"'"), strings.Index(source, `"`+name+`"`))
		})
		s.report(SameSQL, place, "its SELECT is the same for every partition, so each run reads and writes the same rows",
			"filter its input on "+name+", also where is_incremental() is true")
	}
	return varies
}

// inputVaries reports whether a node reads a view or table that is built anew from the var for each partition.
func (s *checkedModel) inputVaries(node *manifest.Node, seen manifest.Selection) bool {
	return slices.ContainsFunc(node.Parents, func(parent *manifest.Node) bool {
		if seen[parent] || parent.Kind != "model" || s.partitioned[parent] != nil {
			return false
		}
		seen[parent] = true
		return (!parent.IsEphemeral() && s.project.Rewriter.ReadsPartition(s.project.Reaches.Of(parent))) || s.inputVaries(parent, seen)
	})
}

// checkParents reports each partitioned table that no condition narrows in time.
// One without a partition column may be a dimension that each run merges into.
func (s *checkedModel) checkParents(sql *modelSQL) {
	var seen []*manifest.Node
	for _, reader := range lineage.Inlined(s.Node) {
		for _, node := range reader.Parents {
			parent := s.partitioned[node]
			if _, declared := s.Partitioned.Reads[node]; parent == nil || parent.Column == "" || declared || slices.Contains(seen, node) {
				continue
			}
			seen = append(seen, node)
			// A sketch lacks the ephemeral models, and its other Jinja may be a filter.
			q := sql.query
			if !sql.known && reader != s.Node {
				continue
			}
			mentions := q.Find(s.Parse(s.project.Rewriter.Engine.Relation(node).Render()))
			whole := slices.IndexFunc(mentions, func(at int) bool {
				return q.IsAny(at-1, "from", "join", ",") && !narrowed(q, at, strings.ToLower(parent.Column), map[int]bool{})
			})
			if whole < 0 {
				continue
			}
			place := s.placeOfMention(node)
			if source, _ := reader.RawCode(); len(lineage.MentionsOf(node, manifest.WithoutComments(source))) == len(mentions) {
				place = s.places.InSource(reader, lineage.MentionsOf(node, manifest.WithoutComments(source))[whole])
			}
			s.report(ParentReadWhole, place, fmt.Sprintf("every partition reads all of %s, which is partitioned by %s", node.Label, parent.Grain), s.narrowingFix(parent, reader))
		}
	}
}

func (s *checkedModel) narrowingFix(parent *manifest.Partitioned, reader *manifest.Node) string {
	column := parent.Column
	switch {
	case !s.Partitioned.Microbatch:
		return "filter " + column + " on " + s.Partitioned.MainInput()
	case reader != s.Node:
		return "set event_time on " + reader.Label + ", since dbt filters nothing inside an ephemeral model"
	case parent.EventTime() == "":
		return "set event_time on " + parent.Label + " to " + column
	}
	return "drop .render(), or filter " + column + " on model.batch"
}

// narrowed reports whether the table that is named at an index meets a condition on time: in its own
// SELECT, or in each that reads that one, since a warehouse pushes such a condition down.
func narrowed(q *lineage.Query, at int, column string, visited map[int]bool) bool {
	if visited[at] {
		return true
	}
	visited[at] = true
	open := q.Within[at]
	inCondition := false
	for i := at; i < q.Closing(open); i++ {
		switch own := q.Within[i] == open; {
		case own && q.IsAny(i, "union", "intersect", "except"):
			i = q.Closing(open)
		case own && q.IsAny(i, "where", "on", "using", "having"):
			inCondition = true
		case own && q.IsAny(i, "join", "group", "order", "qualify", "window"):
			inCondition = false
		case inCondition && (q.Varying[q.At(i).Text] || q.Name(i) == lineage.JinjaWord || q.Name(i) == column || readsBounds(q, i, open)):
			return true
		}
	}
	switch {
	case open < 0:
		return false
	case !q.At(open-1).Is("as") && !q.At(open-1).Is("materialized"):
		return narrowed(q, open, column, visited)
	}
	readers := readersOf(q, open)
	return !slices.ContainsFunc(readers, func(reader int) bool { return !narrowed(q, reader, column, visited) })
}

// readersOf returns where a CTE is read.
func readersOf(q *lineage.Query, open int) (readers []int) {
	name := q.Name(q.CTEName(open))
	for i := q.Closing(open); i < len(q.Tokens); i++ {
		inList := q.At(i-1).Is(",") && clauseOf(q, i) == "from"
		if q.Name(i) == name && (q.IsAny(i-1, "from", "join") || inList) && !q.At(i+1).Is(".") {
			readers = append(readers, i)
		}
	}
	return readers
}

// readsBounds reports whether a name in a condition gives the partition: a column that some SELECT
// computes from it, or a CTE that follows it and that a subquery of the condition reads.
func readsBounds(q *lineage.Query, at, block int) bool {
	name := q.Name(at)
	if name == "" {
		return false
	}
	follows := func(from, to int) bool {
		return slices.ContainsFunc(q.Tokens[from:to], func(token sqltext.Token) bool { return q.Varying[token.Text] })
	}
	for i := range at {
		switch {
		case q.Name(i) != name:
		case q.At(i+1).Is("as") && q.At(i+2).Is("(") && q.Within[at] != block && follows(i+2, q.Closing(i+2)):
			return true
		case q.At(i - 1).Is("as"):
			start := i
			for start > 0 && (q.Within[start] != q.Within[i] || !q.IsAny(start, "select", ",")) {
				start--
			}
			if follows(start, i) {
				return true
			}
		}
	}
	return false
}

// clauseOf returns the keyword of the clause that holds a token, in the nearest SELECT, or "".
func clauseOf(q *lineage.Query, at int) string {
	for i := at; i >= 0; i-- {
		switch {
		case i < q.Within[at]:
			at = q.Within[at]
			i = at
		case q.Within[i] != q.Within[at]:
		case q.At(i).Is("from") && !q.StartsQuery(q.Within[i]): // extract(hour from ...)
		case q.IsAny(i, "select", "from", "where", "on", "having", "qualify", "join", "group", "order", "limit"):
			return q.Name(i)
		}
	}
	return ""
}

const filterAlias = "_dbt_et_filter_subq_"

// checkAliases reports a second alias on a subquery to which dbt gives one.
func (s *checkedModel) checkAliases(sql *modelSQL) {
	aliased := func(q *lineage.Query, parent *manifest.Node) (found []int) {
		identifier := s.project.Rewriter.Engine.Ref(parent, nil).Name()
		for i, token := range q.Tokens {
			if token.Text == filterAlias+identifier && q.At(i-1).Is(")") && q.At(i+1).IsName() && !q.IsAny(i+1, lineage.AfterTable...) {
				found = append(found, i)
			}
		}
		return found
	}
	for _, parent := range s.Parents {
		if len(aliased(sql.query, parent)) == 0 && (sql.firstRun == nil || len(aliased(sql.firstRun, parent)) == 0) {
			continue
		}
		sketch, origin := s.Sketch(s.Node)
		var places []manifest.Place
		for _, at := range aliased(sketch, parent) {
			// Without evaluating it, what follows a tag may be another branch.
			if source, _ := s.RawCode(); sql.known || !strings.Contains(source[origin(at):origin(at+1)], "{%") {
				places = append(places, s.places.InSource(s.Node, origin(at)))
			}
		}
		if len(places) == 0 && sql.known {
			places = append(places, s.placeOfMention(parent))
		}
		for _, place := range places {
			s.report(AliasAfterRef, place, "dbt gives the filtered "+parent.Label+" an alias of its own, so a second one is a syntax error on "+s.project.Warehouse.Title,
				"select from it in a CTE, and put the alias on the CTE")
		}
	}
}
