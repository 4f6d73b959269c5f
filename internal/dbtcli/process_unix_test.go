//go:build unix

package dbtcli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/testdb"
)

// fakeDbt puts a shell script in dbt's place.
func fakeDbt(t *testing.T, script string) Options {
	program := filepath.Join(t.TempDir(), "dbt")
	write(t, program, "#!/bin/sh\n"+script+"\n")
	t.Setenv("DBTPART_DBT", program)
	return viaDbt(t, target(t, duckDBOutput()))
}

func TestBridgeGivesUpOnASilentDbt(t *testing.T) {
	ready := `echo '{"info": {"level": "info", "thread": "1", "msg": "` + strings.ReplaceAll(strings.Join(strings.Split(`dbtpart{"ready":"dbtpart_0"}`, ""), "~"), `"`, `\"`) + `"}}'`
	for name, script := range map[string]string{"never starts": "sleep 600", "never reads": ready + "; sleep 600"} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, fakeDbt(t, script))
			bridgeOf(c).patience = 200 * time.Millisecond
			_, err := c.Session(t.Context())
			wantError(t, err, "dbt does not answer", "DBTPART_DBT")
		})
	}
}

func TestBridgeWaitsForASlowLogin(t *testing.T) {
	o := fakeDbt(t, `echo '{"info": {"name": "FoundStats", "level": "info"}}'; echo 'Open https://login.example'; sleep 2; echo refused; exit 2`)
	var notice string
	o.Notice = func(line string) { notice = line }
	c := connect(t, o)
	bridgeOf(c).patience = time.Second
	_, err := c.Session(t.Context())
	wantError(t, err, "ended: refused")
	if notice != "Open https://login.example" {
		t.Errorf("got the notice %q", notice)
	}
}

func TestRunIsInterrupted(t *testing.T) {
	o := fakeDbt(t, `touch started; sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- Dbt{o.Project, o.Output}.Run(ctx, dbtCommand("run"), t.TempDir()) }()
	eventually(t, "dbt starts", func() bool { return !isMissing(filepath.Join(o.Project.Dir, "started")) })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// TestMain lets a test start this program as a dbtpart that it will kill.
func TestMain(m *testing.M) {
	dir := os.Getenv("VICTIM_PROJECT")
	if dir == "" {
		os.Exit(m.Run())
	}
	ctx, o := context.Background(), openProject(dir)
	o.ViaDbt = os.Args[1] == "bridge"
	if os.Args[1] == "command" {
		panic(Dbt{o.Project, o.Output}.Run(ctx, dbtCommand("run"), filepath.Join(dir, "out")))
	}
	s := must(must(New(o)).Session(ctx))
	must(os.Create(filepath.Join(dir, "connected")))
	panic(s.Exec(ctx, os.Args[2]))
}

func startVictim(t *testing.T, o Options, args ...string) (kill func()) {
	victim := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	victim.Env = append(os.Environ(), "VICTIM_PROJECT="+o.Project.Dir, "TMPDIR="+t.TempDir())
	victim.Stderr = os.Stderr
	check(t, victim.Start())
	return func() {
		check(t, victim.Process.Kill())
		wantError(t, victim.Wait(), "killed")
	}
}

func TestKillFreesDuckDB(t *testing.T) {
	needDuckDB(t)
	for _, route := range []string{"direct", "bridge"} {
		t.Run(route, func(t *testing.T) {
			o := target(t, duckDBOutput())
			if route != "direct" {
				viaDbt(t, o)
			}
			kill := startVictim(t, o, route, "select sum(hash(range)) from range(100000000000000)")
			eventually(t, "it connects", func() bool { return !isMissing(filepath.Join(o.Project.Dir, "connected")) })
			c := connect(t, o)
			_, err := c.Session(t.Context())
			wantError(t, err, "warehouse.duckdb", "then run again")
			if !errors.Is(err, ErrLocked) {
				t.Errorf("%v is not ErrLocked", err)
			}
			kill()
			eventually(t, "the file is free", func() bool {
				s, err := c.Session(t.Context())
				if err == nil {
					s.Close()
				}
				return err == nil
			})
		})
	}
}

func TestKillEndsPostgresQuery(t *testing.T) {
	for _, route := range []string{"direct", "bridge"} {
		t.Run(route, func(t *testing.T) {
			db := testdb.Postgres(t)
			o := target(t, postgresOutput(db))
			if route != "direct" {
				viaDbt(t, o)
			}
			sleepers := func() int {
				return len(db.Rows("select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"))
			}
			kill := startVictim(t, o, route, "select pg_sleep(3600)")
			eventually(t, "the query starts", func() bool { return sleepers() == 1 })
			kill()
			eventually(t, "the query ends", func() bool { return sleepers() == 0 })
		})
	}
}

func TestKillEndsCommandAndItsChildren(t *testing.T) {
	o := fakeDbt(t, `sleep 600 > alive; exit`)
	alive := filepath.Join(o.Project.Dir, "alive")
	check(t, makeFIFO(alive))
	kill := startVictim(t, o, "command")
	grandchild := must(os.Open(alive))
	defer grandchild.Close()
	kill()
	_ = grandchild.SetReadDeadline(time.Now().Add(time.Minute)) // not every system can
	if _, err := grandchild.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the writer gone", err)
	}
}
