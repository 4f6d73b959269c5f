package conn

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Tables remembers what a pool has learnt of the target's relations.
type Tables struct {
	pool *Pool

	mutex sync.Mutex
	// known holds nil for a relation that does not exist.
	known   map[warehouse.Relation]*warehouse.Table
	changes int
}

// Describe returns a relation, or nil if it does not exist.
func (t *Tables) Describe(ctx context.Context, relation warehouse.Relation) (*warehouse.Table, error) {
	t.mutex.Lock()
	table, known := t.known[relation]
	changes := t.changes
	t.mutex.Unlock()
	if known {
		return table, nil
	}
	err := t.pool.With(ctx, func(session *Session) (err error) {
		table, err = session.Describe(ctx, relation)
		return err
	})
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err == nil && t.changes == changes { // or the answer may be from before the change
		t.known[relation] = table
	}
	return table, err
}

// Forget drops what is known of a relation that has changed, however its name was quoted.
func (t *Tables) Forget(changed warehouse.Relation) {
	t.forget(func(relation warehouse.Relation, _ *warehouse.Table) bool {
		return strings.EqualFold(relation.Name(), changed.Name())
	})
}

// ForgetAbsent is for when others may have created relations.
func (t *Tables) ForgetAbsent() {
	t.forget(func(_ warehouse.Relation, table *warehouse.Table) bool { return table == nil })
}

// ForgetAll is for when any relation may have changed.
func (t *Tables) ForgetAll() {
	t.forget(func(warehouse.Relation, *warehouse.Table) bool { return true })
}

func (t *Tables) forget(changed func(warehouse.Relation, *warehouse.Table) bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.changes++
	maps.DeleteFunc(t.known, changed)
}
