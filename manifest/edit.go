package manifest

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// ForgetCompile makes the project what `dbt parse` alone would have left: it forgets the
// compiled SQL and the invocation's ID. The catalog may be nil. It is not safe for concurrent use.
func (p *Project) ForgetCompile(catalog func() *Catalog) {
	for _, node := range p.Nodes {
		node.compiledCode = gjson.Result{}
	}
	p.InvocationID = "00000000-0000-0000-0000-000000000000"
	p.catalog = catalog
	if catalog == nil {
		p.catalog = func() *Catalog { return &Catalog{} }
	}
}

// Reconfigure overwrites keys of a node's config. It is not safe for concurrent use.
func (n *Node) Reconfigure(values map[string]any) (err error) {
	n.Config, err = withKeys(n.Config, values)
	n.Materialized = n.Config.Get("materialized").Str
	return err
}

// Rename moves a node to another table. It is not safe for concurrent use.
func (n *Node) Rename(path [3]string, rendered string) {
	if path == [3]string{n.Database, n.Schema, n.Identifier} {
		return
	}
	names := map[string]any{}
	for key, name := range map[string]string{"database": path[0], "schema": path[1], "alias": path[2], "identifier": path[2], "relation_name": rendered} {
		if n.Field(key).Type == gjson.String {
			names[key] = name
		}
	}
	n.Database, n.Schema, n.Identifier = path[0], path[1], path[2]
	if n.RelationName != "" {
		n.RelationName = rendered
	}
	n.JSON, _ = withKeys(n.JSON, names) // strings always encode
	n.listFields()
}

// withKeys returns a JSON object with some keys overwritten or added.
func withKeys(object gjson.Result, values map[string]any) (gjson.Result, error) {
	var fields []string
	for key, value := range object.All() {
		if _, overwritten := values[key.Str]; !overwritten {
			fields = append(fields, key.Raw+":"+value.Raw)
		}
	}
	own, err := json.Marshal(values)
	if err != nil || len(values) == 0 {
		return object, err
	}
	return gjson.Parse("{" + strings.Join(append(fields, string(own[1:])), ",")), nil
}

// Alias returns a node like this one, outside the DAG, whose table has another name in the same schema.
func (n *Node) Alias(identifier string) *Node {
	rendered := ""
	if before, after, found := strings.CutLast(n.RelationName, n.Identifier); found {
		rendered = before + identifier + after
	}
	return &Node{
		ID: n.ID, Kind: n.Kind, Name: n.Name, Label: n.Label, Package: n.Package, Path: n.Path, Materialized: n.Materialized, Parents: n.Parents,
		Database: n.Database, Schema: n.Schema, Identifier: identifier, RelationName: rendered, Config: n.Config, JSON: n.JSON, meta: n.meta,
	}
}
