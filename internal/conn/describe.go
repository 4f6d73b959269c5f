package conn

import (
	"context"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// DescribeWith reads a query such as Connector.Columns gives.
func DescribeWith(ctx context.Context, link Link, query string) (*warehouse.Table, error) {
	var rows []Row
	if err := link.Run(ctx, []string{query}, func(row Row) { rows = append(rows, row) }); err != nil {
		return nil, err
	}
	return TableOf(rows), nil
}

// TableOf reads the rows of such a query. Without any, there is no relation.
func TableOf(rows []Row) *warehouse.Table {
	if len(rows) == 0 {
		return nil
	}
	table := &warehouse.Table{IsView: rows[0].At(0).Bool()}
	for _, row := range rows {
		if name := row.At(1); !name.Null { // a table may have no columns
			table.Columns = append(table.Columns, warehouse.Column{Name: name.Text, Type: row.At(2).Text})
		}
	}
	return table
}
