package jinja

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

// The limits of one Thread, and of one template.
const (
	maxSteps          = 20_000_000
	maxCallDepth      = 200
	maxValueDepth     = 200 // containers within containers
	maxNesting        = 200 // blocks, brackets and operators in a template
	maxNamedArguments = 1000
	maxSourceBytes    = 4 << 20
	maxRange          = 100_000 // the sandbox's own
	maxIntBits        = 8192    // Python refuses to print integers not much larger
	maxTextBytes      = 8 << 20 // a string or an output
	maxItems          = 2_000_000
	maxHeldBytes      = 256 << 20

	bytesPerStep      = 512 // bytes copied in about the time of one step
	bytesScanned      = 16  // bytes examined one by one in that time
	bytesPerItem      = 16
	smallBytesPerStep = 64 // what a step may allocate without reserving it
	stepsPerCheck     = 100_000
)

// Thread holds the budgets of one render. It is not safe for concurrent use.
type Thread struct {
	// Host is the host's own state.
	Host any

	steps      int
	callDepth  int
	valueDepth int

	output       []byte
	pooledOutput *[]byte // where output goes back to; nil between renders
	native       bool    // the running frame belongs to a native render

	allocated    int64
	checkedSteps int
	heapBaseline int64
}

// NewThread returns a Thread with fresh budgets.
func NewThread(host any) *Thread { return &Thread{Host: host} }

// Step charges n steps, each about the work of one simple statement.
func (th *Thread) Step(n int) error {
	th.steps += n
	if th.steps > th.checkedSteps+stepsPerCheck {
		return th.checkBudgets()
	}
	return nil
}

var errSteps = limitf("the template takes more than %d steps; look for a loop that is too large", maxSteps)

// scan charges for examining n bytes of text.
func (th *Thread) scan(n int) error { return th.Step(n / bytesScanned) }

// ReserveText charges for a new string of n bytes. Call it before allocating.
func (th *Thread) ReserveText(n int) error {
	if err := checkTextSize(n); err != nil {
		return err
	}
	return th.allocate(n)
}

func checkTextSize(n int) error {
	if n < 0 || n > maxTextBytes {
		return limitf("a string or the output is longer than %d MiB", maxTextBytes>>20)
	}
	return nil
}

// reserveItems charges for a new container of n items.
func (th *Thread) reserveItems(n int) error { return th.growItems(0, n) }

// growItems charges for adding items to a container.
func (th *Thread) growItems(have, added int) error {
	if added < 0 || added > maxItems-have {
		return limitf("a list or dict has more than %d items", maxItems)
	}
	th.steps += added / 16 // the collector has to scan them too
	return th.allocate(added * bytesPerItem)
}

func (th *Thread) allocate(n int) error {
	th.allocated += int64(n)
	return th.Step(n / bytesPerStep)
}

// checkBudgets refuses a render that has taken too many steps, or has allocated
// much and still holds it. The total alone cannot tell the latter: growing a
// string in a loop allocates gigabytes of garbage. The heap is the whole
// process's, so it counts only against a render that could have filled it.
func (th *Thread) checkBudgets() error {
	if th.steps > maxSteps {
		return errSteps
	}
	if th.checkedSteps == 0 {
		if heapHoldsRefused.Swap(false) {
			runtime.GC()
		}
		th.heapBaseline = heapBytes()
	}
	mayHold := th.allocated + int64(th.steps)*smallBytesPerStep
	if mayHold > maxHeldBytes/2 && heapBytes()-th.heapBaseline > maxHeldBytes {
		runtime.GC()
		if heapBytes()-th.heapBaseline > maxHeldBytes*3/4 {
			heapHoldsRefused.Store(true)
			return limitf("the template holds too much in memory (the limit is about %d MiB)", maxHeldBytes>>20)
		}
	}
	th.checkedSteps = th.steps
	return nil
}

// heapHoldsRefused keeps the garbage of a refused render out of the next one's baseline.
var heapHoldsRefused atomic.Bool

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// descend enters a container. The caller calls ascend unless it fails.
func (th *Thread) descend(items int) error {
	if th.valueDepth >= maxValueDepth {
		return limitf("a value contains itself, or is nested more than %d deep", maxValueDepth)
	}
	if err := th.Step(1 + items/2); err != nil {
		return err
	}
	th.valueDepth++
	return nil
}

func (th *Thread) ascend() { th.valueDepth-- }

// Call calls fn.
func (th *Thread) Call(fn Value, args Args) (Value, error) {
	callable, ok := fn.(Callable)
	if !ok {
		if u, undefined := fn.(Undefined); undefined {
			return nil, u.Err()
		}
		return nil, typeErrorf("'%s' object is not callable", fn.Type())
	}
	if th.callDepth >= maxCallDepth {
		return nil, limitf("calls are nested more than %d deep; look for a macro that calls itself without end", maxCallDepth)
	}
	if err := th.Step(2); err != nil {
		return nil, err
	}
	th.callDepth++
	v, err := callable.Call(th, args)
	th.callDepth--
	return v, err
}
