package check

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/manifest"
)

// checkTests reports a `where` that makes a test miss the rows that a run wrote.
func (s *checkedModel) checkTests() {
	hasWhere := func(node *manifest.Node) bool { return node.Kind == "test" && node.Config.Get("where").Str != "" }
	if !slices.ContainsFunc(s.project.Children(s.Node), hasWhere) {
		return
	}
	for _, test := range s.Tests() {
		if !hasWhere(test.Node) {
			continue
		}
		ignored := s.ignoredBy(test.Node)
		place, source := s.places.TestWhere(test.Node)
		if s.project.Rewriter.NamesPartitionVar(source) && !slices.Contains(ignored, FrozenTestWhere) {
			s.report(FrozenTestWhere, place,
				"a test's where reads a partition var, which dbt fills in when it parses, so the manifest's test covers that one partition and no other",
				"remove the condition; dbtpart scopes a test to the rows that a run wrote")
		}
		where := s.Parse("where " + test.Config.Get("where").Str)
		columns := []string{strings.ToLower(s.Partitioned.RunAtColumn), strings.ToLower(s.Partitioned.Column)}
		if len(clockFilters(where, columns, where.IsClock)) > 0 && test.Scope != "whole" && !slices.Contains(ignored, NeedlessTestClock) {
			s.report(NeedlessTestClock, place,
				"a test's where holds a window on the clock, which misses the rows of a run that outlasts it",
				"remove the condition; dbtpart scopes the test to the rows that a run wrote (`dbtpart init` lets dbt do so too)")
		}
	}
}
