package project

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// replace renders a write with the surest source of column names that it needs.
// The SELECT's own list cannot be out of date, and neither can a warehouse that
// matches names as it runs; a catalog can.
func (m *Model) replace(write *render.Write) (render.Script, error) {
	p := m.project
	write.Columns, _ = p.Rewriter.Dialect.OutputColumns(write.Select, nil)
	script, err := p.Writer.Replace(*write)
	if err != nil || !script.NeedsColumns {
		return script, err
	}
	write.Columns = p.outputColumns(m.Node, write.Select)
	if write.Columns == nil {
		for _, name := range p.cataloguedColumns(m.Node) {
			write.Columns = append(write.Columns, p.Rewriter.Dialect.QuoteName(name))
		}
	}
	return p.Writer.Replace(*write)
}

// outputColumns names the columns of a node's SELECT, following a star into the tables that it reads.
func (p *Project) outputColumns(node *manifest.Node, sql string) []string {
	columns, _ := p.Rewriter.Dialect.OutputColumns(sql, func(name []string) []string {
		if parent := findInput(node, name, manifest.Selection{}); parent != nil {
			return p.storedColumns(parent)
		}
		return nil
	})
	return columns
}

func findInput(node *manifest.Node, name []string, seen manifest.Selection) *manifest.Node {
	if seen[node] {
		return nil
	}
	seen[node] = true
	for _, parent := range node.Parents {
		if parent.IsEphemeral() {
			if found := findInput(parent, name, seen); found != nil {
				return found
			}
		} else if slices.EqualFunc(name, []string{parent.Database, parent.Schema, parent.Identifier}, strings.EqualFold) {
			return parent
		}
	}
	return nil
}

// storedColumns returns a table's column names as the warehouse stores them, or nil.
func (p *Project) storedColumns(node *manifest.Node) []string {
	if known, ok := p.columns.Load(node); ok {
		return known.([]string)
	}
	var names []string
	if node.Kind == "model" {
		for _, spelled := range p.outputColumns(node, p.Rewriter.ExampleSelect(node)) {
			tokens, _ := p.Rewriter.Dialect.Lex(spelled)
			names = append(names, p.Rewriter.Dialect.Name(tokens[0]))
		}
	}
	if names == nil {
		names = p.cataloguedColumns(node)
	}
	p.columns.Store(node, names)
	return names
}

func (p *Project) cataloguedColumns(node *manifest.Node) []string {
	table := p.Catalog().Table(node.Database, node.Schema, node.Identifier)
	if table == nil {
		return nil
	}
	var names []string
	for _, column := range table.Columns {
		if !p.Warehouse.IsField(column) {
			names = append(names, column.Name)
		}
	}
	return names
}
