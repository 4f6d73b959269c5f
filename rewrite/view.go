package rewrite

import (
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// ViewSelect returns the SELECT of a view or an ephemeral model, under the vars of a window of a model that reads it.
// It is "" if it cannot be told. Varies says that another window may give another.
func (r *Rewriter) ViewSelect(view *manifest.Node, reader *manifest.Partitioned, window partition.Window) (sql string, varies bool) {
	in := r.inputsAt(reader, window, true)
	in.Batch = nil
	var trace dbtcontext.Trace
	sql, err := r.Engine.Select(view, in, &trace)
	if err == nil {
		return sql, r.readsAny(trace.Vars, trace.Envs)
	}
	if r.ReadsPartition(r.Project.Reaches.Of(view)) {
		return "", true
	}
	sql, _ = view.CompiledCode()
	return sql, false
}
