package manifest

import (
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Node is a model, test, seed, snapshot, source or other entry of the DAG.
type Node struct {
	ID      string
	Kind    string // dbt's resource_type
	Name    string
	Label   string // Name, with the version and, where needed, the package
	Package string
	// Path and PatchPath are the node's file and the YAML that describes it,
	// with forward slashes, from the root of the package that holds each.
	Path, PatchPath string
	PatchPackage    string
	Version         string
	Materialized    string
	Parents         []*Node

	Database, Schema, Identifier string
	RelationName                 string // as dbt rendered it

	Config   gjson.Result
	JSON     gjson.Result
	Checksum string

	rawCode, compiledCode gjson.Result
	meta, tags, fqn       gjson.Result
	unrenderedConfig      gjson.Result
	parentIDs             []string
	children              []*Node
	template              parsedTemplate
	fields                struct {
		once   sync.Once
		byName map[string]gjson.Result
	}
}

func readNode(id string, raw gjson.Result) *Node {
	node := &Node{ID: id, JSON: raw}
	for key, value := range raw.All() {
		switch key.Str {
		case "resource_type":
			node.Kind = value.Str
		case "name":
			node.Name = value.Str
		case "package_name":
			node.Package = value.Str
		case "original_file_path":
			node.Path = slashed(value.Str)
		case "patch_path":
			node.PatchPackage, node.PatchPath, _ = strings.Cut(slashed(value.Str), "://")
		case "version":
			node.Version = value.String()
		case "database":
			node.Database = value.Str
		case "schema":
			node.Schema = value.Str
		case "alias", "identifier":
			node.Identifier = value.Str
		case "relation_name":
			node.RelationName = value.Str
		case "config":
			node.Config = value
			node.Materialized = value.Get("materialized").Str
		case "checksum":
			node.Checksum = value.Get("checksum").Str
		case "raw_code":
			node.rawCode = value
		case "compiled_code":
			node.compiledCode = value
		case "unrendered_config":
			node.unrenderedConfig = value
		case "meta":
			node.meta = value
		case "tags":
			node.tags = value
		case "fqn":
			node.fqn = value
		case "depends_on":
			node.parentIDs = Strings(value.Get("nodes"))
		}
	}
	return node
}

// slashed undoes the backslashes of a manifest written on Windows.
func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }

// Strings reads a value that dbt allows to be one string or a list of them.
func Strings(value gjson.Result) []string {
	var texts []string
	for _, item := range value.Array() {
		texts = append(texts, item.String())
	}
	return texts
}

// Field returns one of the node's top-level keys.
func (n *Node) Field(name string) gjson.Result {
	n.fields.once.Do(func() { n.fields.byName = n.JSON.Map() })
	return n.fields.byName[name]
}

// RawCode returns the node's source, or false where the manifest lacks it, as
// those of dbt 2.0's previews do.
func (n *Node) RawCode() (string, bool) {
	code := n.rawCode.Str
	return code, code != "" && code != "--placeholder--"
}

// CompiledCode returns the SQL that dbt compiled, if it did.
func (n *Node) CompiledCode() (string, bool) {
	return n.compiledCode.Str, n.compiledCode.Type == gjson.String
}

// Tags returns the node's tags.
func (n *Node) Tags() []string { return Strings(n.tags) }

// Meta returns meta.dbtpart.
func (n *Node) Meta() gjson.Result {
	if own := n.Config.Get("meta.dbtpart"); own.Exists() {
		return own
	}
	return n.meta.Get("dbtpart")
}

// EventTime returns the column by which a microbatch filters this node, or "".
func (n *Node) EventTime() string { return n.Config.Get("event_time").Str }

// IsEphemeral reports whether dbt inlines the node as a CTE.
func (n *Node) IsEphemeral() bool { return n.Materialized == "ephemeral" }

// IsMicrobatch reports whether dbt runs the node in batches.
func (n *Node) IsMicrobatch() bool {
	return n.Materialized == "incremental" && n.Config.Get("incremental_strategy").Str == "microbatch"
}

// IsPython reports whether the node is a Python model.
func (n *Node) IsPython() bool { return strings.HasSuffix(n.Path, ".py") }

// Hook is a pre- or post-hook before rendering.
type Hook struct {
	SQL         string
	Transaction bool
}

// Hooks returns the hooks under key, which is "pre-hook" or "post-hook".
func (n *Node) Hooks(key string) []Hook {
	var hooks []Hook
	for _, hook := range n.Config.Get(key).Array() {
		hooks = append(hooks, Hook{hook.Get("sql").Str, hook.Get("transaction").Type != gjson.False})
	}
	return hooks
}
