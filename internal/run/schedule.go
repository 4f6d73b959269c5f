package run

import (
	"context"
	"slices"
)

// task is a step as the scheduler sees it. Its lists hold indexes of tasks.
type task struct {
	needs []int // must have succeeded
	after []int // must have ended
	// follows is a task that must have begun; this one's turn comes when that has ended. -1 for none.
	follows int
}

// attempt is one task's chance to run.
type attempt struct {
	task int
	// failed is a task that this one needs and that did not succeed, or -1.
	failed int
	// turn is closed when the task that this one follows has ended.
	turn <-chan struct{}
}

var anyTime = func() chan struct{} {
	turn := make(chan struct{})
	close(turn)
	return turn
}()

// schedule calls work for each task as soon as it may start, at most threads at
// once and the lowest index first. Once ctx is done it starts no more.
func schedule(ctx context.Context, tasks []task, threads int, work func(attempt) (succeeded bool)) {
	waiting := make([]int, len(tasks))
	onEnd, onStart := make([][]int32, len(tasks)), map[int]int{}
	var ready []int // descending, so that the next is last
	for i, t := range tasks {
		for _, earlier := range slices.Concat(t.needs, t.after) {
			onEnd[earlier] = append(onEnd[earlier], int32(i))
			waiting[i]++
		}
		if t.follows >= 0 {
			onStart[t.follows] = i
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
		a := attempt{task: i, failed: -1, turn: anyTime}
		if at := slices.IndexFunc(tasks[i].needs, func(needed int) bool { return !succeeded[needed] }); at >= 0 {
			a.failed = tasks[i].needs[at]
		}
		if turn := running[tasks[i].follows]; turn != nil {
			a.turn = turn
		}
		done := make(chan struct{})
		running[i] = done
		go func() {
			succeeded[i] = work(a)
			<-a.turn // a task that ends early must not let the next overtake the one before
			close(done)
			ended <- i
		}()
		if follower, ok := onStart[i]; ok {
			release(follower)
		}
	}
}
