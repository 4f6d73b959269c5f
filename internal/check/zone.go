package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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
		if set, found := s.parse(hook.SQL).setsZone(); found {
			name, setBy = set, "a pre-hook"
		}
	}
	header, _ := s.writeConfig(sql)["sql_header"].(string)
	if set, found := s.parse(header).setsZone(); found {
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
func (q *query) setsZone() (name string, found bool) {
	for _, statement := range q.split(span{0, len(q.tokens)}, ";") {
		first := statement.from
		isSet := q.isAny(first, "set", "reset") || q.at(first).Is("alter") && q.at(first+1).Is("session")
		for i := first; i < statement.to; i++ {
			isZone := zoneSetting.MatchString(unquoted(q.at(i))) || q.at(i).Is("zone") && q.at(i-1).Is("time")
			if !isZone || !isSet && !q.at(i-2).Is("set_config") {
				continue
			}
			value := i + 1
			if q.isAny(value, "=", "to", ",") {
				value++
			}
			name, found = unquoted(q.at(value)), true
			if q.at(value + 1).Is("/") {
				name += "/" + q.at(value+2).Text
			}
		}
	}
	return name, found
}

// checkSessionZone reports days that the session's zone cuts, out of windows that another zone cuts.
func (s *checkedModel) checkSessionZone(w *windowed) {
	p, types := s.Partitioned, s.project.Warehouse.Types
	if types == nil || p.Grain == partition.Hour || len(w.filters) == 0 || p.Writes != nil && *p.Writes != (partition.Margin{}) {
		return
	}
	zone, setBy := s.sessionZone(w.sql)
	if zone == nil || !slices.ContainsFunc(w.filters, func(f *filter) bool { return w.splitsDays(f, zone) }) {
		return
	}
	for _, day := range w.groupsAndKeys() {
		if day == nil || day.has(rezones) || day.has(shifts) || !w.comesFromWindow(day) {
			continue
		}
		cut := slices.IndexFunc(day.steps, func(next step) bool { return isLonger(s.unitAfter([]step{next}), partition.Hour) })
		if cut < 0 || !slices.ContainsFunc(w.filters, func(f *filter) bool { return day.sameColumn(f.origin) && w.splitsDays(f, zone) }) {
			continue
		}
		if !s.followsSession(s.typeOf(&origin{term: &term{column: day.column, steps: day.steps[:cut]}, node: day.node})) {
			continue
		}
		local := fmt.Sprintf(types.InZone, day.column, s.project.Rewriter.Dialect.QuoteString(p.Location().String()))
		s.report(SessionZone, s.placeOfName(day.column),
			fmt.Sprintf("%s is cut into days in the session's zone, %s by %s, and the partitions in %s, so two partitions each get a part of a day",
				day.column, zone, setBy, p.Location()), "take the date of "+local)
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
func (w *windowed) splitsDays(f *filter, session *time.Location) bool {
	if f.operator != ">=" || f.origin == nil || !w.always(f, isStart) || w.model.unitAfter(f.bound.steps) != "" {
		return false
	}
	if unit := w.model.unitAfter(f.origin.steps); unit != "" && !f.origin.has(rezones) {
		return false
	}
	var zones []*time.Location
	for _, step := range slices.Concat(f.origin.steps, f.bound.steps) {
		if step.kind == rezones {
			zones = append(zones, loadZone(step.argument))
		}
	}
	if len(zones) == 0 {
		moment, err := partition.ParseMoment(unquoted(w.at(f.bound.at)))
		dropsOffset := slices.ContainsFunc(slices.Concat(f.origin.steps, f.bound.steps), func(s step) bool {
			return w.model.timeType(s.argument) != warehouse.Zoned
		})
		if err != nil || !moment.Zoned || dropsOffset {
			return false
		}
		zones = append(zones, w.model.Partitioned.Location())
	}
	if len(zones) > 1 || zones[0] == nil {
		return false
	}
	return slices.ContainsFunc(f.times[:], func(at time.Time) bool {
		start := time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, zones[0]).In(session)
		return start.Hour() != 0 || start.Minute() != 0
	})
}

// groupsAndKeys returns the origins of what the write goes by, and of what the SELECT groups by. Some may be nil.
func (w *windowed) groupsAndKeys() (found []*origin) {
	key := w.model.writeKey(w.sql)
	if key.effect == warehouse.ReplacesWindow {
		key.columns = []string{w.model.Partitioned.Column}
	}
	for _, part := range w.keyParts(key.columns) {
		found = append(found, part.origin)
	}
	w.blockIn(-1) // which reads each block that the result comes from
	for _, at := range slices.Sorted(maps.Keys(w.blocks)) {
		b := w.blocks[at]
		groups := w.split(b.groupBy, ",")
		if w.words(b.groupBy) == "all" {
			groups = b.items
		}
		for _, group := range groups {
			if position, err := strconv.Atoi(w.words(group)); err == nil && position >= 1 && position <= len(b.items) {
				group = b.items[position-1]
			} else if group.to == group.from+1 {
				found = append(found, w.output(w.name(group.from), b))
			}
			expression, _ := w.item(group)
			found = append(found, w.follow(w.term(expression, 0), b))
		}
	}
	return found
}

// placeOfName returns the first line of the model's SQL that holds a name.
func (s *checkedModel) placeOfName(name string) manifest.Place {
	pattern := regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(name) + `\b`)
	return s.placeOf(func(source string) int {
		blanked := jinjaTag.ReplaceAllStringFunc(source, func(tag string) string { return strings.Repeat(" ", len(tag)) })
		if match := pattern.FindStringIndex(blanked); match != nil {
			return match[0]
		}
		return -1
	})
}
