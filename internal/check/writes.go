package check

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

var placedError = regexp.MustCompile(`(?s)^(.+?):(\d+): \S+: (.*)`)

// reportError turns an error of the form "file:line: model: cause; next step" into a finding.
// A place that is not zero stands in for the error's own.
func (s *checkedModel) reportError(err error, place manifest.Place) {
	text := err.Error()
	if match := placedError.FindStringSubmatch(text); match != nil {
		line, _ := strconv.Atoi(match[2])
		text, place = match[3], cmp.Or(place, manifest.Place{File: match[1], Line: line})
	}
	cause, fix, _ := strings.Cut(text, "; ")
	s.report(InvalidModel, cmp.Or(place, s.places.Config(s.Node, "incremental_strategy")), cause, cmp.Or(fix, "mend that, or no partition can be built"))
}

var (
	removesRows = regexp.MustCompile(`(?i)delete|truncate|drop\s+partition`)
	configName  = regexp.MustCompile(`\b[a-z]+(?:_[a-z]+)+\b`)
)

// checkWrite reports a config under which dbt fails, or leaves the wrong rows.
func (s *checkedModel) checkWrite(sql *modelSQL) {
	if s.Materialized != "incremental" {
		return
	}
	spec, config := s.project.Warehouse, s.writeConfig(sql)
	s.checkRefusals(sql.windows[0], config)
	strategy, effect := spec.Strategy(config), spec.Effect(config)
	atStrategy := func() manifest.Place { return s.places.Config(s.Node, "incremental_strategy", "materialized") }

	if s.Partitioned.Microbatch && s.Partitioned.Reach.This && s.Config.Get("concurrent_batches").Type == gjson.True {
		s.report(ConcurrentThis, s.places.Config(s.Node, "concurrent_batches"),
			"it reads its own table, and concurrent_batches: true lets a batch start before the earlier ones are written",
			"set concurrent_batches: false, which is what runs them one after another")
	}
	if config["full_refresh"] == true {
		return
	}
	if effect == warehouse.AddsRows && !s.guardsItself(sql, config) {
		keyless, fix := " without a unique_key", "set unique_key to the partition column, with incremental_strategy delete+insert"
		if strategy == warehouse.Append || strategy == warehouse.ReplaceWhere {
			keyless = ""
		}
		if !spec.HasStrategy(warehouse.DeleteInsert) {
			fix = "use incremental_strategy insert_overwrite with partition_by, or set a unique_key"
		}
		s.report(RerunDoubles, atStrategy(), "the "+strategy+" strategy"+keyless+" only adds rows, so a retry or a backfill doubles them", fix)
	}
	if effect == warehouse.ReplacesTable {
		fix := "add partition_by"
		if spec.Effect(warehouse.Config{"incremental_strategy": strategy, "partition_by": "a column"}) == warehouse.ReplacesTable {
			fix = "use incremental_strategy delete+insert, with the partition column as unique_key"
		}
		s.report(OverwritesTable, atStrategy(), "on "+spec.Name+" this insert_overwrite replaces the whole table, so each partition erases the others", fix)
	}
}

// writeConfig returns the config of the first trial or, where dbt must write the model, the manifest's.
func (s *checkedModel) writeConfig(sql *modelSQL) warehouse.Config {
	config := sql.written[0].Write.Config
	if config == nil {
		config, _ = s.Config.Value().(map[string]any)
	}
	return config
}

// checkRefusals asks the warehouse's writer, with a stand-in SELECT, so that models on any route are covered.
func (s *checkedModel) checkRefusals(window partition.Window, config map[string]any) {
	write := render.Write{
		Target: s.project.RelationOf(s.Node), Select: "select 1", Config: config, Flags: s.project.Flags,
		Partition: s.Partitioned.Calendar.Name(window.Start), Start: window.Start, End: window.End,
	}
	for _, statements := range []func(render.Write) (render.Script, error){s.project.Writer.Replace, s.project.Writer.Create} {
		_, err := statements(write)
		if _, leftToDbt := errors.AsType[*rewrite.NeedsDbt](err); err == nil || leftToDbt {
			continue
		}
		cause, fix, _ := strings.Cut(err.Error(), "; ")
		keys := configName.FindAllString(cause, -1)
		rule := InvalidModel
		if slices.Contains(keys, "partition_by") {
			rule = PartitionBy
		} else if slices.Contains(keys, "unique_key") {
			rule = UniqueKey
		}
		s.report(rule, s.places.Config(s.Node, append(keys, "incremental_strategy")...), cause, fix)
	}
}

// guardsItself reports whether a model may keep a rerun from doubling by its own means.
func (s *checkedModel) guardsItself(sql *modelSQL, config map[string]any) bool {
	before := []string{fmt.Sprint(config["sql_header"])}
	for _, hook := range sql.written[0].Write.PreHooks {
		before = append(before, hook.SQL)
	}
	for _, hook := range s.Hooks("pre-hook") {
		before = append(before, hook.SQL)
		if sql.written[0].Write.PreHooks == nil && manifest.HasJinja(hook.SQL) {
			return true // only dbt can tell what it does
		}
	}
	return s.Partitioned.Reach.This || slices.ContainsFunc(before, removesRows.MatchString)
}

// checkDateColumns reports an event_time that has no hours, under hourly batches.
func (s *checkedModel) checkDateColumns() {
	if !s.Partitioned.Microbatch || s.Partitioned.Grain != partition.Hour {
		return
	}
	for _, node := range append([]*manifest.Node{s.Node}, s.Parents...) {
		if node != s.Node && s.Partitioned.Reach.Unfiltered {
			break // it may take this one unfiltered
		}
		if place, isDate := s.dateColumn(node); isDate {
			s.report(DateUnderHours, place,
				fmt.Sprintf("the event_time of %s, %s, is a date, so one hourly batch takes the whole day and the other 23 nothing", node.Label, node.EventTime()),
				"use a timestamp column as event_time, or set batch_size to day")
		}
	}
}

// dateColumn reports whether a node's event_time is known to be a date, and what says so.
func (s *checkedModel) dateColumn(node *manifest.Node) (manifest.Place, bool) {
	column := strings.ToLower(node.EventTime())
	if column == "" {
		return manifest.Place{}, false
	}
	atBatchSize := func() manifest.Place { return s.places.Config(s.Node, "batch_size") }
	for name, declared := range node.Field("columns").All() {
		if dataType := declared.Get("data_type").Str; strings.EqualFold(name.Str, column) && dataType != "" {
			if !strings.EqualFold(dataType, "date") {
				return manifest.Place{}, false
			} else if place, found := s.places.ColumnType(node, column); found {
				return place, true
			}
			return atBatchSize(), true
		}
	}
	if by := node.Config.Get("partition_by"); strings.EqualFold(by.Get("field").Str, column) && strings.EqualFold(cmp.Or(by.Get("data_type").Str, "date"), "date") {
		return s.places.Config(node, "partition_by"), true
	}
	if source, _ := node.RawCode(); node.Kind == "model" && strings.Contains(strings.ToLower(source), "date") {
		sketch, origin := s.Sketch(node)
		if at := castsToDate(sketch, column); at >= 0 {
			return s.places.InSource(node, origin(at)), true
		}
	}
	if table := s.project.Catalog().Table(node.Database, node.Schema, node.Identifier); table != nil {
		if slices.ContainsFunc(table.Columns, func(c warehouse.Column) bool {
			return strings.EqualFold(c.Name, column) && strings.EqualFold(c.Type, "date")
		}) {
			return atBatchSize(), true
		}
	}
	return manifest.Place{}, false
}

// castsToDate returns the index of a column's last definition if that is just a cast to a date, or -1.
func castsToDate(q *lineage.Query, column string) int {
	for at := len(q.Tokens) - 1; at >= 0; at-- {
		if q.Name(at) != column || !q.At(at-1).Is("as") || q.At(at+1).Is(")") {
			continue
		}
		last, first := at-2, -1 // of the expression
		switch {
		case q.At(last).Is(")") && last > 0:
			if call := q.Within[last-1] - 1; q.IsAny(call, "date", "to_date") || (q.At(last-1).Is("date") && q.At(last-2).Is("as")) {
				first = call
			}
		case q.At(last).Is("date") && q.At(last-1).Is("::"):
			return at
		}
		if first >= 0 && q.IsAny(first-1, "select", ",", "distinct") {
			return at
		}
		break
	}
	return -1
}
