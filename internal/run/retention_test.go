package run

import (
	"fmt"
	"testing"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

func TestKeepEndsAModelsHistoryAndPruneDeletesWhatIsOlder(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins+`, "keep": "3h"`)), countsOf("counts", "m"))
		p.run(hours(0, 5))
		prune := func(options Options) string {
			db.Release()
			pruned := must(Prune(t.Context(), p.open(options.Range.Now), options))
			return fmt.Sprint(len(pruned), pruned[0].Rows, pruned[0].Partitions)
		}
		p.leaves("m", func() {
			expect(t, "a dry run", []string{prune(scheduledAt(5).but(func(o *Options) { o.DryRun = true }))}, "1 8 2")
		})
		expect(t, "pruned", []string{prune(scheduledAt(5)), prune(scheduledAt(5))}, "1 8 2", "1 0 0")
		p.holds("m", "2|4 3|4 4|4")
		p.leaves("counts", func() { expect(t, "ran", p.run(missingAt(5).but(func(o *Options) { o.Stale = true })).ran()) })
		if report := p.status(scheduledAt(5), "m"); !report.Start.Equal(hourAt(2)) || report.Counts[ledger.Done] != 3 {
			t.Errorf("status starts at %s, with %v", report.Start, report.Counts)
		}
		p.run(refreshAsOf(5), "m").steps("m", "done done done")
	})
}

func TestPruneDeletesNothingUnlessItCanTellEveryModelsOldRows(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("a", hourOfRows, declares(begins+`, "keep": 1`)), hourly("blind", "select id"+ownRows, appends, declares(`"keep": 1`)))
		p.run(hours(0, 3))
		p.leaves("a", func() {
			db.Release()
			_, err := Prune(t.Context(), p.open(hourAt(3)), scheduledAt(3))
			(&outcome{t: t, err: err}).says("blind has no partition column", unchanged)
		})
	})
}

func TestMarkAcceptsARangeOrHasItRebuilt(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"))
		mark := func(options Options, rebuild bool) {
			db.Release()
			must(Mark(t.Context(), p.open(options.Range.Now, "m"), options, rebuild))
		}
		p.setWorth("0", 2)
		p.call(Run, hours(1, 4), "m").steps("m", "done failed done")
		p.addLate(900, 1)
		all := staleAt(4).but(func(o *Options) { o.Missing, o.Changed = true, true })
		p.leaves("m", func() {
			mark(hours(0, 4), false)
			expect(t, "after accepting", p.run(all, "m").ran())
			p.call(Retry, noRange()).steps("m", "")
		})
		p.addLate(901, 3)
		mark(hours(1, 2), true)
		expect(t, "after marking", p.run(scheduledAt(5), "m").ran(), "m/2024-01-01T01", "m/2024-01-01T03", "m/2024-01-01T04")
		p.holds("m", "1|5 3|5 4|4")
	})
}
