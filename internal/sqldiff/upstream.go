package sqldiff

import (
	"path"
	"slices"

	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/tree"
)

// upstreamOf returns the views and functions that a model's SELECT goes through.
// Each model has its own copies, so that a snapshot can be updated for some models alone.
func (s *side) upstreamOf(m *project.Model) (files []file) {
	var names tree.Names
	for _, node := range m.ViewsAndFunctions() {
		kind, extension := "view", ".sql"
		if node.IsFunction() {
			kind = "function"
		}
		if node.IsPython() {
			extension = ".py"
		}
		name := names.For(kind + "." + node.Label)
		files = append(files, file{Upstream, name, sourceFolder + m.Folder + "/upstream/" + name + extension, s.Rewriter.Definition(node).Text})
	}
	return files
}

// compareUpstream shows the views and functions whose logic differs. One that only one side has is no change
// of its own: its reader's SQL shows that, or the snapshot is older than the comparison of views.
func (s *side) compareUpstream(p pair) (changes []Change) {
	if p.before == nil || p.after == nil {
		return nil
	}
	logic := func(f file) string { return s.Rewriter.HashDefinition(f.text, path.Ext(f.path) == ".py") }
	for _, after := range p.after.upstream {
		i := slices.IndexFunc(p.before.upstream, func(before file) bool { return before.key == after.key })
		if i < 0 {
			continue
		}
		if before := p.before.upstream[i]; before.text != after.text && logic(before) != logic(after) {
			changes = append(changes, Change{Form: Upstream, Node: after.key, Diff: diffLines(before.text, after.text).unified(before.path, after.path)})
		}
	}
	return changes
}

// lacksUpstream reports whether the earlier side holds none of the views and functions that the model has.
func (p pair) lacksUpstream() bool {
	return p.before != nil && p.after != nil && len(p.before.upstream) == 0 && len(p.after.upstream) > 0
}
