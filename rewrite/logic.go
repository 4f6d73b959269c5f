package rewrite

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/manifest"
)

// Logic identifies what goes into the Fingerprint of any window: while it
// stays the same, so do they. One window alone would miss a branch for others.
func (m *Model) Logic() string {
	r, hash := m.rewriter, sha256.New()
	window := m.At(time.Date(2001, 2, 3, 4, 0, 0, 0, time.UTC))
	fmt.Fprintln(hash, m.Fingerprint(window), r.Target.Name)
	seen := map[*manifest.Node]bool{}
	var addSource func(node *manifest.Node)
	addSource = func(node *manifest.Node) {
		source, _ := node.RawCode()
		fmt.Fprintln(hash, source)
		for _, parent := range node.Parents {
			if parent.IsFunction() {
				continue
			}
			fmt.Fprintln(hash, parent.RelationName, parent.EventTime())
			if parent.IsEphemeral() && !seen[parent] {
				seen[parent] = true
				addSource(parent)
			}
		}
	}
	addSource(m.Node)
	for _, macro := range m.Reach.Macros {
		fmt.Fprintln(hash, macro.Source)
	}
	in := r.inputsAt(m.Partitioned, window, true)
	for _, name := range m.Reach.Vars {
		value := in.Var(name)
		if value == nil {
			value, _ = r.Project.Vars.Lookup(m.Package, name)
		}
		if value != nil {
			text, _ := jinja.ToStr(value) // one that cannot be printed cannot be in the SQL
			fmt.Fprintln(hash, name, text)
		}
	}
	for _, name := range m.Reach.Envs {
		text, _ := in.Env(name)
		fmt.Fprintln(hash, name, text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
