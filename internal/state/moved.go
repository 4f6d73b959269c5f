package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// mayMoveRows reports whether a later partition of a model can take a row over by its key.
func mayMoveRows(model *manifest.Partitioned, column string) bool {
	keys := manifest.Strings(model.Config.Get("unique_key"))
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(render.Unquoted(key), column) })
}

// maxSamples is about how many of the partitions without rows are asked where their keys are.
const maxSamples = 16

// withoutMoved returns the spans without rows, less those whose keys later partitions have taken over.
func (c tableCheck) withoutMoved(ctx context.Context, gone []partition.Window) (lost []partition.Window) {
	model := c.model.Partitioned
	config, _ := model.Config.Value().(warehouse.Config)
	keys := render.MatchOf(c.reader.pool.Spec, config).Keys
	// Nothing can have taken the newest partition's keys.
	if len(keys) == 0 || !mayMoveRows(model, c.column.Name) || len(gone) == 0 || gone[len(gone)-1].End.Equal(c.inside[len(c.inside)-1].End) {
		return gone
	}
	windows := model.Partitions(gone...)
	// A sample stands for the partitions since the one before it.
	groups := slices.Collect(slices.Chunk(windows, (len(windows)+maxSamples-1)/maxSamples))
	aliased, matches := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		aliased[i] = fmt.Sprintf("%s as key_%d", key, i)
		matches[i] = fmt.Sprintf("given_keys.key_%[1]d = stored_keys.key_%[1]d", i)
	}
	samples := make([]string, len(groups))
	for i, group := range groups {
		sql, err := c.model.Compile(project.Request{Window: group[len(group)-1], SkipPreHooks: true, SkipPostHooks: true})
		if err != nil || sql.Select == "" || model.Reach.This {
			return nil
		}
		samples[i] = fmt.Sprintf("select distinct %d as sample_number, %s from %s sampled", i, render.Commas(aliased), render.Subquery(sql.Select))
	}
	query := "select sample_number, count(*) as given_count, count(stored_keys.key_0) as stored_count\n" +
		"from (" + strings.Join(samples, "\nunion all ") + ") given_keys\n" +
		"left join (select distinct " + render.Commas(aliased) + " from " + c.reader.tableName(model.Node) + ") stored_keys\n" +
		"on " + strings.Join(matches, " and ") + " group by sample_number"
	// Where its input is gone too, a sample gives no row, and there is nothing to bring back.
	err := c.reader.pool.Query(ctx, func(row conn.Row) {
		if given, stored := row.At(1).Int(), row.At(2).Int(); stored*2 < given {
			lost = append(lost, groups[row.At(0).Int()]...)
		}
	}, query)
	if err != nil {
		return nil
	}
	return partition.Merge(lost, 0)
}
