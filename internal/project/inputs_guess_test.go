package project_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/lineage"
	tp "github.com/dbtpart/dbtpart/internal/testproject"
)

func TestGuessedInputsAreMarked(t *testing.T) {
	const from, deduped = "select id from " + rawLog + " where ", "select id from {{ ref('v') }} where "
	view := tp.Model("v", "select * from "+rawLog+" qualify row_number() over (partition by id order by at desc) = 1")
	for _, c := range []struct {
		sql, config string
		want        lineage.Guess
	}{
		{from + "concat(a, b) = " + hour, "", lineage.GuessedColumn},
		{asks + "select " + hour + " from " + rawLog, "", lineage.GuessedColumn},
		{from + "left(shipped, 10) = " + hour, "", lineage.GuessedWindow},
		{asks + from + inWindow("shipped"), "", lineage.GuessedWindow},
		{deduped + inWindow("at"), "", lineage.GuessedRows},
		{deduped + inWindow("at"), tp.Hourly + declaring(`{"v": {"before": 0}}`), ""},
		{from + inWindow("at"), "", ""},
		{from + "at < " + end, "", ""},
		{from + inWindow("at") + " qualify row_number() over (partition by id order by at) = 1", "", ""},
		{asks + "select id from " + rawLog, tp.Microbatch, ""},
	} {
		m := readerOf(t, c.sql, c.config, view)
		var got lineage.Guess
		if guess := m.GuessOf(m.TimedInputs()[0]); guess != nil {
			got = guess.Kind
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.sql, got, c.want)
		}
	}
}
