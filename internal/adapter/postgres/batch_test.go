package postgres

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/conn"
)

func TestJoinStatements(t *testing.T) {
	const outside, inside, unsure = conn.OutsideTransaction, conn.InTransaction, conn.UnknownTransaction
	for _, test := range []struct {
		from       conn.Transaction
		statements string // | between them
		messages   string // | between them
		to         conn.Transaction
	}{
		{outside, "begin|delete from t|do $$ x; y $$|commit", "begin;delete from t;do $$ x; y $$;commit", outside},
		{outside, "set a = 1|BEGIN WORK|select 1", "begin;set a = 1;commit;BEGIN WORK;select 1", inside},
		{inside, "analyze t|commit|vacuum t|select 1", "analyze t;commit|vacuum t|select 1", outside},
		{outside, "select 1|create index concurrently i on t (n)|call p()", "begin;select 1;commit|create index concurrently i on t (n)|call p()", outside},
		{inside, "rollback to s|insert into t|end|-- nothing", "rollback to s;insert into t;end", outside},
		{inside, "commit and chain|select 1|commit|select 2", "commit and chain|select 1|commit|select 2", outside},
		{outside, "begin; select 1|select 2|select 3", "begin; select 1|select 2|select 3", unsure},
		{inside, "select 'open|commit", "select 'open|commit", outside},
		{outside, "selection|select 1", "selection|select 1", outside},
	} {
		state := test.from
		got := strings.ReplaceAll(strings.Join(joinStatements(strings.Split(test.statements, "|"), &state), "|"), "\n;", ";")
		if got != test.messages || state != test.to {
			t.Errorf("%s\n got %s, state %d\nwant %s, state %d", test.statements, got, state, test.messages, test.to)
		}
	}
}
