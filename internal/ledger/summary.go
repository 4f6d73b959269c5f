package ledger

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/manifest"
)

// SummaryTable stands beside a ledger that has grown, and spares a call from reading years of it.
// It holds nothing that the ledger does not, so it may be dropped at any time.
const SummaryTable = Table + "_summary"

// Summaries holds a text for each model, in base64.
type Summaries map[*manifest.Partitioned]string

// ReadSummaries returns those that can be read. Without one, the ledger gives the same answer.
func (s *Store) ReadSummaries(ctx context.Context, models []*manifest.Partitioned) Summaries {
	summaries := Summaries{}
	for ledger, own := range s.byLedger(slices.Values(models)) {
		relation := ledger.Sibling(SummaryTable)
		if table, _ := s.pool.Tables.Describe(ctx, relation); table == nil {
			continue
		}
		_ = s.pool.Query(ctx, func(row conn.Row) { summaries[own[row.At(0).Text]] = row.At(1).Text },
			"select model, summary from "+s.spec.SQL(relation)+" where "+s.modelIn(own.names()))
	}
	return summaries
}

// summariesPerInsert keeps a statement below every warehouse's limit on its size.
const summariesPerInsert = 12

// WriteSummaries replaces the summaries of some models.
func (s *Store) WriteSummaries(ctx context.Context, summaries Summaries) error {
	for ledger, models := range s.byLedger(maps.Keys(summaries)) {
		relation, text := ledger.Sibling(SummaryTable), s.spec.Types.Text
		table := s.spec.SQL(relation)
		statements := []string{
			"create table if not exists " + table + " (model " + text + ", summary " + text + ")",
			"delete from " + table + " where " + s.modelIn(models.names()),
		}
		for chunk := range slices.Chunk(models.names(), summariesPerInsert) {
			var rows []string
			for _, name := range chunk {
				rows = append(rows, "("+s.spec.QuoteString(name)+", "+s.spec.QuoteString(summaries[models[name]])+")")
			}
			statements = append(statements, "insert into "+table+" (model, summary) values\n"+strings.Join(rows, ",\n"))
		}
		err := s.pool.Exec(ctx, statements...)
		s.pool.Tables.Forget(relation)
		if err != nil {
			return err
		}
	}
	return nil
}
