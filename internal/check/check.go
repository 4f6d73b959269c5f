// Package check finds the mistakes that make partitioned models wrong or costly.
package check

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// Rule names a kind of mistake. docs/review.md describes each.
type Rule string

// The rules.
const (
	InvalidModel      Rule = "invalid-model"
	UniqueKey         Rule = "unique-key"
	PartitionBy       Rule = "partition-by"
	AliasAfterRef     Rule = "alias-after-ref"
	NoFilteredInput   Rule = "no-filtered-input"
	SameSQL           Rule = "same-sql"
	ParentReadWhole   Rule = "parent-read-whole"
	UndeclaredReads   Rule = "undeclared-reads"
	DateUnderHours    Rule = "date-under-hours"
	ConcurrentThis    Rule = "concurrent-this"
	RerunDoubles      Rule = "rerun-doubles"
	OverwritesTable   Rule = "overwrites-table"
	InclusiveEnd      Rule = "inclusive-end"
	ExclusiveLast     Rule = "exclusive-last"
	OnlyMidnight      Rule = "only-midnight"
	CoarseKey         Rule = "coarse-key"
	TextEventTime     Rule = "text-event-time"
	SessionZone       Rule = "session-zone"
	WallClock         Rule = "wall-clock"
	FrozenTestWhere   Rule = "frozen-test-where"
	NeedlessTestClock Rule = "needless-test-clock"
)

// Rules lists them all.
var Rules = []Rule{
	InvalidModel, UniqueKey, PartitionBy, AliasAfterRef, NoFilteredInput, SameSQL, ParentReadWhole, UndeclaredReads,
	DateUnderHours, ConcurrentThis, RerunDoubles, OverwritesTable, WallClock, FrozenTestWhere, NeedlessTestClock,
	InclusiveEnd, ExclusiveLast, OnlyMidnight, CoarseKey, TextEventTime, SessionZone,
}

// Finding is one mistake.
type Finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Rule    Rule   `json:"rule"`
	Model   string `json:"model"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// ReportVersion changes only when a reader of the earlier JSON could be misled.
const ReportVersion = 1

// Report holds the findings, in the order of their files and lines.
type Report struct {
	FormatVersion int       `json:"format_version"`
	Checked       int       `json:"checked"`
	Findings      []Finding `json:"findings"`
}

// Run checks the selected partitioned models and their tests.
func Run(opened *project.Project) (*Report, error) {
	models, err := opened.Selected()
	if models == nil && err != nil { // otherwise each model carries its own
		return nil, err
	}
	partitioned := map[*manifest.Node]*manifest.Partitioned{}
	for _, m := range opened.Partitioned {
		partitioned[m.Node] = m
	}
	places := opened.Places()
	subjects := make([]*checkedModel, len(models))
	_ = parallel.For(len(models), func(i int) error {
		subjects[i] = &checkedModel{Model: models[i], Reader: lineage.NewReader(opened.Rewriter, models[i].Partitioned), project: opened, places: places, partitioned: partitioned}
		subjects[i].check()
		return nil
	})
	report := &Report{FormatVersion: ReportVersion, Checked: len(models), Findings: []Finding{}}
	var problems []error
	for _, s := range subjects {
		report.Findings, problems = append(report.Findings, s.findings...), append(problems, s.problems...)
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return report, errors.Join(problems...)
}

// checkedModel is a model that is being checked.
type checkedModel struct {
	*project.Model
	*lineage.Reader
	project     *project.Project
	places      *manifest.Places
	partitioned map[*manifest.Node]*manifest.Partitioned

	ignored  []Rule
	findings []Finding
	problems []error
}

func (s *checkedModel) check() {
	s.ignored = s.ignoredBy(s.Node)
	if s.Partitioned.Err != nil {
		s.reportError(s.Partitioned.Err, s.places.Config(s.Node, "meta", "incremental_strategy"))
		return
	}
	sql := s.readSQL()
	s.checkWrite(sql)
	s.checkDateColumns()
	if !s.IsPython() {
		if s.checkVaries(sql) {
			s.checkParents(sql)
		}
		s.checkAliases(sql)
		s.checkClock(sql)
		filters := s.readFilters(sql)
		s.checkBounds(filters)
		s.checkKeyGrain(filters)
		s.checkTextTimes(filters)
		s.checkSessionZone(filters)
		s.checkMargins()
	}
	s.checkTests()
}

// ignoredBy reads meta.dbtpart.ignore.
func (s *checkedModel) ignoredBy(node *manifest.Node) (rules []Rule) {
	for _, name := range manifest.Strings(node.Meta().Get("ignore")) {
		rules = append(rules, Rule(name))
		if !slices.Contains(Rules, Rule(name)) {
			var known []string
			for _, rule := range Rules {
				known = append(known, string(rule))
			}
			s.problems = append(s.problems, errors.New(s.places.Config(node, "meta").String()+": "+node.Label+
				": meta.dbtpart.ignore names "+name+", which is not a rule; the rules are "+strings.Join(known, ", ")))
		}
	}
	return rules
}

func (s *checkedModel) report(rule Rule, place manifest.Place, message, fix string) {
	finding := Finding{filepath.ToSlash(place.File), place.Line, rule, s.Label, manifest.Scrub(message), manifest.Scrub(fix)}
	if !slices.Contains(s.ignored, rule) && !slices.Contains(s.findings, finding) {
		s.findings = append(s.findings, finding)
	}
}
