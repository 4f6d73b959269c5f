// Package simulator holds the runner to its promise: the right rows, or no change. Each seed draws a small
// project and a story of calls, accidents, changes to the source and lost rows. After each call it compares the
// tables, and the choice of partitions, with a reference in plain Go.
//
//	go test ./internal/simulator -v -seeds 2000 -timeout 1h
//	go test ./internal/simulator -v -first 17 -seeds 1 -run Seeds/postgres
//
// A seed fixes the project and the story, but not how threads interleave or where a kill lands.
package simulator

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

var (
	seedCount = flag.Uint64("seeds", 40, "the number of seeds on each warehouse")
	firstSeed = flag.Uint64("first", 0, "the first seed")
)

// TestMain also serves as a dbtpart that a seed can kill.
func TestMain(m *testing.M) {
	if text := os.Getenv(childRequest); text != "" {
		if err := serveAsChild(text); err != nil {
			panic(err)
		}
		return
	}
	// Nothing that is drawn needs dbt, so a step that goes there must fail, whatever is installed.
	if err := os.Setenv("DBTPART_DBT", "no-dbt-in-the-simulator"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// tally counts over all seeds.
type tally struct{ all, sound share }

// share counts calls, and those of them in which something was refused.
type share struct{ calls, refused atomic.Int64 }

func (s *share) add(refused bool) {
	s.calls.Add(1)
	if refused {
		s.refused.Add(1)
	}
}

func (s *share) String() string {
	calls, refused := s.calls.Load(), s.refused.Load()
	return fmt.Sprintf("%d of %d (%.1f%%)", refused, calls, 100*float64(refused)/float64(max(calls, 1)))
}

// simulation is one seed while it runs.
type simulation struct {
	*design
	ctx     context.Context
	project *runtest.Project
	dice    dice
	without string
	tally   *tally
	log     []string

	// clock is the partition that is open now.
	clock  int
	events []event
	// departed are the rows that were deleted from the source, apart from its old end.
	departed []event
	// openedFrom and openedTo are the range of the first call.
	openedFrom, openedTo int
	// trimmedBelow is the id before which the source was trimmed.
	trimmedBelow              int
	fractional, ledgerDropped bool
	selectBroken, hookBroken  bool

	// histories are those of facts that agree with all that was seen.
	histories []history
	exists    bool
	// tables are the rows after the last call, and builds each partition's last write, by model.
	tables map[string][]row
	builds map[string]*builds
	// lostOlderVersions is set from the loss of rows that had overwritten others, until --missing has run.
	lostOlderVersions bool
	// troubled is set from a call that did not succeed until a retry does.
	troubled bool
	// refreshing is what an unfinished full refresh is to leave, and refreshBegan is set if the ledger must know of it.
	refreshing   *history
	refreshBegan bool
}

// runSeed plays a seed on a project, whose models and schemas it replaces. Without names a verdict to switch off.
func runSeed(ctx context.Context, project *runtest.Project, seed uint64, without string, counts *tally) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // so that a hang names its seed
	defer cancel()
	s := &simulation{
		ctx:       ctx,
		project:   project,
		dice:      dice{rand.New(rand.NewPCG(seed, 0))},
		without:   without,
		tally:     counts,
		histories: []history{{}},
		builds:    map[string]*builds{facts: {}, reader: {}},
	}
	// These go by the seed's number, so that a short run has its share of each.
	s.design = drawDesign(s.dice, project.DB.Adapter(), seed%5 == 1)
	s.watch = [...]int{0, 0, 0, 0, 2, 4, 5}[seed%7]
	s.events = drawEvents(s.dice, s.design)
	project.DB.MustExec(sourceSQL(s.events))
	s.connect()
	project.Define(s.nodes()...)
	if err := s.play(); err != nil {
		return fmt.Errorf("seed %d: %w\n%s", seed, err, s.describe())
	}
	return nil
}

func (s *simulation) connect() {
	s.project.SetZone(s.zone)
	if s.adapter == "duckdb" {
		// Its own threads only cost time on so few rows. The runner's sessions still run side by side.
		output := s.project.Output(s.zone)
		output["config_options"] = object{"threads": 1}
		s.project.ConnectTo(output)
	}
}

func (s *simulation) describe() string {
	lines := []string{fmt.Sprintf("%d partitions, sessions in %s, %s", s.partitions, s.zone, s.fault)}
	unescape := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">")
	for _, m := range s.models() {
		lines = append(lines, m.name+": "+m.sql, "    "+unescape.Replace(m.configJSON()))
	}
	for _, entry := range s.log {
		lines = append(lines, "  - "+entry)
	}
	return strings.Join(lines, "\n")
}

var warehouses = []struct {
	name string
	open func(testing.TB) testdb.DB
}{{"duckdb", testdb.DuckDB}, {"postgres", testdb.Postgres}}

func TestSeeds(t *testing.T) {
	for _, warehouse := range warehouses {
		t.Run(warehouse.name, func(t *testing.T) {
			var counts tally
			var taken atomic.Uint64
			var workers sync.WaitGroup
			started := time.Now()
			work := func(t *testing.T) {
				project := runtest.New(t, warehouse.open(t))
				for n := taken.Add(1); n <= *seedCount; n = taken.Add(1) {
					if err := runSeed(t.Context(), project, *firstSeed+n-1, "", &counts); err != nil {
						t.Error(err)
					}
				}
			}
			// One more than the cores, since a worker often waits for the disk.
			for range min(uint64(runtime.GOMAXPROCS(0)+1), 8, *seedCount) {
				workers.Go(func() { t.Run("worker", work) })
			}
			workers.Wait()
			t.Logf("%d seeds, %.2f s each; refused calls: %s, and %s of those on a sound model",
				*seedCount, time.Since(started).Seconds()/float64(*seedCount), &counts.all, &counts.sound)
		})
	}
}

// Each rule must be what keeps some seed right, or the simulator does not test it.
func TestEachRuleIsNeeded(t *testing.T) {
	const patience = 400
	for _, rule := range guard.Rules() {
		t.Run(string(rule), func(t *testing.T) {
			t.Parallel()
			project := runtest.New(t, testdb.DuckDB(t))
			for seed := firstToNeed[rule]; seed < firstToNeed[rule]+patience; seed++ {
				err := runSeed(t.Context(), project, seed, string(rule), &tally{})
				// A seed that fails with the rule too shows nothing about it.
				if err != nil && runSeed(t.Context(), project, seed, "", &tally{}) == nil {
					t.Log(strings.SplitN(err.Error(), "\n", 2)[0])
					return
				}
			}
			t.Errorf("%d seeds passed without it", patience)
		})
	}
}

// firstToNeed says where to start looking, which only saves time.
var firstToNeed = map[guard.Rule]uint64{
	"altered values":   12,
	"bounds":           43,
	"doubles":          3,
	"earlier versions": 14,
	"empty result":     58,
	"new columns":      4,
	"order":            14,
	"own table":        16,
	"rivals":           34,
	"rows left behind": 14,
	"text times":       55,
	"trimmed inputs":   478,
}
