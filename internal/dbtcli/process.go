package dbtcli

import (
	"bufio"
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
)

// process is a child that, with its own children, cannot outlive this one.
type process struct {
	group *processGroup
	done  chan struct{} // closed once it has ended and its output has been read
	err   error
}

func startProcess(cmd *exec.Cmd, onLine func(string)) (*process, error) {
	output, input := io.Pipe()
	cmd.Stdout, cmd.Stderr = input, input
	cmd.WaitDelay = time.Second // for a child of its own that keeps the pipe open
	group, err := startInGroup(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{group: group, done: make(chan struct{})}
	go func() {
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			p.err = err
		}
		group.kill()
		input.Close()
	}()
	go func() {
		defer close(p.done)
		for lines := bufio.NewReader(output); ; {
			line, err := lines.ReadString('\n')
			if line != "" {
				onLine(strings.TrimRight(line, "\r\n"))
			}
			if err != nil {
				return
			}
		}
	}()
	return p, nil
}

func (p *process) wait() error {
	<-p.done
	return p.err
}

// interrupt is Ctrl-C, on which dbt cancels its queries. It returns when the process has ended.
func (p *process) interrupt() {
	p.group.interrupt()
	p.killAfter(conn.CancelGrace)
}

// killAfter returns when the process has ended, by itself or by force.
func (p *process) killAfter(patience time.Duration) {
	select {
	case <-p.done:
	case <-time.After(patience):
		p.group.kill()
		<-p.done
	}
}
