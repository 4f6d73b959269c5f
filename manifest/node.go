package manifest

import (
	"strings"
	"sync"
	"unsafe"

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
		once sync.Once
		list []field
	}
}

// field is a third of the size of an entry in gjson's Map.
type field struct{ name, raw string }

func readNode(id string, r *jsonReader) *Node {
	node := &Node{ID: id}
	node.JSON = gjson.Parse(r.spanOf(func() { node.read(r) }))
	return node
}

func (n *Node) read(r *jsonReader) {
	for key := range r.keys() {
		raw := r.raw()
		switch key {
		case "resource_type":
			n.Kind = gjson.Parse(raw).Str
		case "name":
			n.Name = gjson.Parse(raw).Str
		case "package_name":
			n.Package = gjson.Parse(raw).Str
		case "original_file_path":
			n.Path = slashed(gjson.Parse(raw).Str)
		case "patch_path":
			n.PatchPackage, n.PatchPath, _ = strings.Cut(slashed(gjson.Parse(raw).Str), "://")
		case "version":
			n.Version = gjson.Parse(raw).String()
		case "database":
			n.Database = gjson.Parse(raw).Str
		case "schema":
			n.Schema = gjson.Parse(raw).Str
		case "alias", "identifier":
			n.Identifier = gjson.Parse(raw).Str
		case "relation_name":
			n.RelationName = gjson.Parse(raw).Str
		case "config":
			n.Config = gjson.Parse(raw)
			n.Materialized = gjson.Get(raw, "materialized").Str
		case "checksum":
			n.Checksum = gjson.Get(raw, "checksum").Str
		case "raw_code":
			n.rawCode = gjson.Parse(raw)
		case "compiled_code":
			n.compiledCode = gjson.Parse(raw)
		case "unrendered_config":
			n.unrenderedConfig = gjson.Parse(raw)
		case "meta":
			n.meta = gjson.Parse(raw)
		case "tags":
			n.tags = gjson.Parse(raw)
		case "fqn":
			n.fqn = gjson.Parse(raw)
		case "depends_on":
			n.parentIDs = Strings(gjson.Get(raw, "nodes"))
		}
	}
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
	n.fields.once.Do(n.listFields)
	for _, field := range n.fields.list {
		if field.name == name {
			return gjson.Parse(field.raw)
		}
	}
	return gjson.Result{}
}

func (n *Node) listFields() {
	const usual = 48
	n.fields.list = make([]field, 0, usual)
	r := newJSONReader(unsafe.Slice(unsafe.StringData(n.JSON.Raw), len(n.JSON.Raw)))
	for name := range r.keys() {
		n.fields.list = append(n.fields.list, field{name, r.raw()})
	}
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

// IsFunction reports whether the node is a user-defined function, which models call through function().
func (n *Node) IsFunction() bool { return n.Kind == "function" }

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
