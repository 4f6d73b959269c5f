//go:build unix

package dbtcli_test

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

	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

// fakeDbt puts a shell script in dbt's place.
func fakeDbt(t *testing.T, script string) adaptertest.Target {
	program := filepath.Join(t.TempDir(), "dbt")
	adaptertest.WriteFile(t, program, "#!/bin/sh\n"+script+"\n")
	t.Setenv("DBTPART_DBT", program)
	return adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.DuckDBOutput()))
}

func TestBridgeGivesUpOnASilentDbt(t *testing.T) {
	ready := `echo '{"info": {"level": "info", "thread": "1", "msg": "` + strings.ReplaceAll(strings.Join(strings.Split(`dbtpart{"ready":"dbtpart_0"}`, ""), "~"), `"`, `\"`) + `"}}'`
	for name, script := range map[string]string{"never starts": "sleep 600", "never reads": ready + "; sleep 600"} {
		t.Run(name, func(t *testing.T) {
			c := adaptertest.Connect(t, fakeDbt(t, script))
			dbtcli.SetPatience(c.Driver, 200*time.Millisecond)
			_, err := c.Open(t.Context())
			adaptertest.WantError(t, err, "dbt does not answer", "DBTPART_DBT")
		})
	}
}

func TestBridgeWaitsForASlowLogin(t *testing.T) {
	o := fakeDbt(t, `echo '{"info": {"name": "FoundStats", "level": "info"}}'; echo 'Open https://login.example'; sleep 2; echo refused; exit 2`)
	var notice string
	o.Notice = func(line string) { notice = line }
	c := adaptertest.Connect(t, o)
	dbtcli.SetPatience(c.Driver, time.Second)
	_, err := c.Open(t.Context())
	adaptertest.WantError(t, err, "ended: refused")
	if notice != "Open https://login.example" {
		t.Errorf("got the notice %q", notice)
	}
}

func TestRunIsInterrupted(t *testing.T) {
	o := fakeDbt(t, `touch started; sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- dbtcli.Dbt{Target: o.Target}.Run(ctx, dbtCommand("run"), t.TempDir()) }()
	adaptertest.Eventually(t, "dbt starts", func() bool { return exists(filepath.Join(o.Project.Dir, "started")) })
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
	ctx, o := context.Background(), adaptertest.OpenTarget(dir)
	o.ViaDbt = os.Args[1] == "bridge"
	if os.Args[1] == "command" {
		panic(dbtcli.Dbt{Target: o.Target}.Run(ctx, dbtCommand("run"), filepath.Join(dir, "out")))
	}
	s := adaptertest.Must(adaptertest.Must(adaptertest.NewConnection(o)).Open(ctx))
	adaptertest.Must(os.Create(filepath.Join(dir, "connected")))
	panic(s.Exec(ctx, os.Args[2]))
}

func startVictim(t *testing.T, o adaptertest.Target, args ...string) (kill func()) {
	victim := exec.CommandContext(t.Context(), adaptertest.Must(os.Executable()), args...)
	victim.Env = append(os.Environ(), "VICTIM_PROJECT="+o.Project.Dir, "TMPDIR="+t.TempDir())
	victim.Stderr = os.Stderr
	adaptertest.Check(t, victim.Start())
	return func() {
		adaptertest.Check(t, victim.Process.Kill())
		adaptertest.WantError(t, victim.Wait(), "killed")
	}
}

func TestKillFreesDuckDB(t *testing.T) {
	adaptertest.NeedDuckDB(t)
	for _, route := range []string{"direct", "bridge"} {
		t.Run(route, func(t *testing.T) {
			o := adaptertest.NewTarget(t, adaptertest.DuckDBOutput())
			if route != "direct" {
				adaptertest.ViaDbt(t, o)
			}
			kill := startVictim(t, o, route, "select sum(hash(range)) from range(100000000000000)")
			adaptertest.Eventually(t, "it connects", func() bool { return exists(filepath.Join(o.Project.Dir, "connected")) })
			c := adaptertest.Connect(t, o)
			_, err := c.Open(t.Context())
			adaptertest.WantError(t, err, "warehouse.duckdb", "another process has the DuckDB file open", "then run again")
			kill()
			adaptertest.Eventually(t, "the file is free", func() bool {
				s, err := c.Open(t.Context())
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
			o := adaptertest.NewTarget(t, adaptertest.PostgresOutput(db))
			if route != "direct" {
				adaptertest.ViaDbt(t, o)
			}
			sleepers := func() int {
				return len(db.Rows("select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"))
			}
			kill := startVictim(t, o, route, "select pg_sleep(3600)")
			adaptertest.Eventually(t, "the query starts", func() bool { return sleepers() == 1 })
			kill()
			adaptertest.Eventually(t, "the query ends", func() bool { return sleepers() == 0 })
		})
	}
}

func TestKillEndsCommandAndItsChildren(t *testing.T) {
	o := fakeDbt(t, `sleep 600 > alive; exit`)
	alive := filepath.Join(o.Project.Dir, "alive")
	adaptertest.Check(t, dbtcli.MakeFIFO(alive))
	kill := startVictim(t, o, "command")
	grandchild := adaptertest.Must(os.Open(alive))
	defer grandchild.Close()
	kill()
	_ = grandchild.SetReadDeadline(time.Now().Add(time.Minute)) // not every system can
	if _, err := grandchild.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the writer gone", err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
