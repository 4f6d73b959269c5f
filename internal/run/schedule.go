package run

import (
	"context"
	"slices"
)

// Task is a piece of work for the scheduler: a partition or a group of them, a model that dbt builds, or a test.
type Task interface {
	Waits() Waits
	// Run does the work or skips it, reports which, and returns whether it succeeded.
	Run(ctx context.Context, turn Turn) bool
}

// Waits holds the indexes of the tasks that one waits for.
type Waits struct {
	Needs []int // must have succeeded
	After []int // must have ended
	// Follows is a task that must have begun; this one's turn comes when that has ended. -1 for none.
	Follows int
}

// Turn is a task's chance to run.
type Turn struct {
	// Failed is a task that this one needs and that did not succeed, or -1.
	Failed int
	// Come is closed when the task that this one follows has ended.
	Come <-chan struct{}
}

// Await waits until the turn has come.
func (t Turn) Await(ctx context.Context) error {
	select {
	case <-t.Come:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var anyTime = func() chan struct{} {
	turn := make(chan struct{})
	close(turn)
	return turn
}()

// schedule runs each task as soon as it may start, at most threads at
// once and the lowest index first. Once ctx is done it starts no more. It returns which it started.
func schedule(ctx context.Context, tasks []Task, threads int) (started []bool) {
	waiting := make([]int, len(tasks))
	onEnd, onStart := make([][]int32, len(tasks)), map[int]int{}
	var ready []int // descending, so that the next is last
	for i, task := range tasks {
		t := task.Waits()
		for _, earlier := range slices.Concat(t.Needs, t.After) {
			onEnd[earlier] = append(onEnd[earlier], int32(i))
			waiting[i]++
		}
		if t.Follows >= 0 {
			onStart[t.Follows] = i
			waiting[i]++
		}
		if waiting[i] == 0 {
			ready = append(ready, i)
		}
	}
	slices.Reverse(ready)
	release := func(i int) {
		waiting[i]--
		if waiting[i] == 0 {
			at, _ := slices.BinarySearchFunc(ready, i, func(a, b int) int { return b - a })
			ready = slices.Insert(ready, at, i)
		}
	}

	started = make([]bool, len(tasks))
	succeeded := make([]bool, len(tasks))
	running := map[int]chan struct{}{}
	ended := make(chan int)
	for len(running) > 0 || (len(ready) > 0 && ctx.Err() == nil) {
		if len(running) == threads || len(ready) == 0 || ctx.Err() != nil {
			i := <-ended
			delete(running, i)
			for _, follower := range onEnd[i] {
				release(int(follower))
			}
			continue
		}
		i := ready[len(ready)-1]
		ready = ready[:len(ready)-1]
		waits, turn := tasks[i].Waits(), Turn{Failed: -1, Come: anyTime}
		if at := slices.IndexFunc(waits.Needs, func(needed int) bool { return !succeeded[needed] }); at >= 0 {
			turn.Failed = waits.Needs[at]
		}
		if followed := running[waits.Follows]; followed != nil {
			turn.Come = followed
		}
		done := make(chan struct{})
		running[i], started[i] = done, true
		go func() {
			succeeded[i] = tasks[i].Run(ctx, turn)
			<-turn.Come // a task that ends early must not let the next overtake the one before
			close(done)
			ended <- i
		}()
		if follower, ok := onStart[i]; ok {
			release(follower)
		}
	}
	return started
}
