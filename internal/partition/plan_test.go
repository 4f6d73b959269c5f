package partition

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func randomModels(random *rand.Rand, roles ...Role) []Model {
	models := make([]Model, 1+random.IntN(5))
	for i := range models {
		model := Model{Name: fmt.Sprint("m", i), Role: roles[random.IntN(len(roles))], Order: OneAtATime}
		if model.Role == Partitioned {
			model.Schedule = Schedule{Grain: grains[random.IntN(4)], Microbatch: random.IntN(2) == 0}
			model.Order = []Order{Concurrent, WriteInOrder, OneAtATime, Cumulative}[random.IntN(4)]
		}
		for parent := range i {
			if random.IntN(2) == 0 {
				input := Input{parent, Margin{random.IntN(3), random.IntN(2)}, random.IntN(8) == 0}
				if model.Role != Partitioned { // it declares nothing
					input = Input{Model: parent}
				}
				model.Inputs = append(model.Inputs, input)
			}
		}
		models[i] = model
	}
	return models
}

// waits tells for each pair of steps whether the first cannot start before the second has ended.
func waits(t *testing.T, steps []Step, edges func(Step) []int) [][]bool {
	closure := make([][]bool, len(steps))
	for i, step := range steps {
		closure[i] = make([]bool, len(steps))
		for _, earlier := range edges(step) {
			if earlier >= i {
				t.Fatalf("step %d waits for step %d", i, earlier)
			}
			for j, inherited := range closure[earlier] {
				closure[i][j] = closure[i][j] || inherited || j == earlier
			}
		}
	}
	return closure
}

func overlap(a, b Window) bool { return a.Start.Before(b.End) && b.Start.Before(a.End) }

func TestPlansKeepEveryOrderThatMatters(t *testing.T) {
	random, planned := rand.New(rand.NewPCG(4, 4)), 0
	for trial := range 600 {
		models := randomModels(random, Partitioned, Partitioned, Partitioned, Role(trial%3))
		start := time.Date(2023, 12, 30, random.IntN(48), 0, 0, 0, time.UTC)
		r := Range{Start: &Moment{Time: start}, End: &Moment{Time: start.Add(time.Duration(1+random.IntN(40)) * time.Hour)}}
		plan, err := planRange(models, r)
		if err != nil {
			if Role(trial%3) != RebuiltEach || !strings.Contains(err.Error(), "holds one partition at a time") {
				t.Fatalf("%+v: %v", models, err)
			}
			continue
		}
		planned++
		checkCoverage(t, models, r, plan)
		checkOrder(t, models, plan.Steps)
	}
	if planned < 550 {
		t.Errorf("only %d plans were made", planned)
	}
}

func checkCoverage(t *testing.T, models []Model, r Range, plan *Plan) {
	for i, model := range models {
		if model.Role != Partitioned {
			continue
		}
		want, _ := model.Windows(r)
		var got []Window
		for _, step := range plan.Steps {
			if step.Model != i {
				continue
			}
			got = append(got, step.Window)
			if first, last := len(got) == 1, len(got) == len(want); step.First != first || step.Last != last || step.Alone != (first || (last && model.Schedule.Microbatch)) {
				t.Fatalf("%+v: wrong marks on %+v", model, step)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v: got %v, want %v", model, got, want)
		}
	}
}

func checkOrder(t *testing.T, models []Model, steps []Step) {
	needs := waits(t, steps, func(step Step) []int { return step.Needs })
	follows := waits(t, steps, func(step Step) []int { return slices.Concat(step.Needs, step.After) })
	for i, step := range steps {
		model := models[step.Model]
		for j, other := range steps {
			mustNeed, mustFollow := false, false
			if other.Model == step.Model && other.Window.Start.Before(step.Window.Start) {
				mustNeed, mustFollow = model.Order == Cumulative, model.Order != Concurrent || step.Alone || other.Alone
			}
			for _, input := range model.Inputs {
				read, role := step.Window, models[other.Model].Role
				if role == Partitioned && model.Role == Partitioned {
					read = model.Schedule.Widen(read, input.Margin)
				}
				if input.Model == other.Model {
					mustNeed = overlap(read, other.Window) || role == RebuiltOnce || (role == Partitioned && input.Whole)
					mustFollow = model.Order != Concurrent && other.Window.Start.Before(read.End)
				}
			}
			// A model that holds one partition must not move on while a step still reads it.
			if model.Role == RebuiltEach && !other.Window.End.After(step.Window.Start) {
				mustFollow = mustFollow || slices.ContainsFunc(models[other.Model].Inputs, func(input Input) bool {
					return input.Model == step.Model && !step.First && overlap(other.Window, Window{step.Window.Start.Add(-time.Second), step.Window.Start})
				})
			}
			if (mustNeed && !needs[i][j]) || (mustFollow && !follows[i][j]) {
				t.Fatalf("%+v:\n%+v does not wait for\n%+v", models, step, other)
			}
		}
	}
}

func TestADayRunsAsSoonAsItsHoursHave(t *testing.T) {
	models := []Model{
		{Name: "hourly", Schedule: Schedule{Calendar: Calendar{Grain: Hour}}, Order: Concurrent},
		{Name: "daily", Schedule: Schedule{Calendar: Calendar{Grain: Day}}, Order: Concurrent, Inputs: []Input{{Model: 0}}},
	}
	plan, err := planRange(models, Range{Start: moment(t, "2022-12-16T22"), End: moment(t, "2022-12-17T02")})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range plan.Steps {
		got = append(got, fmt.Sprint(step.Name, step.Needs))
	}
	if want := "[2022-12-16T22[] 2022-12-16T23[] 2022-12-16[0 1] 2022-12-17T00[] 2022-12-17T01[] 2022-12-17[3 4]]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func planRange(models []Model, r Range) (*Plan, error) {
	return NewPlan(models, func(model int) ([]Window, error) { return models[model].Windows(r) })
}
