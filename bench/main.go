// Command bench measures dbtpart beside dbt and beside the floor of each job, and
// prints a Markdown table. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type benchCase struct {
	name, about string
	measure     func(*bench) ([]row, error)
}

// The cases that report memory come first: on Linux, a child's peak is never below its parent's.
var cases = []benchCase{
	{"sql", "ten times the SQL", measureLongerSQL},
	{"compile", "a week of hours, beside dbt compile and cp -r", measureCompile},
	{"partitions", "ten times the partitions", measureMorePartitions},
	{"models", "ten times the models", measureMoreModels},
	{"read", "ls, show, check and diff, beside jq", measureReading},
	{"backfill", "720 small partitions, beside psql and dbt", measureBackfill},
	{"large", "24 partitions of 500,000 rows, beside dbt", measureLargePartitions},
	{"late", "late rows in 90 days of hours, beside dbt; the check; audit", measureLateRows},
	{"tests", "a scoped suite, beside the whole one", measureScopedTests},
	{"status", "three years of ledger, beside dbt ls", measureStatus},
}

func main() {
	log.SetFlags(log.Ltime)
	var options options
	flag.StringVar(&options.work, "work", "", "keep the generated projects in `DIR`, for the next run")
	flag.StringVar(&options.dbtpart, "dbtpart", "", "measure this `FILE` in place of a new build")
	flag.IntVar(&options.rounds, "rounds", 0, "time each side `N` times (default: each case's own)")
	flag.BoolVar(&options.keepDatabase, "keep-database", false, "leave the last case's database, to profile against it")
	flag.Usage = usage
	flag.Parse()
	if err := run(options, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./bench [FLAGS] [CASE...]\n\nCases (default: all):")
	for _, c := range cases {
		fmt.Fprintf(os.Stderr, "  %-12s%s\n", c.name, c.about)
	}
	fmt.Fprintln(os.Stderr, "\nFlags:")
	flag.PrintDefaults()
}

func run(options options, names []string) (err error) {
	for _, name := range names {
		if !slices.ContainsFunc(cases, func(c benchCase) bool { return c.name == name }) {
			return fmt.Errorf("%q is not a case; see `go run ./bench -help`", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := begin(ctx, options)
	defer func() { err = errors.Join(err, b.end()) }()
	if err != nil {
		return err
	}
	var rows []row
	for _, c := range cases {
		if ctx.Err() != nil || (len(names) > 0 && !slices.Contains(names, c.name)) {
			continue
		}
		began := time.Now()
		log.Printf("%s: %s", c.name, c.about)
		measured, failure := c.measure(b)
		if failure != nil {
			log.Print(failure)
			err = errors.Join(err, fmt.Errorf("the case %s failed, as told above", c.name))
		}
		rows = append(rows, measured...)
		log.Printf("%s took %s", c.name, time.Since(began).Round(time.Second))
	}
	fmt.Print(markdown(rows))
	return err
}
