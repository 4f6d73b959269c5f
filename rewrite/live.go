package rewrite

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// Execute readies the rewriter for SQL that is about to run: it has an
// invocation of its own, and a connection answers in place of catalog.json.
// Call it before Prepare.
func (r *Rewriter) Execute(invocationID string, tables dbtcontext.Tables) {
	r.invocationID, r.settings.Tables = invocationID, tables
}

// OtherVars returns the command line's vars that name no partition, as YAML, or "".
func (r *Rewriter) OtherVars() string {
	others := jinja.NewDict()
	for name, value := range r.Project.CommandVars.All() {
		if text, _ := jinja.AsString(name); !r.readsAny([]string{text}, nil) {
			_ = others.Set(name, value) // it was a key already
		}
	}
	if others.Len() == 0 {
		return ""
	}
	return flowYAML(others)
}

// StoredVars is OtherVars without secrets. Where YAML has changed a secret's spelling, all of them are masked.
func (r *Rewriter) StoredVars() string {
	vars, typed := r.OtherVars(), r.Project.Options.Vars
	stored := manifest.Scrub(vars)
	if vars != "" && strings.Count(manifest.Scrub(typed), manifest.Masked) > strings.Count(stored, manifest.Masked) {
		return manifest.Masked
	}
	return stored
}

// ReadsOnlyPartition reports whether the partition's vars are all that reach includes.
func (r *Rewriter) ReadsOnlyPartition(reach *manifest.Reach) bool {
	return !slices.ContainsFunc(reach.Vars, func(name string) bool { return !r.readsAny([]string{name}, nil) }) &&
		!slices.ContainsFunc(reach.Envs, func(name string) bool { return !r.readsAny(nil, []string{name}) })
}

// Fingerprint identifies the logic of a partition: its SELECT, but for the
// clock and the invocation. Where that needs the warehouse, its source and macros.
func (m *Model) Fingerprint(window partition.Window) string {
	in := m.rewriter.inputsAt(m.Partitioned, window, true)
	in.Now, in.InvocationID, in.Tables = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), "", nil
	hash := sha256.New()
	sql, err := m.rewriter.Engine.Select(m.Node, in, &dbtcontext.Trace{})
	if err != nil {
		sql, _ = m.RawCode()
		for _, macro := range m.Reach.Macros {
			if !macro.BuiltIn {
				sql += macro.Source
			}
		}
	}
	_, _ = io.WriteString(hash, sql)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
