package run

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// SummaryTable stands beside a ledger that has grown, and spares a call from reading years of it.
// It holds nothing that the ledger does not, so it may be dropped at any time.
const SummaryTable = LedgerTable + "_summary"

const (
	summaryVersion = 1
	// commitDelay is how long after its finished_at a row of the ledger may still be uncommitted.
	commitDelay = time.Hour
	// rowsPerSummary is how many new rows make it worth writing a summary again.
	rowsPerSummary = 60
	// summariesPerInsert keeps a statement below every warehouse's limit on its size.
	summariesPerInsert = 12
)

// summary is a judged survey of all time, as stored.
type summary struct {
	// Calendar and Logic say when its states, and its verdicts of stale and changed, still hold.
	Calendar, Logic string
	// It has taken in every row up to Until. Anchor is the time of one of the model's own.
	Until, Anchor time.Time
	Marks         []Mark
	// Runs hold the seconds since the previous one's end, their own seconds, and an index of Marks.
	Runs [][3]int64
}

func calendarOf(v *survey) string {
	model := v.model.Partitioned
	return fmt.Sprint(summaryVersion, model.Grain, model.Location(), model.WeekStart)
}

func logicOf(v *survey) string {
	logic := fmt.Sprint(v.model.Logic(), v.model.Order == partition.Cumulative)
	for _, input := range v.upstream {
		logic += fmt.Sprintf(" %s %s %v", input.RelationName, input.Grain, input.Margin)
	}
	return logic
}

func (known *summary) stretches(zone *time.Location) []Stretch {
	stretches := make([]Stretch, len(known.Runs))
	var end int64
	for i, run := range known.Runs {
		start := end + run[0]
		end = start + run[1]
		stretches[i] = Stretch{partition.Window{Start: time.Unix(start, 0).In(zone), End: time.Unix(end, 0).In(zone)}, known.Marks[run[2]]}
	}
	return stretches
}

func encodeSummary(v *survey, until time.Time) string {
	stored := summary{Calendar: calendarOf(v), Logic: logicOf(v), Until: until, Anchor: v.latest}
	indexes, end := map[Mark]int64{}, int64(0)
	for _, stretch := range v.stretches {
		if _, listed := indexes[stretch.Mark]; !listed {
			indexes[stretch.Mark], stored.Marks = int64(len(stored.Marks)), append(stored.Marks, stretch.Mark)
		}
		stored.Runs = append(stored.Runs, [3]int64{stretch.Start.Unix() - end, stretch.End.Unix() - stretch.Start.Unix(), indexes[stretch.Mark]})
		end = stretch.End.Unix()
	}
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_ = json.NewEncoder(out).Encode(stored) // to memory
	_ = out.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// decodeSummary returns nil for text that is none.
func decodeSummary(text string) (known *summary) {
	in, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil || json.NewDecoder(in).Decode(&known) != nil || known == nil ||
		slices.ContainsFunc(known.Runs, func(run [3]int64) bool { return uint64(run[2]) >= uint64(len(known.Marks)) }) {
		return nil
	}
	return known
}

// bySummaryTable sorts surveys by the table of their summaries, and there by their model's table.
func (s *session) bySummaryTable(surveys []*survey) map[render.Relation]map[string]*survey {
	tables := map[render.Relation]map[string]*survey{}
	for table, models := range byLedger(s.project, slices.Values(surveys), func(v *survey) *manifest.Node { return v.model.Node }) {
		table.Identifier = SummaryTable
		tables[table] = models
	}
	return tables
}

// readSummaries returns those that fit their model's calendar. Without one, the ledger gives the same answer.
func (s *session) readSummaries(ctx context.Context, surveys []*survey) map[*survey]*summary {
	summaries := map[*survey]*summary{}
	for relation, models := range s.bySummaryTable(surveys) {
		if table, _ := s.table(ctx, relation); table == nil {
			continue
		}
		rows, _ := s.query(ctx, "select model, summary from "+relation.SQL(s.adapter)+" where "+s.modelIn(slices.Sorted(maps.Keys(models))))
		for _, row := range rows {
			if v, known := models[row[0]], decodeSummary(row[1]); known != nil && known.Calendar == calendarOf(v) {
				summaries[v] = known
			}
		}
	}
	return summaries
}

// summarize stores a new summary of each model whose ledger has grown enough since its last.
func (s *session) summarize(ctx context.Context) error {
	var surveys []*survey
	for _, model := range s.partitionedModels() {
		surveys = append(surveys, newSurvey(model, true))
	}
	summaries, until := s.readSummaries(ctx, surveys), s.warehouse.now().Add(-commitDelay)
	since := map[*manifest.Partitioned]time.Time{}
	for _, v := range surveys {
		last := partition.AllTime.Start
		if known := summaries[v]; known != nil {
			last = known.Until
		}
		since[v.model.Partitioned] = last
		for _, input := range v.upstream {
			if _, planned := since[input.Partitioned]; !planned {
				since[input.Partitioned] = last
			}
		}
	}
	conditions := map[*manifest.Partitioned]string{}
	for model, last := range since {
		conditions[model] = "finished_at > " + s.utc(last) + " and finished_at <= " + s.utc(until)
	}
	counts, err := s.countEntries(ctx, conditions)
	due := slices.DeleteFunc(surveys, func(v *survey) bool {
		return !slices.ContainsFunc(v.sources(), func(source *manifest.Partitioned) bool { return counts[source] >= rowsPerSummary })
	})
	if err == nil && len(due) > 0 {
		err = s.conduct(ctx, due)
	}
	for relation, models := range s.bySummaryTable(slices.DeleteFunc(due, func(v *survey) bool { return v.latest.IsZero() })) {
		if err == nil {
			err = s.storeSummaries(ctx, relation, models, until)
		}
	}
	return err
}

func (s *session) storeSummaries(ctx context.Context, relation render.Relation, models map[string]*survey, until time.Time) error {
	defer s.forget(relation)
	table, names := relation.SQL(s.adapter), slices.Sorted(maps.Keys(models))
	statements := []string{"create table if not exists " + table + " (model " + s.text + ", summary " + s.text + ")", "delete from " + table + " where " + s.modelIn(names)}
	for chunk := range slices.Chunk(names, summariesPerInsert) {
		var rows []string
		for _, name := range chunk {
			rows = append(rows, "("+s.QuoteString(name)+", '"+encodeSummary(models[name], until)+"')")
		}
		statements = append(statements, "insert into "+table+" (model, summary) values\n"+strings.Join(rows, ",\n"))
	}
	return s.exec(ctx, statements...)
}
