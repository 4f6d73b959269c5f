package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
)

// side is one of the commands that a case compares.
type side struct {
	name string
	// prepare is not timed. It returns the command of a round.
	prepare func(round int) (command, error)
	// verify makes sure that the command did the work.
	verify func(output string) error
	// warmUp adds a round that does not count, for a command that keeps a cache.
	warmUp bool

	costs []cost
}

func always(c command) func(int) (command, error) {
	return func(int) (command, error) { return c, nil }
}

// succeeds is for a command whose exit code says that it did the work.
func succeeds(string) error { return nil }

// prints verifies that the output holds a text so many times.
func prints(text string, times int) func(string) error {
	return func(output string) error {
		if found := strings.Count(output, text); found != times {
			return fmt.Errorf("it printed %q %d times, not %d:\n%s", text, found, times, tail(output))
		}
		return nil
	}
}

// race times each side once a round, so that a change in the machine's load falls on all of them.
func (b *bench) race(rounds int, sides ...*side) error {
	for round := range cmp.Or(b.rounds, rounds) + 1 {
		for _, s := range sides {
			if round == 0 && !s.warmUp {
				continue
			}
			took, err := b.lap(s, round)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			if round > 0 {
				s.costs = append(s.costs, took)
				log.Printf("  %s: %s, CPU %s, %s", s.name, duration(took.wall), duration(took.cpu), megabytes(took.peakBytes))
			}
		}
	}
	return nil
}

func (b *bench) lap(s *side, round int) (cost, error) {
	c, err := s.prepare(round)
	if err != nil {
		return cost{}, err
	}
	output, took, err := b.timed(c)
	if err != nil {
		return cost{}, err
	}
	return took, s.verify(output)
}

func (s *side) time() figure { return s.timeScaled(1) }

// timeScaled is the time that factor times the work would take.
func (s *side) timeScaled(factor float64) figure {
	return duration(time.Duration(factor * median(s.costs, func(c cost) float64 { return float64(c.wall) })))
}

func (s *side) memory() figure {
	return megabytes(int64(median(s.costs, func(c cost) float64 { return float64(c.peakBytes) })))
}

func median(costs []cost, of func(cost) float64) float64 {
	var values []float64
	for _, c := range costs {
		values = append(values, of(c))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
