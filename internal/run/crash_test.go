package run

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

var crashSeeds = flag.Uint64("crashes", 6, "the number of backfills that TestBrokenBackfills breaks")

const (
	childProject = "DBTPART_TEST_PROJECT"
	childCommand = "DBTPART_TEST_COMMAND"
	crashHours   = 16
)

// TestMain also serves as a dbtpart that a test can kill. That one prints each event.
func TestMain(m *testing.M) {
	dir := os.Getenv(childProject)
	if dir == "" {
		os.Exit(m.Run())
	}
	call, options := Run, hours(0, crashHours).tested()
	if os.Getenv(childCommand) == "retry" {
		call, options = Retry, noRange()
	}
	options.Report = func(event Event) { _ = json.NewEncoder(os.Stdout).Encode(event) }
	_, _ = call(context.Background(), must(runtest.Open(dir, "", longAfter)), options)
}

// breakCall starts a call in another process, and breaks it soon after one of its partitions.
func (p *testProject) breakCall(command string, random *rand.Rand) (how string) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childProject+"="+p.Dir, childCommand+"="+command), os.Stderr
	events := bufio.NewScanner(must(child.StdoutPipe()))
	how = []string{"kill", "kill", "drop one", "drop all", "fail"}[random.IntN(5)]
	if how == "fail" || random.IntN(4) == 0 {
		p.setWorth("0", random.IntN(crashHours), random.IntN(crashHours))
		defer p.DB.MustExec("update raw.events set worth = 1")
	}
	if err := child.Start(); err != nil {
		p.t.Fatal(err)
	}
	after, delay, skip := random.IntN(crashHours*4), time.Duration(random.IntN(3000))*time.Microsecond, random.IntN(4)
	for seen := 0; seen <= after && events.Scan(); {
		if strings.Contains(events.Text(), `"event":"partition"`) {
			seen++
		}
	}
	time.Sleep(delay)
	switch how {
	case "kill":
		_ = child.Process.Kill()
	case "drop one":
		p.DB.MustExec(fmt.Sprintf("select pg_terminate_backend(pid) from (select pid from pg_stat_activity where datname = current_database() "+
			"and application_name = 'dbtpart' order by backend_start offset %d limit 1) one", skip))
	case "drop all":
		p.DB.MustExec(dropConnections)
	}
	for events.Scan() {
	}
	_ = child.Wait() // the rows show how it went
	return how
}

// watch reads tables until stop is called, and fails the test on an hour that is neither whole nor as it began.
func (p *testProject) watch(tables map[string]string) (stop func() (reads int)) {
	var queries []string
	for table, before := range tables {
		queries = append(queries, fmt.Sprintf(`select '%s ' || hour || ' has ' || coalesce(n, 0) || ' rows' from generate_series(timestamp '2024-01-01', '%s', '1 hour') hour
			left join (select _partition_hourly as hour, count(*) as n, sum(worth) as worth from mart.%[1]s group by 1) counted using (hour)
			where (coalesce(n, 0), coalesce(worth, 0)) not in ((4, 4), %[3]s)`, table, hourAt(crashHours-1).Format(time.DateTime), before))
	}
	conn := must(pgx.Connect(p.t.Context(), "dbname="+p.DB.Name()))
	stopped, total := make(chan struct{}), make(chan int)
	go func() {
		for reads := 0; ; reads++ {
			rows, _ := conn.Query(p.t.Context(), strings.Join(queries, " union all "))
			if half, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil || len(half) > 0 {
				p.t.Errorf("a reader saw %v, %v", half, err)
			}
			select {
			case <-stopped:
				total <- reads + 1
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() int {
		defer conn.Close(context.Background())
		close(stopped)
		return <-total
	}
}

// Run it in full with: go test ./internal/run -run BrokenBackfills -crashes 100
func TestBrokenBackfillsEndWithTheRowsOfAnUnbrokenOne(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	p := newProject(t, db, hourly("replaced", hourOfRows), microbatch(db, "merged", eventRows), hourly("appended", hourOfRows, appends),
		latest(""), runningTotal, lastTwoHours("reader", "replaced"), dataTest("unique", "replaced", "id", nil))
	tables := []string{"replaced", "merged", "appended", "latest", "total", "reader"}
	rows := func() (all []string) {
		for _, table := range tables {
			all = append(all, db.Rows("select '"+table+"', cast(t as text) from mart."+table+" t order by 2")...)
		}
		return all
	}
	p.call(Run, hours(0, crashHours).tested()).succeeds()
	want := rows()

	for seed := range *crashSeeds {
		random := rand.New(rand.NewPCG(seed, 0))
		// Three tables exist, two with rows that must be replaced. The backfill creates the rest.
		db.MustExec(`drop table mart.latest, mart.total, mart.reader, mart.dbtpart_ledger; delete from mart.appended;
			update mart.replaced set worth = 100; update mart.merged set worth = 100`)
		stop := p.watch(map[string]string{"replaced": "(4, 400)", "merged": "(4, 400)", "appended": "(0, 0)"})
		breaks := []string{p.breakCall("build", random)}
		if random.IntN(3) == 0 {
			breaks = append(breaks, p.breakCall("retry", random))
		}
		o := p.call(Retry, noRange())
		t.Logf("seed %d: %v, %d reads, retried: %+v", seed, breaks, stop(), o.Summary)
		o.succeeds()
		if !slices.Equal(rows(), want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, rows(), want)
		}
		p.call(Retry, noRange()).steps("replaced", "").steps("appended", "")
	}
}
