package run

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
)

type funcTask struct {
	index int
	waits Waits
	work  func(int, Turn) bool
}

func (f funcTask) Waits() Waits                          { return f.waits }
func (f funcTask) Run(_ context.Context, turn Turn) bool { return f.work(f.index, turn) }

func TestScheduleKeepsEveryOrderOfRandomGraphs(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		tasks, fails, threads := make([]Waits, 40), map[int]bool{}, 1+random.IntN(6)
		for i := range tasks {
			tasks[i].Follows, fails[i] = -1, random.IntN(8) == 0
			if i > 0 {
				tasks[i].Needs, tasks[i].After = []int{random.IntN(i)}[:random.IntN(2)], []int{random.IntN(i)}[:random.IntN(2)]
				tasks[i].Follows = []int{-1, i - 1}[random.IntN(2)]
			}
		}
		var mutex sync.Mutex
		succeeded, running := map[int]bool{}, 0
		work := func(task int, turn Turn) bool {
			mutex.Lock()
			defer mutex.Unlock()
			own, wantFailed := tasks[task], -1
			for _, earlier := range append(own.After, own.Needs...) {
				if _, ended := succeeded[earlier]; !ended {
					t.Errorf("seed %d: %d began before %d ended", seed, task, earlier)
				}
			}
			if len(own.Needs) > 0 && !succeeded[own.Needs[0]] {
				wantFailed = own.Needs[0]
			}
			running++
			if running > threads || turn.Failed != wantFailed {
				t.Errorf("seed %d: %d was told that %d failed, with %d running", seed, task, turn.Failed, running)
			}
			mutex.Unlock()
			<-turn.Come
			mutex.Lock()
			if _, ended := succeeded[own.Follows]; own.Follows >= 0 && !ended {
				t.Errorf("seed %d: %d had its turn before %d ended", seed, task, own.Follows)
			}
			running--
			succeeded[task] = turn.Failed < 0 && !fails[task]
			return succeeded[task]
		}
		var all []Task
		for i, waits := range tasks {
			all = append(all, funcTask{i, waits, work})
		}
		schedule(t.Context(), all, threads)
		if len(succeeded) != len(tasks) {
			t.Fatalf("seed %d: %d of %d tasks ran", seed, len(succeeded), len(tasks))
		}
	}
}
