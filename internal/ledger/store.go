package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// Store is the ledgers of one project on one target.
type Store struct {
	pool    *conn.Pool
	spec    *warehouse.Spec
	writer  *render.Writer
	tableOf func(*manifest.Node) warehouse.Relation
}

// NewStore returns the store of the models whose tables tableOf names.
func NewStore(pool *conn.Pool, writer *render.Writer, tableOf func(*manifest.Node) warehouse.Relation) *Store {
	return &Store{pool, pool.Spec, writer, tableOf}
}

const columnList = "format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed"

// affectsAllWindows is the condition for the rows that matter whichever window is asked about.
const affectsAllWindows = "state = 'created' or strayed"

// ledgerOf returns the ledger that stands beside a model's table, so that one transaction can write both.
func (s *Store) ledgerOf(model *manifest.Node) warehouse.Relation {
	return s.tableOf(model).Sibling(Table)
}

// Exists reports whether a model has a ledger.
func (s *Store) Exists(ctx context.Context, model *manifest.Node) (bool, error) {
	table, err := s.pool.Tables.Describe(ctx, s.ledgerOf(model))
	return table != nil, err
}

// Create makes a model's ledger, and its schema, if they are missing.
func (s *Store) Create(ctx context.Context, model *manifest.Node) error {
	if exists, err := s.Exists(ctx, model); exists || err != nil {
		return err
	}
	t, ledger := s.spec.Types, s.ledgerOf(model)
	types := []string{t.Integer, t.Text, t.Text, t.Text, t.Zoneless, t.Zoneless, t.Integer, t.Text, t.Zoneless, t.Zoneless, t.Text, t.Text, t.Text, "boolean"}
	columns := strings.Split(columnList, ", ")
	for i := range columns {
		columns[i] += " " + types[i]
	}
	name := s.spec.SQL(ledger)
	create := []string{"create table if not exists " + name + " (" + strings.Join(columns, ", ") + ")"}
	if s.spec.Writes.HasIndexes {
		index := "create index if not exists " + Table + "_%s on %s %s"
		create = append(create, fmt.Sprintf(index, "windows", name, "(model, window_end, window_start)"),
			fmt.Sprintf(index, "times", name, "(model, finished_at)"), fmt.Sprintf(index, "marked", name, "(model) where "+affectsAllWindows))
	}
	// Creating a schema takes rights that may be lacking where it exists, and two runs may create the ledger at once.
	err := s.pool.Exec(ctx, create...)
	if err != nil {
		err = s.pool.Exec(ctx, append([]string{s.writer.CreateSchema(ledger)}, create...)...)
	}
	s.pool.Tables.Forget(ledger)
	if err != nil {
		return fmt.Errorf("cannot create the ledger %s: %w", name, err)
	}
	return nil
}

// Batch is rows to add, by their model.
type Batch map[*manifest.Node][]Entry

// entriesPerInsert keeps a statement below every warehouse's limit on its size.
const entriesPerInsert = 1000

// AppendSQL returns the statements that add rows, for a partition's own transaction.
func (s *Store) AppendSQL(batch Batch) (statements []string) {
	byLedger := map[string][]Entry{}
	for _, model := range slices.SortedFunc(maps.Keys(batch), func(a, b *manifest.Node) int { return strings.Compare(a.ID, b.ID) }) {
		name := s.spec.SQL(s.ledgerOf(model))
		byLedger[name] = append(byLedger[name], batch[model]...)
	}
	for _, name := range slices.Sorted(maps.Keys(byLedger)) {
		for chunk := range slices.Chunk(byLedger[name], entriesPerInsert) {
			rows := make([]string, len(chunk))
			for i, entry := range chunk {
				rows[i] = s.values(entry)
			}
			statements = append(statements, "insert into "+name+" ("+columnList+") values\n"+strings.Join(rows, ",\n"))
		}
	}
	return statements
}

// Append adds rows, all or none where the warehouse can write several ledgers in one transaction.
func (s *Store) Append(ctx context.Context, batch Batch) error {
	statements := s.AppendSQL(batch)
	if len(statements) == 0 {
		return nil
	}
	if len(statements) > 1 && s.spec.Writes.WideTransactions {
		statements = slices.Concat([]string{"begin"}, statements, []string{"commit"})
	}
	return s.pool.Exec(ctx, statements...)
}

// maxDetail keeps an error that quotes a whole query out of the ledger.
const maxDetail = 2000

func (s *Store) values(e Entry) string {
	text := func(value string) string {
		if value == "" {
			return "null"
		}
		return s.spec.QuoteString(value)
	}
	rows := "null"
	if e.Rows >= 0 {
		rows = strconv.FormatInt(e.Rows, 10)
	}
	if e.State == Failed {
		e.Detail = manifest.Scrub(e.Detail) // before the cut, which could leave half a secret
		e.Detail = e.Detail[:min(len(e.Detail), maxDetail)]
	}
	e.Detail = strings.ToValidUTF8(strings.ReplaceAll(e.Detail, "\x00", ""), "")
	utc := s.spec.Types.UTC
	return "(" + strings.Join([]string{
		strconv.Itoa(FormatVersion), text(e.Model), text(string(e.State)), text(string(e.Grain)), utc(e.Window.Start), utc(e.Window.End),
		rows, text(e.Hash), utc(e.Started), utc(e.Finished), text(string(e.Tests)), text(e.Run), text(e.Detail), strconv.FormatBool(e.Strayed),
	}, ", ") + ")"
}
