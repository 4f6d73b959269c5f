package state

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/project"
)

// PartitionReport is what the ledger and the table say of one partition.
type PartitionReport struct {
	Partition string    `json:"partition"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	Status
	Rows     *int64    `json:"rows,omitempty"`
	Finished time.Time `json:"finished_at,omitzero"`
	Seconds  float64   `json:"seconds,omitempty"`
}

// maxListed bounds the memory of a report that lists each partition.
const maxListed = 1_000_000

// ListPartitions adds to the reports of models each partition, with its rows and times.
func (r *Reader) ListPartitions(ctx context.Context, models []*project.Model, reports []*Report) error {
	total := 0
	for _, report := range reports {
		total += report.Count(func(Status) bool { return true })
	}
	if total > maxListed {
		return fmt.Errorf("that is %d partitions, and at most %d are listed one by one; give --start or --select", total, maxListed)
	}
	spans := ledger.Spans{}
	for i, report := range reports {
		spans[models[i].Partitioned] = Where(report.Spans, func(status Status) bool { return status.State != ledger.Missing && !status.Unrecorded })
	}
	read, err := r.ledger.Histories(ctx, spans)
	if err != nil {
		return err
	}
	for i, report := range reports {
		counts, err := r.CountRows(ctx, models[i].Node, report.column, Where(report.Spans, func(status Status) bool { return status.Unrecorded })...)
		if err != nil {
			return err
		}
		for _, part := range report.Spans {
			for _, window := range report.Calendar.Partitions(part.Window) {
				p := PartitionReport{Partition: report.Calendar.Name(window.Start), Start: window.Start, End: window.End, Status: part.Status}
				record := read[models[i].Partitioned].At(window)
				last := record.Written
				if record.Failure != nil {
					last, p.Error = record.Failure, strings.TrimSpace(record.Failure.Detail)
				}
				if p.Unrecorded {
					p.Rows = new(counts[window.Start.Unix()])
				} else if last != nil {
					p.Finished, p.Seconds = last.Finished, last.Finished.Sub(last.Started).Seconds()
					if last.Rows >= 0 {
						p.Rows = &last.Rows
					}
				}
				report.Partitions = append(report.Partitions, p)
			}
		}
	}
	return nil
}
