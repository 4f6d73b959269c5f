package run

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

var seeds = flag.Int("seeds", 5, "how many random projects TestRestatementEqualsRebuild tries")

// The range crosses midnight, a week's end and a month's end.
const fromHour, endHour = "2024-03-31T16", "2024-04-01T08"

// randomModels makes a DAG in which each partition sums what it reads, all of
// it positive. So a partition changes exactly when it depends on a late row.
func randomModels(random *rand.Rand) ([]model, map[string]partition.Calendar) {
	var models []model
	calendars := map[string]partition.Calendar{}
	for i := range 3 + random.IntN(3) {
		grain := []partition.Grain{partition.Hour, partition.Hour, partition.Hour, partition.Day, partition.Week, partition.Month}[random.IntN(6)]
		m := model{name: fmt.Sprint("m", i), meta: object{"grain": grain, "begin": fromHour}}
		calendars[m.name] = partition.Calendar{Grain: grain, WeekStart: time.Monday}
		lo, hi := `cast('{{ var("lo") }}' as timestamp)`, `cast('{{ var("hi") }}' as timestamp)`
		if grain != partition.Week && random.IntN(3) == 0 {
			m.meta, m.config = object{}, object{"incremental_strategy": "microbatch", "batch_size": grain, "begin": fromHour}
			lo = `cast('{{ model.batch.event_time_start.replace(tzinfo=none) if model.batch else "2000-01-01" }}' as timestamp)`
			hi = strings.Replace(lo, "_start", "_end", 1)
		}
		terms, reads := []string{"1"}, object{}
		for _, parent := range random.Perm(i + 1)[:min(i+1, 1+random.IntN(2))] {
			name, from := "events", `(select "at", "at" + interval 1 second as "until", worth from {{ source('raw', 'events').render() }})`
			if parent < i {
				name, from = models[parent].name, "{{ ref('"+models[parent].name+"').render() }}"
			}
			before, after := random.IntN(2)*random.IntN(4), random.IntN(4)/3
			reads[name] = object{"before": before, "after": after}
			terms = append(terms, fmt.Sprintf(`(select coalesce(sum(worth), 0) from %s where "until" > %s - interval %d %s and "at" < %s + interval %d %[4]s)`,
				from, lo, before, grain, hi, after))
		}
		m.meta["reads"] = reads
		m.sql = fmt.Sprintf(`select %s as "at", %s as "until", cast(%s`, lo, hi, strings.Join(terms, " + "))
		if random.IntN(4) == 0 {
			m.sql += `{% if is_incremental() %} + (select coalesce(sum(worth), 0) from {{ this }} where "until" = ` + lo + `){% endif %}`
		}
		m.sql += " as bigint) as worth"
		models = append(models, m)
	}
	return models, calendars
}

func TestRestatementEqualsRebuild(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 6))
			models, calendars := randomModels(random)
			db := testdb.DuckDB(t)
			loadEvents(db, "timestamp", "2024-03-31 16:10:00", 16, "1 hour")
			p := projectOf(t, db, models...)
			contents := func() (rows []string) {
				for _, m := range models {
					for _, row := range db.Rows(`select "at", worth from mart.` + m.name + " order by 1") {
						start, worth, _ := strings.Cut(row, "|")
						rows = append(rows, m.name+"/"+calendars[m.name].Name(at(start).Time)+"="+worth)
					}
				}
				return rows
			}
			p.run(between(fromHour, endHour))
			before := contents()

			late := at(fromHour).Time.Add(time.Duration(random.IntN(16*60)) * time.Minute).Format(time.DateTime)
			db.MustExec("insert into raw.events values (-1, '" + late + "', 1000)")
			rerun := p.run(only(late), "source:raw.events+").ran()
			restated := contents()

			db.MustExec("drop schema mart cascade")
			p.run(between(fromHour, endHour))
			expect(t, "rows after restating "+late, restated, contents()...)
			var changed []string
			for _, row := range restated {
				if !slices.Contains(before, row) {
					changed = append(changed, strings.Split(row, "=")[0])
				}
			}
			slices.Sort(changed)
			expect(t, "partitions rerun for "+late, rerun, changed...)
			if t.Failed() {
				t.Logf("%+v", models)
			}
		})
	}
}

func stepsOf(model, day string, from, to int) (steps []string) {
	for hour := from; hour < to; hour++ {
		steps = append(steps, fmt.Sprintf("%s/%sT%02d", model, day, hour))
	}
	return steps
}

func clickProject(t *testing.T) *testProject {
	db := testdb.DuckDB(t)
	loadEvents(db, "timestamp", "2024-01-01 00:10:00", 48, "1 hour")
	trailing := sumOf("trailing", "hour", "clicks")
	trailing.meta["reads"] = object{"clicks": object{"before": 7}}
	return projectOf(t, db, sumOf("clicks", "hour", "events"), trailing, sumOf("daily", "day", "trailing"))
}

func TestALateHourReachesItsReadersAndNoFurtherThanWasBuilt(t *testing.T) {
	p := clickProject(t)
	p.run(between("2024-01-01T18", "2024-01-02T06"))

	r := p.run(only("2024-01-01T20"), "clicks+")
	expect(t, "steps", r.ran(), slices.Concat([]string{"clicks/2024-01-01T20", "daily/2024-01-01", "daily/2024-01-02"},
		stepsOf("trailing", "2024-01-01", 20, 24), stepsOf("trailing", "2024-01-02", 0, 4))...)
	expect(t, "notes", r.notes(), "daily: 2024-01-02 reads trailing 2024-01-02T06, which is missing or incomplete, so it stays open; `dbtpart run --missing` builds both")

	expect(t, "at the end of what was built", p.run(only("2024-01-02T04"), "clicks+1").ran(), "clicks/2024-01-02T04", "trailing/2024-01-02T04", "trailing/2024-01-02T05")
	expect(t, "without +", p.run(only("2024-01-01T20"), "clicks trailing").ran(), "clicks/2024-01-01T20", "trailing/2024-01-01T20")
}

func TestALeadingPlusAddsWhatIsRead(t *testing.T) {
	p := clickProject(t)
	expect(t, "steps", p.run(only("2024-01-01T09"), "+trailing").ran(), append(stepsOf("clicks", "2024-01-01", 2, 10), "trailing/2024-01-01T09")...)
}

func TestStaleAndChangedPartitionsAreToldApartAndRerunOnlyWhenAsked(t *testing.T) {
	p := clickProject(t)
	built := between("2024-01-01T10", "2024-01-01T14")
	p.run(built)
	isStale := func(s state.PartitionReport) bool { return s.Stale }
	isChanged := func(s state.PartitionReport) bool { return s.Changed }
	expect(t, "stale at first", partitionsWhere(p.status(built, "trailing"), isStale))

	p.run(only("2024-01-01T12"), "clicks")
	expect(t, "stale after the same rows", partitionsWhere(p.status(built, "trailing"), isStale))
	p.DB.MustExec("update raw.events set worth = 2 where id = 12")
	p.run(only("2024-01-01T12"), "clicks")
	expect(t, "stale", partitionsWhere(p.status(built, "trailing"), isStale), "2024-01-01T12", "2024-01-01T13")
	expect(t, "changed", partitionsWhere(p.status(built, "trailing"), isChanged))
	stale := asOf("2024-01-01T14")
	stale.Stale = true
	expect(t, "--stale", p.run(stale).ran(), "daily/2024-01-01", "trailing/2024-01-01T12", "trailing/2024-01-01T13")
	expect(t, "--stale again", p.run(stale).ran())

	// The new logic differs in one hour only.
	clicks := sumOf("clicks", "hour", "events")
	clicks.sql += `{% if var("lo").endswith("11:00:00") %} having true{% endif %}`
	p.define(clicks)
	expect(t, "changed", partitionsWhere(p.status(built, "clicks"), isChanged), "2024-01-01T11")
	expect(t, "a plain run", p.run(asOf("2024-01-01T15")).ran(), "clicks/2024-01-01T14")
	changed := asOf("2024-01-01T15")
	changed.Changed = true
	expect(t, "--changed", p.run(changed).ran(), "clicks/2024-01-01T11")
	expect(t, "--changed again", p.run(changed).ran())
}
