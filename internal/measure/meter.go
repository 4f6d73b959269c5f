// Package measure asks the warehouse what a staged write would do. It holds the SQL behind guard.Meter.
package measure

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Memory keeps what one call has measured of a model, so that its partitions need not each ask again.
type Memory struct {
	mutex sync.Mutex
	// present is the time in which the table had rows, from presentFrom on. That is zero until it has been read.
	present     []partition.Window
	presentFrom time.Time
	// columns are the staged ones, by the shape of the SELECT.
	columns map[string]*warehouse.Table
	// unbuilt holds the starts of the later partitions that turned out not to have been built.
	unbuilt map[int64]bool
}

// ForgetRows is for when rows were written that nobody measured.
func (m *Memory) ForgetRows() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.presentFrom = time.Time{}
}

// Meter measures one write, in the session that holds its staged rows.
type Meter struct {
	Context context.Context
	Session *conn.Session
	Memory  *Memory
	Write   *guard.Write
	// Table is the target as SQL, and Columns describes it.
	Table   string
	Columns *warehouse.Table
	// SelectOf gives another partition's SELECT. LaterWrites and EarlierWrites read the ledger for Recorded and Earlier.
	EarlierWrites func() (map[int64]int64, error)
	SelectOf      func(partition.Window) (string, error)
	LaterWrites   func() ([]partition.Window, error)
	// SelectOver gives the SELECT for SameOver.
	SelectOver func(guard.Part) string
	// OlderRowsIn answers HasOlderRows.
	OlderRowsIn func(guard.Input) (bool, error)

	staging       string
	stagedColumns *warehouse.Table
	// rowsBeforeHooks is set where BeforeHooks has counted the table.
	rowsBeforeHooks *int64
	answers         map[string][]conn.Row
	err             error
}

// Err returns the first error of a measurement. A verdict that was reached after it is void.
func (m *Meter) Err() error { return m.err }

// rows runs a query once, however often a rule asks.
func (m *Meter) rows(query string) []conn.Row {
	if answer, known := m.answers[query]; known || m.err != nil {
		return answer
	}
	answer, err := m.Session.Rows(m.Context, query)
	m.fail(err)
	if m.answers == nil {
		m.answers = map[string][]conn.Row{}
	}
	m.answers[query] = answer
	return answer
}

func (m *Meter) fail(err error) {
	if err != nil && m.err == nil {
		m.err = fmt.Errorf("cannot measure what the write would do: %w", err)
	}
}

func (m *Meter) row(query string) conn.Row {
	if rows := m.rows(query); len(rows) > 0 {
		return rows[0]
	}
	return nil
}

func countWhere(condition string) string { return "count(case when " + condition + " then 1 end)" }
