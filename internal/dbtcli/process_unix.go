//go:build unix

package dbtcli

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// processGroup is led by a watchdog, a shell that waits for its input to close and then kills
// the group. The system closes that pipe however this process ends.
type processGroup struct {
	mu       sync.Mutex
	watchdog *exec.Cmd // nil once killed
	lifeline io.Closer
}

func startInGroup(cmd *exec.Cmd) (*processGroup, error) {
	watchdog := exec.Command("/bin/sh", "-c", `trap '' INT HUP TERM; echo; read line; kill -s KILL 0`)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	ready, err := watchdog.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the shell that watches over dbt: %w", err)
	}
	_, _ = ready.Read(make([]byte, 1)) // from here on it survives an interrupt
	group := &processGroup{watchdog: watchdog, lifeline: lifeline}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	if err := cmd.Start(); err != nil {
		group.kill()
		return nil, fmt.Errorf("cannot start dbt: %w", err)
	}
	return group, nil
}

func (g *processGroup) interrupt() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watchdog != nil {
		_ = syscall.Kill(-g.watchdog.Process.Pid, syscall.SIGINT) // kill follows if it fails
	}
}

func (g *processGroup) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watchdog != nil {
		g.lifeline.Close()
		_ = g.watchdog.Wait() // it kills itself too
		g.watchdog = nil
	}
}

func makeFIFO(path string) error { return syscall.Mkfifo(path, 0o600) }
