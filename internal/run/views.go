package run

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/manifest"
)

// deployedViews identifies the views that a model reads, as the warehouse has them. It is "" where that cannot be told.
func (c *call) deployedViews(ctx context.Context, model *project.Model) (string, error) {
	spec, nodes := c.pool.Spec, model.ViewsAndFunctions()
	if spec.Types.ViewDefinition == nil || len(nodes) == 0 || slices.ContainsFunc(nodes, (*manifest.Node).IsFunction) {
		return "", nil
	}
	definitions := make([]string, len(nodes))
	for i, node := range nodes {
		definitions[i] = spec.Types.ViewDefinition(spec, c.project.RelationOf(node))
	}
	hash := sha256.New()
	err := c.pool.Query(ctx, func(row conn.Row) { fmt.Fprintln(hash, row) }, "select "+strings.Join(definitions, ", "))
	return hex.EncodeToString(hash.Sum(nil)[:8]), err
}

// readsOldViews reports whether a view has been edited since a write, and is still as it was in the warehouse.
func readsOldViews(model *project.Model, written *ledger.Entry, deployed string) bool {
	if written == nil || deployed == "" {
		return false
	}
	then := written.Facts()
	return then.Views == deployed && then.Upstream != model.UpstreamLogic()
}

// refuseOldViews keeps --changed from rebuilding a model's history to no effect.
func (c *call) refuseOldViews(ctx context.Context, model *project.Model, report *state.Report) error {
	changed := state.Where(report.Spans, func(s state.Status) bool { return s.Changed })
	deploysThem := slices.ContainsFunc(c.graph.Models, func(other *project.Model) bool { return slices.Contains(model.ViewsAndFunctions(), other.Node) })
	if len(changed) == 0 || deploysThem {
		return nil
	}
	deployed, err := c.deployedViews(ctx, model)
	if deployed == "" || err != nil {
		return err
	}
	newest := report.Calendar.At(report.Calendar.Shift(changed[len(changed)-1].End, -1))
	history, err := c.historyOf(ctx, model, newest)
	if err != nil || !readsOldViews(model, history.WrittenAt(newest.Start), deployed) {
		return err
	}
	return guard.Refuse("%s: a view that it reads has been edited, and the warehouse still has the old one; nothing was changed: "+
		"deploy the view with dbt first, or use `dbtpart mark` if the edit changes no rows", model.Label)
}
