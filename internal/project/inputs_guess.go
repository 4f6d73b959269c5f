package project

import "github.com/dbtpart/dbtpart/internal/lineage"

// Guess is what of a timed input was not traced from the SQL.
type Guess struct {
	Kind lineage.Guess
	Why  string
	// Fix is how to settle it.
	Fix string
}

// GuessOf returns nil for an input that was traced, or that meta.dbtpart.reads declares.
func (m *Model) GuessOf(in TimedInput) *Guess {
	if _, declared := m.DeclaredReads(in.Node); declared || in.guess == "" {
		return nil
	}
	declare := "add " + ReadsLine(in.Node, "'before': N") + " to " + m.Label + ", where N is how many " + string(m.Partitioned.Grain) + "s back it reads, or 0"
	switch in.guess {
	case lineage.GuessedColumn:
		return &Guess{in.guess, "the SQL does not show which column is filtered, so the table's own time column is taken",
			"compare the column itself with the partition or, if " + in.Column + " is right, " + declare}
	case lineage.GuessedWindow:
		return &Guess{in.guess, "the bounds of the filter on " + in.Column + " cannot be computed", declare}
	}
	return &Guess{in.guess, "rows of other times are compared before the filter, as in removing duplicates", declare}
}
