package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type command struct {
	dir   string
	words []string
	env   []string
	// exitCode is the one that it must end with.
	exitCode int
}

func (c command) exiting(code int) command {
	c.exitCode = code
	return c
}

// cost is what a command took.
type cost struct {
	wall, cpu time.Duration
	peakBytes int64
}

// execute runs a command, and returns what it printed on stdout and stderr.
func (b *bench) execute(c command) (output string, err error) {
	output, _, err = b.timed(c)
	return output, err
}

func (b *bench) timed(c command) (string, cost, error) {
	// A file, unlike a pipe, needs no reader that would compete for a core.
	file, err := os.Create(filepath.Join(b.scratch, "output"))
	if err != nil {
		return "", cost{}, err
	}
	defer file.Close()
	process := exec.CommandContext(b.ctx, c.words[0], c.words[1:]...)
	process.Dir, process.Stdout, process.Stderr = c.dir, file, file
	// The caller's dbt settings could lead to another project or warehouse.
	process.Env = slices.DeleteFunc(process.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "DBT_") })
	process.Env = append(process.Env, c.env...)

	began := time.Now()
	err = process.Run()
	wall, state := time.Since(began), process.ProcessState
	if state == nil {
		return "", cost{}, err
	}
	output, err := os.ReadFile(file.Name())
	if err == nil && state.ExitCode() != c.exitCode {
		err = fmt.Errorf("`%s` ended with %s:\n%s", strings.Join(c.words, " "), state, tail(string(output)))
	}
	return string(output), cost{wall, state.UserTime() + state.SystemTime(), peakBytes(state)}, err
}

func tail(output string) string { return output[max(len(output)-2000, 0):] }
