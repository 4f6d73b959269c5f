package lineage

// Guess says what of a read could not be traced from the SQL. It is "" where all was.
type Guess string

// The kinds of guess.
const (
	// GuessedColumn is for a table's own time column, taken for want of a better one.
	GuessedColumn Guess = "column"
	// GuessedWindow is for a column that the SQL names, in a condition whose bounds cannot be computed.
	GuessedWindow Guess = "window"
	// GuessedRows is for a filter that comes after rows were compared across time, as in removing duplicates.
	GuessedRows Guess = "rows"
)

// guessOf returns what is guessed in the limits on one column. One sure start makes the others harmless.
func guessOf(limits []limit) (guess Guess) {
	for _, l := range limits {
		switch {
		case l.isKey():
		case l.guess == "" && l.lower && !l.earlier:
			return ""
		case guess == "":
			guess = l.guess
		}
	}
	return guess
}
