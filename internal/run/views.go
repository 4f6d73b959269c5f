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
func (m *modelRun) readsOldViews(written *ledger.Entry) bool {
	if written == nil || m.sources.views == "" {
		return false
	}
	then := written.Facts()
	return then.Views == m.sources.views && then.Upstream != m.upstreamLogic
}

// refuseOldViews keeps --changed from rebuilding a partition to no effect.
func (b *build) refuseOldViews() error {
	m, written := b.model, b.history.WrittenAt(b.step.Window.Start)
	if !b.call.options.Changed || !m.readsOldViews(written) || written.Hash != m.Fingerprint(b.windows[0]) {
		return nil
	}
	return &guard.Refusal{Stands: true, Message: "a view that it reads has been edited, and the warehouse still has the old one; nothing was changed: " +
		"deploy the view with dbt first, or use `dbtpart mark` if the edit changes no rows"}
}
