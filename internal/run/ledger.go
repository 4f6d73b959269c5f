package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// LedgerTable is the name of the ledger in each schema that has partitioned models.
const LedgerTable = "dbtpart_ledger"

// LedgerFormatVersion is stored in each row.
const LedgerFormatVersion = 1

// State is what a row of the ledger says of its window.
type State string

// The states of a partition.
const (
	Done    State = "done"
	Empty   State = "empty"
	Open    State = "open" // it ran before its window closed, or while an input was missing
	Failed  State = "failed"
	Missing State = "missing" // never stored
	Skipped State = "skipped" // never stored
)

// The other rows of the ledger.
const (
	planned  State = "planned"  // a run set out to build the window
	created  State = "created"  // the table was made anew, so earlier rows no longer hold
	tested   State = "tested"   // tests ran on the window after it was written
	refused  State = "refused"  // a rerun would have doubled its rows, so it stands as it did before that was planned
	leased   State = "leased"   // a run may write the model until window_end
	released State = "released" // and no longer does
)

// entry is one row of the ledger. Rows are only ever added, so writers cannot conflict.
type entry struct {
	model             string // the table's name
	state             State
	grain             partition.Grain
	window            partition.Window
	rows              int64 // -1 when not known
	hash              string
	started, finished time.Time
	tests             string
	run               string
	// detail is the error of a failed row, and the JSON of a planned row's plannedCall.
	detail string
	// strayed says that some of the rows lay outside the window.
	strayed bool
}

const ledgerColumns = "format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed"

// affectsAllWindows is the condition for the rows that matter whichever window is asked about.
const affectsAllWindows = "state = 'created' or strayed"

// ledgerOf returns the ledger that stands beside a table, so that one transaction can write both.
func ledgerOf(table render.Relation) render.Relation {
	table.Identifier, table.QuoteIdentifier = LedgerTable, false
	return table
}

func (w *warehouse) ensureLedger(ctx context.Context, ledger render.Relation) error {
	if table, err := w.table(ctx, ledger); table != nil || err != nil {
		return err
	}
	types := []string{w.integer, w.text, w.text, w.text, w.wallTime, w.wallTime, w.integer, w.text, w.wallTime, w.wallTime, w.text, w.text, w.text, "boolean"}
	columns := strings.Split(ledgerColumns, ", ")
	for i := range columns {
		columns[i] += " " + types[i]
	}
	name := ledger.SQL(w.adapter)
	create := []string{"create table if not exists " + name + " (" + strings.Join(columns, ", ") + ")"}
	if w.adapter == "postgres" {
		index := "create index if not exists " + LedgerTable + "_%s on %s %s"
		create = append(create, fmt.Sprintf(index, "windows", name, "(model, window_end, window_start)"),
			fmt.Sprintf(index, "times", name, "(model, finished_at)"), fmt.Sprintf(index, "marked", name, "(model) where "+affectsAllWindows))
	}
	// Creating a schema takes rights that may be lacking where it exists, and two runs may create the ledger at once.
	err := w.exec(ctx, create...)
	schema, _ := render.EnsureSchema(w.adapter, ledger)
	if err != nil {
		err = w.exec(ctx, append([]string{schema}, create...)...)
	}
	w.forget(ledger)
	if err != nil {
		return fmt.Errorf("cannot create the ledger %s: %w", name, err)
	}
	return nil
}

// maxDetail keeps an error that quotes a whole query out of the ledger.
const maxDetail = 2000

func (w *warehouse) insertEntries(ledger render.Relation, entries ...entry) string {
	text := func(value string) string {
		if value == "" {
			return "null"
		}
		return w.QuoteString(value)
	}
	var sql strings.Builder
	sql.WriteString("insert into " + ledger.SQL(w.adapter) + " (" + ledgerColumns + ") values")
	for i, e := range entries {
		rows := "null"
		if e.rows >= 0 {
			rows = strconv.FormatInt(e.rows, 10)
		}
		if e.state == Failed && len(e.detail) > maxDetail {
			e.detail = e.detail[:maxDetail]
		}
		if e.detail != "" {
			e.detail = strings.ToValidUTF8(strings.ReplaceAll(manifest.Scrub(e.detail), "\x00", ""), "")
		}
		if i > 0 {
			sql.WriteByte(',')
		}
		sql.WriteString("\n(" + strings.Join([]string{
			strconv.Itoa(LedgerFormatVersion), text(e.model), text(string(e.state)), text(string(e.grain)), w.utc(e.window.Start), w.utc(e.window.End),
			rows, text(e.hash), w.utc(e.started), w.utc(e.finished), text(e.tests), text(e.run), text(e.detail), strconv.FormatBool(e.strayed),
		}, ", ") + ")")
	}
	return sql.String()
}

// entriesPerInsert keeps a statement below every warehouse's limit on its size.
const entriesPerInsert = 1000

// record adds rows to each ledger, all or none where the warehouse has transactions.
func (w *warehouse) record(ctx context.Context, entries map[render.Relation][]entry) error {
	var statements []string
	for _, ledger := range slices.SortedFunc(maps.Keys(entries), func(a, b render.Relation) int { return strings.Compare(a.SQL(w.adapter), b.SQL(w.adapter)) }) {
		for chunk := range slices.Chunk(entries[ledger], entriesPerInsert) {
			statements = append(statements, w.insertEntries(ledger, chunk...))
		}
	}
	if len(statements) == 0 {
		return nil
	}
	if len(statements) > 1 && w.adapter == "postgres" {
		statements = slices.Concat([]string{"begin"}, statements, []string{"commit"})
	}
	return w.exec(ctx, statements...)
}
