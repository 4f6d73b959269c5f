package run

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

const summaries = "mart." + ledger.SummaryTable

// age makes all that has run so far look two hours older.
func age(db testdb.DB) {
	db.MustExec("update mart." + ledger.Table + " set started_at = started_at - interval '2 hours', finished_at = finished_at - interval '2 hours'")
}

func (p *testProject) marks(options Options) (lines []string) {
	p.t.Helper()
	p.DB.Release()
	models, err := Status(p.t.Context(), p.open(options.Range.Now), options, false)
	if err != nil {
		p.t.Fatal(err)
	}
	for _, model := range models {
		for _, s := range model.Spans {
			var mark any = s.Status
			if s.Status == (state.Status{State: s.State, Unrecorded: s.State == ledger.Done}) {
				mark = s.State
			}
			lines = append(lines, fmt.Sprintf("%s %s..%s %+v\n", model.Model, model.Calendar.Name(s.Start), model.Calendar.Name(s.End), mark))
		}
	}
	return lines
}

// summarized returns a project with four days of hours, whose ledger has a summary.
func summarized(t *testing.T, db testdb.DB) (*testProject, []model) {
	loadEvents(db, "timestamp", "2024-01-01 00:10:00", 24*5, "1 hour")
	trailing := sumOf("trailing", "hour", "clicks")
	trailing.meta["reads"] = object{"clicks": object{"before": 2}}
	running := sumOf("running", "day", "trailing")
	running.sql += "{% if is_incremental() %} having exists (select 1 from {{ this }}){% endif %}"
	models := []model{sumOf("clicks", "hour", "events"), trailing, running}
	p := projectOf(t, db, models...)
	p.run(between("2024-01-01", "2024-01-04"))
	age(db)
	p.run(between("2024-01-04T02", "2024-01-04T04"), "clicks")
	expect(t, "summaries", db.Rows("select model from "+summaries+" order by 1"), "clicks")
	p.run(only("2024-01-02T00"), "trailing running")
	expect(t, "summaries", db.Rows("select model from "+summaries+" order by 1"), "clicks", "running", "trailing")
	return p, models
}

func TestASummaryNeverChangesTheAnswer(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p, models := summarized(t, db)
		random := rand.New(rand.NewPCG(7, 6))
		for round := range 4 * *seeds {
			hour := at("2024-01-01").Time.Add(time.Duration(random.IntN(24*5)) * time.Hour)
			switch random.IntN(6) {
			case 0: // the next run of this hour fails, as it comes out empty
				db.MustExec("delete from raw.events where \"at\" >= '" + hour.Format(time.DateTime) + "' and \"at\" < '" + hour.Add(time.Hour).Format(time.DateTime) + "'")
			case 1: // new logic, for one hour only
				edited := models[0]
				edited.sql += `{% if var("lo") == "` + hour.Add(-3*time.Hour).Format(time.DateTime) + `" %} having true{% endif %}`
				p.define(edited, models[1], models[2])
			}
			options := between(hour.Format(time.DateTime), hour.Add(time.Duration(1+random.IntN(3))*time.Hour).Format(time.DateTime))
			if err := p.call(Run, options, []string{"clicks", "trailing", "running", "clicks+1"}[random.IntN(4)]).err; err != nil {
				t.Fatal(err)
			}
			for _, asked := range []Options{asOf("2024-01-06"), between("2024-01-02T05", "2024-01-03T07")} {
				quick := p.marks(asked)
				db.MustExec("alter table " + summaries + " rename to aside")
				expect(t, fmt.Sprint("round ", round), quick, p.marks(asked)...)
				db.MustExec("alter table mart.aside rename to " + ledger.SummaryTable)
			}
		}
	})
}

func TestASummaryStandsInForOldRowsOnlyWhileTheLedgerLasts(t *testing.T) {
	db := testdb.DuckDB(t)
	p, _ := summarized(t, db)
	now := asOf("2024-01-04")
	before := p.marks(now)
	db.MustExec("update mart." + ledger.Table + " set state = 'empty' where model = 'clicks' and state = 'done' and window_start = '2024-01-01 09:00:00'")
	expect(t, "old rows are not read again", p.marks(now), before...)

	db.MustExec("delete from mart." + ledger.Table)
	status := p.status(now, "clicks")
	if unrecorded := status.Count(func(mark state.Status) bool { return mark.Unrecorded }); unrecorded != 72 {
		t.Errorf("with an emptied ledger, %d partitions are seen in the table alone: %+v", unrecorded, status.Spans)
	}
	db.MustExec("update " + summaries + " set summary = 'damaged'")
	if counts := p.status(now, "clicks").Counts; counts[ledger.Done] != 72 {
		t.Errorf("with a damaged summary: %v", counts)
	}
}
