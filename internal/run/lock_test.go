package run

import (
	"context"
	"testing"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
)

func TestASecondRunOfAModelIsRefused(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows), hourly("other", hourOfRows))
		var same, other *outcome
		p.call(Run, hours(0, 2).but(func(o *Options) {
			o.Report = func(e Event) {
				if e.Partition == "2024-01-01T00" {
					same, other = p.call(Run, hours(5, 6), "m"), p.call(Run, hours(5, 6), "other")
				}
			}
		}), "m").succeeds()
		same.says("another dbtpart is writing", unchanged, "wait for it")
		if db.Adapter() == "postgres" {
			other.succeeds()
		}
		p.holds("m", "0|4 1|4")
		p.call(Run, hours(5, 6), "m").succeeds()
	})
}

func TestALeaseKeepsOthersOutUntilItEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t), hourly("m", hourOfRows))
	s, err := open(t.Context(), p.open(longAfter), noRange(), false)
	defer s.end()
	if err != nil {
		t.Fatal(err)
	}
	claim := func(run string) (release func(), o *outcome) {
		release, err := s.ledger.Lease(t.Context(), run, []*manifest.Node{s.graph.Models[0].Node}, func(err error) { t.Error(err) })
		return release, &outcome{t: t, err: err, Summary: &Summary{}}
	}
	release, o := claim("first")
	o.succeeds()
	_, o = claim("second")
	o.says("another dbtpart is writing m", unchanged, "its lease ends at")
	release()
	crashed, o := claim("third")
	o.succeeds()
	defer crashed()
	p.DB.MustExec("update mart.dbtpart_ledger set window_end = window_end - interval '4 minutes'")
	release, o = claim("fourth")
	o.succeeds()
	release()
}

func TestARunStopsWhenItsLockIsLost(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t), hourly("m", hourOfRows+stallsAt(1)))
	p.DB.MustExec("select pg_advisory_lock(1)")
	wait := p.start(context.Background(), hours(0, 9).but(func(o *Options) { o.Threads = 1 }))
	p.awaitSessions(stalled, 1)
	p.DB.MustExec(dropConnections)
	if o := wait().says("the connection that held the lock was lost"); o.Stopped == "" {
		t.Errorf("%+v", o.Summary)
	}
	p.holds("m", "0|4")
}
