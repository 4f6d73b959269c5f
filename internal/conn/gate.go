package conn

import "sync"

// gate is a lock that many can share or one can hold alone. Unlike sync.RWMutex it lets a
// sharer in while another waits to be alone, so that a sharer may enter twice.
type gate struct {
	changed *sync.Cond
	holders int // -1 for one alone
}

func newGate() *gate { return &gate{changed: sync.NewCond(new(sync.Mutex))} }

func (g *gate) share() (leave func()) { return g.enter(1, func() bool { return g.holders >= 0 }) }

func (g *gate) holdAlone() (leave func()) { return g.enter(-1, func() bool { return g.holders == 0 }) }

func (g *gate) enter(weight int, free func() bool) (leave func()) {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	for !free() {
		g.changed.Wait()
	}
	g.holders += weight
	return func() {
		g.changed.L.Lock()
		defer g.changed.L.Unlock()
		g.holders -= weight
		g.changed.Broadcast()
	}
}
