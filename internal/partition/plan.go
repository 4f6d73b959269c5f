package partition

import (
	"container/heap"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Past these counts a range is far more likely a typing slip than a backfill.
const (
	MaxPartitionsPerModel = 100_000
	MaxSteps              = 2_000_000
)

// Order says how freely a model's partitions may overlap in time.
type Order string

// The orders, most permissive first.
const (
	// Concurrent partitions are independent.
	Concurrent Order = "concurrent"
	// WriteInOrder partitions can touch the same rows, so the later must win.
	WriteInOrder Order = "write_in_order"
	// OneAtATime partitions were configured not to overlap.
	OneAtATime Order = "one_at_a_time"
	// Cumulative partitions read what the earlier ones wrote.
	Cumulative Order = "cumulative"
)

// Role says what a model's steps do to its table.
type Role int

const (
	// Partitioned steps each replace one partition.
	Partitioned Role = iota
	// RebuiltOnce is an unpartitioned table between partitioned ones.
	RebuiltOnce
	// RebuiltEach is an unpartitioned model that holds one partition at a time.
	RebuiltEach
)

// Model is what the planner needs to know of a model.
type Model struct {
	Name     string
	Role     Role
	Schedule Schedule // of Partitioned models only
	Order    Order
	Inputs   []Input
}

// Input is a planned model that another reads.
type Input struct {
	Model  int    // index of the model, which comes before its readers
	Margin Margin // how many of the reader's partitions it reads around its own
	Whole  bool   // every partition reads all of it
}

// Step builds one partition of one model.
type Step struct {
	Model       int
	Window      Window
	Name        string
	First, Last bool  // of this model's steps
	Alone       bool  // no other step of this model runs meanwhile
	Needs       []int // steps that must have succeeded
	After       []int // steps that must have ended, well or not
}

// Plan holds steps in an order that can be run from top to bottom. Needs and
// After are indexes of earlier steps.
type Plan struct {
	Steps []Step
	Spans []Window // per model, the time that its steps cover
}

type planner struct {
	models  []Model
	readers [][]int
	steps   []Step
	offsets []int // model i has steps[offsets[i]:offsets[i+1]]
}

// Windows returns the partitions of a Partitioned model in r.
func (m Model) Windows(r Range) ([]Window, error) {
	span, err := m.Schedule.Span(r)
	if err != nil {
		return nil, err
	}
	windows, ok := m.Schedule.Split(span, MaxPartitionsPerModel)
	if !ok {
		return nil, fmt.Errorf("%s: %s to %s is more than %d partitions; check the years, or take a shorter range",
			m.Name, m.Schedule.Name(span.Start), m.Schedule.Name(span.End), MaxPartitionsPerModel)
	}
	return windows, nil
}

// NewPlan orders the ascending windows of each Partitioned model along the models' dependencies.
func NewPlan(models []Model, windowsOf func(model int) ([]Window, error)) (*Plan, error) {
	p := planner{models: models, readers: make([][]int, len(models))}
	for i, model := range models {
		for _, input := range model.Inputs {
			p.readers[input.Model] = append(p.readers[input.Model], i)
		}
	}
	spans, err := p.makeSteps(windowsOf)
	if err != nil {
		return nil, err
	}
	for i := range models {
		p.linkOwnSteps(i)
		for _, input := range models[i].Inputs {
			p.linkInput(i, input)
		}
	}
	steps, err := p.sorted()
	return &Plan{Steps: steps, Spans: spans}, err
}

// makeSteps goes from readers to inputs, since an unpartitioned model takes
// its windows from its finest reader.
func (p *planner) makeSteps(windowsOf func(int) ([]Window, error)) ([]Window, error) {
	windows := make([][]Window, len(p.models))
	calendars := make([]Calendar, len(p.models))
	total := 0
	for i, model := range slices.Backward(p.models) {
		if model.Role == Partitioned {
			var err error
			if windows[i], err = windowsOf(i); err != nil {
				return nil, err
			}
			calendars[i] = model.Schedule.Calendar
		} else {
			for _, reader := range p.readers[i] {
				if len(windows[reader]) > 0 && (windows[i] == nil || calendars[reader].Grain.FinerThan(calendars[i].Grain)) {
					windows[i], calendars[i] = windows[reader], calendars[reader]
				}
			}
		}
		total += len(windows[i])
		if total > MaxSteps {
			return nil, fmt.Errorf("the plan has more than %d partitions; select fewer models, or take a shorter range", MaxSteps)
		}
	}
	spans := make([]Window, len(p.models))
	p.steps = make([]Step, 0, total)
	for i, own := range windows {
		p.offsets = append(p.offsets, len(p.steps))
		if len(own) == 0 {
			continue
		}
		spans[i] = Window{own[0].Start, own[len(own)-1].End}
		if p.models[i].Role == RebuiltOnce {
			p.steps = append(p.steps, Step{Model: i, Window: spans[i], Name: "whole", First: true, Last: true})
			continue
		}
		for n, window := range own {
			p.steps = append(p.steps, Step{Model: i, Window: window, Name: calendars[i].Name(window.Start), First: n == 0, Last: n == len(own)-1})
		}
	}
	p.offsets = append(p.offsets, len(p.steps))
	return spans, nil
}

func (p *planner) linkOwnSteps(model int) {
	m, first := p.models[model], p.offsets[model]
	for i := first; i < p.offsets[model+1]; i++ {
		step := &p.steps[i]
		// The first step may have to create the table, and a microbatch's first and last carry the hooks.
		step.Alone = step.First || (step.Last && m.Schedule.Microbatch)
		if step.First {
			continue
		}
		if m.Schedule.Microbatch {
			step.Needs = append(step.Needs, first)
		}
		switch {
		case m.Order == Cumulative:
			step.Needs = append(step.Needs, i-1)
		case m.Order != Concurrent:
			step.After = append(step.After, i-1)
		case step.Last:
			step.After = appendRange(step.After, first, i)
		default:
			step.After = append(step.After, first)
		}
	}
}

func (p *planner) linkInput(model int, input Input) {
	from, to := p.offsets[input.Model], p.offsets[input.Model+1]
	reader, role := p.models[model], p.models[input.Model].Role
	whole := role == RebuiltOnce || (role == Partitioned && (input.Whole || reader.Role == RebuiltOnce))
	waitedUpTo := from
	for i := p.offsets[model]; i < p.offsets[model+1]; i++ {
		step := &p.steps[i]
		if whole {
			// Later steps of a microbatch need its first, so they need not repeat the list.
			if step.First || !reader.Schedule.Microbatch {
				step.Needs = appendRange(step.Needs, from, to)
			}
			continue
		}
		read := step.Window
		if role == Partitioned && input.Margin != (Margin{}) {
			read = reader.Schedule.Widen(read, input.Margin)
		}
		low := from + sort.Search(to-from, func(n int) bool { return p.steps[from+n].Window.End.After(read.Start) })
		high := from + sort.Search(to-from, func(n int) bool { return !p.steps[from+n].Window.Start.Before(read.End) })
		step.Needs = appendRange(step.Needs, low, high)
		// Undeclared, a model may also read what came before its window.
		step.After = appendRange(step.After, waitedUpTo, low)
		waitedUpTo = max(waitedUpTo, high)
		if role == RebuiltEach && low < high && high < to {
			p.steps[high].After = append(p.steps[high].After, i)
		}
	}
}

func appendRange(list []int, from, to int) []int {
	for i := from; i < to; i++ {
		list = append(list, i)
	}
	return list
}

// sorted returns the steps with each after all that it waits for, and otherwise
// oldest first, so that an interrupted backfill leaves whole hours behind.
func (p *planner) sorted() ([]Step, error) {
	waiting := make([]int32, len(p.steps))
	followers := make([][]int32, len(p.steps))
	ready := &readySteps{steps: p.steps}
	for i := range p.steps {
		step := &p.steps[i]
		slices.Sort(step.Needs)
		slices.Sort(step.After)
		step.Needs = slices.Compact(step.Needs)
		step.After = slices.DeleteFunc(slices.Compact(step.After), func(other int) bool {
			_, needed := slices.BinarySearch(step.Needs, other)
			return needed
		})
		for _, list := range [][]int{step.Needs, step.After} {
			for _, earlier := range list {
				followers[earlier] = append(followers[earlier], int32(i))
			}
		}
		waiting[i] = int32(len(step.Needs) + len(step.After))
		if waiting[i] == 0 {
			heap.Push(ready, i)
		}
	}
	position, placed := make([]int, len(p.steps)), 0
	for ; ready.Len() > 0; placed++ {
		i := heap.Pop(ready).(int)
		position[i] = placed
		for _, list := range [][]int{p.steps[i].Needs, p.steps[i].After} {
			for n, earlier := range list {
				list[n] = position[earlier]
			}
			slices.Sort(list)
		}
		for _, follower := range followers[i] {
			waiting[follower]--
			if waiting[follower] == 0 {
				heap.Push(ready, int(follower))
			}
		}
	}
	if placed < len(p.steps) {
		return nil, p.deadlock(waiting)
	}
	// The steps are most of a long plan's memory, so they move in place.
	for i := range p.steps {
		for to := position[i]; to != i; to = position[i] {
			p.steps[i], p.steps[to] = p.steps[to], p.steps[i]
			position[i], position[to] = position[to], to
		}
	}
	return p.steps, nil
}

func (p *planner) deadlock(waiting []int32) error {
	var names []string
	for i, model := range p.models {
		if model.Role == RebuiltEach && p.offsets[i] < p.offsets[i+1] && waiting[p.offsets[i+1]-1] > 0 {
			names = append(names, model.Name)
		}
	}
	return errors.New(strings.Join(names, ", ") + " holds one partition at a time, but a model that reads it also waits for later partitions; " +
		"run one partition per call, or make it ephemeral")
}

type readySteps struct {
	steps   []Step
	indexes []int
}

func (r *readySteps) Len() int      { return len(r.indexes) }
func (r *readySteps) Swap(a, b int) { r.indexes[a], r.indexes[b] = r.indexes[b], r.indexes[a] }
func (r *readySteps) Push(x any)    { r.indexes = append(r.indexes, x.(int)) }

func (r *readySteps) Less(a, b int) bool {
	i, j := r.indexes[a], r.indexes[b]
	if order := r.steps[i].Window.End.Compare(r.steps[j].Window.End); order != 0 {
		return order < 0
	}
	return i < j
}

func (r *readySteps) Pop() any {
	last := r.indexes[len(r.indexes)-1]
	r.indexes = r.indexes[:len(r.indexes)-1]
	return last
}
