package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// sessionBlocks are the keys of a profile that hold settings of the session.
var sessionBlocks = []string{"config_options", "settings", "session_properties", "session_parameters", "server_side_parameters"}

var zoneSetting = regexp.MustCompile(`(?i)(^|\.)time_?zone$`)

// sessionZone returns the zone in which a model's SELECT runs and what says so, or nil if that does not show.
func (s *checkedModel) sessionZone(sql *modelSQL) (zone *time.Location, setBy string) {
	name := ""
	if s.project.Warehouse.Types.AlwaysUTC {
		name, setBy = "UTC", "the default"
	}
	if output := s.project.Rewriter.Target.Output; output != nil {
		for _, key := range sessionBlocks {
			value, err := output.Public(key)
			if err != nil || value == nil {
				continue
			}
			plain, _ := manifest.Plain(value) // what cannot be read sets no zone that we know
			settings, _ := plain.(map[string]any)
			for setting, value := range settings {
				if zoneSetting.MatchString(setting) {
					name, setBy = fmt.Sprint(value), "the profile"
				}
			}
		}
	}
	hooks := sql.written[0].Write.PreHooks
	if hooks == nil && slices.ContainsFunc(s.Hooks("pre-hook"), func(hook manifest.Hook) bool { return manifest.HasJinja(hook.SQL) }) {
		return nil, ""
	}
	if hooks == nil {
		hooks = s.Hooks("pre-hook")
	}
	for _, hook := range hooks {
		if set, found := setsZone(s.Parse(hook.SQL)); found {
			name, setBy = set, "a pre-hook"
		}
	}
	header, _ := s.writeConfig(sql)["sql_header"].(string)
	if set, found := setsZone(s.Parse(header)); found {
		name, setBy = set, "sql_header"
	}
	return loadZone(name), setBy
}

// loadZone takes only names, since warehouses disagree on the sign of an offset.
func loadZone(name string) *time.Location {
	if strings.EqualFold(name, "utc") {
		return time.UTC
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil
	}
	return zone
}

// setsZone returns the last value that some statements give the session's zone.
func setsZone(q *lineage.Query) (name string, found bool) {
	for _, statement := range q.Split(lineage.Span{To: len(q.Tokens)}, ";") {
		first := statement.From
		isSet := q.IsAny(first, "set", "reset") || q.At(first).Is("alter") && q.At(first+1).Is("session")
		for i := first; i < statement.To; i++ {
			isZone := zoneSetting.MatchString(lineage.Unquoted(q.At(i))) || q.At(i).Is("zone") && q.At(i-1).Is("time")
			if !isZone || !isSet && !q.At(i-2).Is("set_config") {
				continue
			}
			value := i + 1
			if q.IsAny(value, "=", "to", ",") {
				value++
			}
			name, found = lineage.Unquoted(q.At(value)), true
			if q.At(value + 1).Is("/") {
				name += "/" + q.At(value+2).Text
			}
		}
	}
	return name, found
}

// checkSessionZone reports days that the session's zone cuts, out of windows that another zone cuts.
func (s *checkedModel) checkSessionZone(w *windowed) {
	p, types := s.Partitioned, s.project.Warehouse.Types
	if types == nil || p.Grain == partition.Hour || len(w.Filters) == 0 || p.Writes != nil && *p.Writes != (partition.Margin{}) {
		return
	}
	zone, setBy := s.sessionZone(w.sql)
	if zone == nil || !slices.ContainsFunc(w.Filters, func(f *lineage.Filter) bool { return w.splitsDays(f, zone) }) {
		return
	}
	for _, day := range w.groupsAndKeys() {
		if day == nil || day.Has(lineage.Rezones) || day.Has(lineage.Shifts) || !w.comesFromWindow(day) {
			continue
		}
		cut := slices.IndexFunc(day.Steps, func(next lineage.Step) bool {
			return lineage.IsLonger(s.UnitAfter([]lineage.Step{next}), partition.Hour)
		})
		if cut < 0 || !slices.ContainsFunc(w.Filters, func(f *lineage.Filter) bool { return day.SameColumn(f.Origin) && w.splitsDays(f, zone) }) {
			continue
		}
		if !s.followsSession(s.TypeOf(&lineage.Origin{Term: &lineage.Term{Column: day.Column, Steps: day.Steps[:cut]}, Node: day.Node})) {
			continue
		}
		local := fmt.Sprintf(types.InZone, day.Column, s.project.Rewriter.Dialect.QuoteString(p.Location().String()))
		s.report(SessionZone, s.placeOfName(day.Column),
			fmt.Sprintf("%s is cut into days in the session's zone, %s by %s, and the partitions in %s, so two partitions each get a part of a day",
				day.Column, zone, setBy, p.Location()), "take the date of "+local)
	}
}

// followsSession reports whether the date of a type's values hangs on the session's zone.
func (s *checkedModel) followsSession(typeName string) bool {
	types := s.project.Warehouse.Types
	if types.KeepsOffset && !strings.Contains(strings.ToLower(typeName), "ltz") {
		return false
	}
	return types.TimeType(typeName) == warehouse.Zoned
}

// splitsDays reports whether a filter starts the window at an instant that is not midnight in a zone.
// A bound without a zone is read in the session's, and so agrees with its days.
func (w *windowed) splitsDays(f *lineage.Filter, session *time.Location) bool {
	if f.Operator != ">=" || f.Origin == nil || !w.Always(f, isStart) || w.model.UnitAfter(f.Bound.Steps) != "" {
		return false
	}
	if unit := w.model.UnitAfter(f.Origin.Steps); unit != "" && !f.Origin.Has(lineage.Rezones) {
		return false
	}
	var zones []*time.Location
	for _, step := range slices.Concat(f.Origin.Steps, f.Bound.Steps) {
		if step.Kind == lineage.Rezones {
			zones = append(zones, loadZone(step.Argument))
		}
	}
	if len(zones) == 0 {
		moment, err := partition.ParseMoment(lineage.Unquoted(w.At(f.Bound.At)))
		dropsOffset := slices.ContainsFunc(slices.Concat(f.Origin.Steps, f.Bound.Steps), func(s lineage.Step) bool {
			return w.model.TimeType(s.Argument) != warehouse.Zoned
		})
		if err != nil || !moment.Zoned || dropsOffset {
			return false
		}
		zones = append(zones, w.model.Partitioned.Location())
	}
	if len(zones) > 1 || zones[0] == nil {
		return false
	}
	return slices.ContainsFunc(f.Times[:], func(at time.Time) bool {
		start := time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, zones[0]).In(session)
		return start.Hour() != 0 || start.Minute() != 0
	})
}

// groupsAndKeys returns the origins of what the write goes by, and of what the SELECT groups by. Some may be nil.
func (w *windowed) groupsAndKeys() (found []*lineage.Origin) {
	key := w.model.writeKey(w.sql)
	if key.effect == warehouse.ReplacesWindow {
		key.columns = []string{w.model.Partitioned.Column}
	}
	for _, part := range w.keyParts(key.columns) {
		found = append(found, part.origin)
	}
	w.BlockIn(-1) // which reads each block that the result comes from
	for _, at := range slices.Sorted(maps.Keys(w.Blocks)) {
		b := w.Blocks[at]
		groups := w.Split(b.GroupBy, ",")
		if w.Words(b.GroupBy) == "all" {
			groups = b.Items
		}
		for _, group := range groups {
			if position, err := strconv.Atoi(w.Words(group)); err == nil && position >= 1 && position <= len(b.Items) {
				group = b.Items[position-1]
			} else if group.To == group.From+1 {
				found = append(found, w.Output(w.Name(group.From), b))
			}
			expression, _ := w.Item(group)
			found = append(found, w.Follow(w.Term(expression, 0), b))
		}
	}
	return found
}

// placeOfName returns the first line of the model's SQL that holds a name.
func (s *checkedModel) placeOfName(name string) manifest.Place {
	pattern := regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(name) + `\b`)
	return s.placeOf(func(source string) int {
		blanked := lineage.JinjaTag.ReplaceAllStringFunc(source, func(tag string) string { return strings.Repeat(" ", len(tag)) })
		if match := pattern.FindStringIndex(blanked); match != nil {
			return match[0]
		}
		return -1
	})
}
