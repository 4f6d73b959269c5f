package project

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
)

// These scope tests ahead of a run, for files and for dbt, when the moment of its start is not known yet.

// StoredScope returns the rows that a run will write, with a placeholder for the moment at which it began.
// The model must have a test.
func (m *Model) StoredScope(written Written) scope.Scope {
	return m.Tests()[0].table.scopeOf(written, func(*scope.Stamp) string { return scope.SincePlaceholder })
}

// WhyNoScope says why StoredScope is empty.
func (m *Model) WhyNoScope(written Written) string {
	return m.Tests()[0].table.filtersOf(written).why()
}

// Stored returns a test as compile writes it.
func (t *Test) Stored(windows []partition.Window) (TestSQL, error) {
	return t.Within(t.table.StoredScope(Written{Windows: windows}), windows)
}

// IsWhole reports whether the test reads its whole table, whatever a run wrote.
func (t *Test) IsWhole() bool { return t.rule.Kind == scope.Whole }

// Offered returns the test as the scope macro is told of it.
func (t *Test) Offered() scope.OfferedTest {
	choice := map[gjson.Type]string{gjson.True: "True", gjson.False: "False"}[t.Config.Get("meta.dbtpart.scope").Type]
	return scope.OfferedTest{Test: t.evaluated, Rule: t.rule, Choice: cmp.Or(choice, "None")}
}

// BoundOffer gives an offer the stamp and the bound that hold for its windows, or else a doubt.
// The model must have a test.
func (m *Model) BoundOffer(offer *scope.Offer) {
	// The run may have created the table. A stamp shows where its rows went; without one, the bound must hold then too.
	table := m.Tests()[0].table
	usual, first := table.filtersOf(Written{Windows: offer.Windows}), table.filtersOf(Written{Windows: offer.Windows, FirstRun: true})
	offer.Bound = first.bound
	if both := usual.common(first); both.stamp != nil {
		offer.Stamp, offer.Bound = both.stamp, usual.bound
	} else if usual.bound == nil || first.bound == nil {
		offer.Doubt = cmp.Or(offer.Doubt, rowFilters{noStamp: both.noStamp, noBound: cmp.Or(usual.noBound, first.noBound)}.why())
	} else if both.bound == nil && m.Partitioned.Reach.Incremental {
		offer.Doubt = cmp.Or(offer.Doubt, both.why())
	}
}
