package main

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRaceInterleavesAndVerifies(t *testing.T) {
	b := &bench{ctx: t.Context(), scratch: t.TempDir()}
	var order []string
	printing := func(name string, warmUp bool, expected string) *side {
		return &side{name: name, warmUp: warmUp, verify: prints(expected, 1), prepare: func(int) (command, error) {
			order = append(order, name)
			return command{words: []string{"go", "version"}}, nil
		}}
	}
	cold, warm := printing("cold", false, "go version"), printing("warm", true, "go version")
	if err := b.race(2, cold, warm); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(order, []string{"warm", "cold", "warm", "cold", "warm"}) || len(cold.costs) != 2 || len(warm.costs) != 2 {
		t.Errorf("ran %v, and kept %d and %d times", order, len(cold.costs), len(warm.costs))
	}
	if err := b.race(1, printing("idle", false, "720 partitions")); err == nil || !strings.HasPrefix(err.Error(), "idle: ") {
		t.Errorf("a side that did no work gave %v", err)
	}
	failing := &side{name: "failing", prepare: always(command{words: []string{"go", "no-such-command"}})}
	if err := b.race(1, failing); err == nil || !strings.Contains(err.Error(), "unknown command") {
		t.Errorf("a side that failed gave %v", err)
	}
}

func TestSideReportsItsMedian(t *testing.T) {
	s := side{costs: []cost{{wall: 90 * time.Second}, {wall: time.Second}, {wall: 2 * time.Second}}}
	if got := s.time().text; got != "2.0 s" {
		t.Errorf("of three, got %s", got)
	}
	s.costs = append(s.costs, cost{wall: 4 * time.Second})
	if got := s.timeScaled(10).text; got != "30 s" {
		t.Errorf("of four, scaled, got %s", got)
	}
}
