package dbtcontext

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

const ctePrefix = "__dbt__cte__"

// projectQuoting is recorded since dbt 1.10; before that, any model's name shows it.
func (e *Engine) projectQuoting() policy {
	if e.classes == nil {
		return everyPart
	}
	quoting := e.defaultQuoting()
	if recorded := e.Project.Metadata.Get("quoting"); recorded.IsObject() {
		return overlay(quoting, recorded)
	}
	for _, node := range e.Project.Nodes {
		if node.Kind == "model" && node.RelationName != "" {
			return e.asRendered(node, quoting).Quoted
		}
	}
	return quoting
}

func (e *Engine) defaultQuoting() policy {
	if e.classes.Unquoted {
		return policy{}
	}
	return everyPart
}

func overlay(quoting policy, settings gjson.Result) policy {
	for i, name := range partNames {
		if setting := settings.Get(name); setting.IsBool() {
			quoting[i] = setting.Bool()
		}
	}
	return quoting
}

// asRendered returns the relation that renders as the node's relation_name.
func (e *Engine) asRendered(node *manifest.Node, likely policy) *Relation {
	relation := &Relation{Path: [3]string{node.Database, node.Schema, node.Identifier}, Quoted: likely, include: everyPart, classes: e.classes}
	if node.RelationName == "" {
		return relation
	}
	for flips := range 8 {
		for i := range likely {
			relation.Quoted[i] = likely[i] != (flips&(1<<i) != 0)
		}
		if relation.Render() == node.RelationName {
			return relation
		}
	}
	relation.Quoted, relation.external = likely, node.RelationName
	return relation
}

// Relation returns the table, view or source that a node stands for.
func (e *Engine) Relation(node *manifest.Node) *Relation {
	if cached, ok := e.relations.Load(node); ok {
		return cached.(*Relation)
	}
	relation := e.asRendered(node, e.quoting)
	if node.Kind == "source" && !e.Project.DbtVersion.AtLeast(2) {
		// source() ignores the project's quoting, although relation_name follows it.
		relation.Quoted = overlay(e.defaultQuoting(), node.Field("quoting"))
	}
	e.relations.Store(node, relation)
	return relation
}

// Ref returns what ref() or source() gives for a node, in a batch or, with nil, outside one.
func (e *Engine) Ref(node *manifest.Node, batch *Batch) *Relation {
	relation := *e.Relation(node)
	if node.IsEphemeral() {
		relation = Relation{Path: [3]string{warehouse.Identifier: e.cteName(node)}, Quoted: e.defaultQuoting(), include: everyPart, kind: "cte", classes: e.classes}
		relation.Quoted[warehouse.Identifier] = false
	}
	if batch == nil || batch.Dummy {
		return &relation
	}
	if column := e.eventTimeColumn(node); column != "" {
		relation.filter = e.classes.Filter.Within(column, batch.Window)
	}
	return &relation
}

func (e *Engine) cteName(node *manifest.Node) string {
	if e.Project.DbtVersion.AtLeast(1, 8, 6) {
		return ctePrefix + node.Identifier
	}
	return ctePrefix + node.Name
}

func (e *Engine) eventTimeColumn(node *manifest.Node) string {
	name := node.EventTime()
	if version := e.Project.DbtVersion; name == "" || !version.AtLeast(1, 11) || version.AtLeast(2) {
		return name
	}
	quote := node.Field("columns").Get(gjson.Escape(name) + ".quote")
	if !quote.IsBool() {
		quote = node.Field("quoting").Get("column")
	}
	if quote.Bool() {
		return `"` + name + `"` // even where that makes a string
	}
	return name
}

func (c *context) this() (jinja.Value, error) {
	if c.parse != nil {
		// While dbt parses, it has not yet applied the node's own schema or alias.
		relation := &Relation{Quoted: c.quoting, include: everyPart, classes: c.classes}
		if c.node.Config.Get("schema").Type == gjson.Null && c.node.Config.Get("database").Type == gjson.Null && c.target.Output == nil {
			relation.Path = [3]string{c.node.Database, c.node.Schema, c.node.Name}
			return relation, nil
		}
		// The target was chosen for fitting the manifest's database and schema, so these two cannot differ from dbt's.
		defer func(read bool) { c.trace.Target = read }(c.trace.Target)
		database, err := c.targetValue("database")
		if err != nil {
			return nil, err
		}
		schema, err := c.targetValue("schema")
		return relation, cmp.Or(err, relation.setParts("path", []jinja.Value{database, schema, jinja.Str(c.node.Name)}))
	}
	if c.node.Kind == "operation" {
		return jinja.None, nil
	}
	return c.Relation(c.node), nil
}

func (c *context) ref(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	names, err := stringArguments("ref", args, 1)
	if err != nil {
		return nil, err
	}
	home, name, version := "", names[len(names)-1], ""
	if len(names) == 2 {
		home = names[0]
	}
	for _, keyword := range args.Keywords {
		if set, _ := jinja.Truth(keyword.Value); set && (keyword.Name == "version" || (keyword.Name == "v" && version == "")) {
			version, _ = jinja.ToStr(keyword.Value)
		}
	}
	return c.resolve("ref", name, func(node *manifest.Node) bool {
		return node.Kind != "source" && !node.IsFunction() && node.Name == name && (home == "" || node.Package == home) &&
			node.Version == cmp.Or(version, node.Field("latest_version").String())
	})
}

func (c *context) source(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	names, err := stringArguments("source", args, 2)
	if err != nil {
		return nil, err
	}
	return c.resolve("source", names[1], func(node *manifest.Node) bool {
		return node.Kind == "source" && node.Name == names[1] && node.Field("source_name").Str == names[0]
	})
}

// resolverAttr is the little of ref.config, dbt's RuntimeConfig, by which packages learn their own version.
func (c *context) resolverAttr(name string) (jinja.Value, error) {
	only := func(class, known string, value func() (jinja.Value, error)) jinja.Value {
		return object{class, func(name string) (jinja.Value, error) {
			if name != known {
				return nil, jinja.Unsupportedf("it reads %s of dbt's %s", name, class)
			}
			return value()
		}}
	}
	if name != "config" {
		return nil, jinja.Unsupportedf("it reads %s of ref or source", name)
	}
	return only("RuntimeConfig", "dependencies", func() (jinja.Value, error) {
		return &record{get: func(name string) (jinja.Value, error) {
			version := c.Project.Files.PackageVersion(name)
			if version == nil {
				return nil, &MissingInput{"it reads the version of " + name + ", and no dbt_project.yml at hand gives it"}
			}
			return only("Project", "version", func() (jinja.Value, error) { return version, nil }), nil
		}}, nil
	}), nil
}

func stringArguments(function string, args jinja.Args, least int) ([]string, error) {
	if len(args.Positional) < least || len(args.Positional) > 2 {
		return nil, jinja.Errorf("TypeError", "%s() got %d arguments", function, len(args.Positional))
	}
	texts := make([]string, len(args.Positional))
	for i, argument := range args.Positional {
		var ok bool
		if texts[i], ok = jinja.AsString(argument); !ok {
			return nil, jinja.Errorf("TypeError", "the arguments of %s() must be strings, not %s", function, argument.Type())
		}
	}
	return texts, nil
}

// resolve looks only among the node's parents, which dbt chose as it parsed.
func (c *context) resolve(function, name string, matches func(*manifest.Node) bool) (jinja.Value, error) {
	if c.parse != nil {
		return c.this()
	}
	var found *manifest.Node
	for _, parent := range c.node.Parents {
		if matches(parent) && (found == nil || c.searchRank(parent) < c.searchRank(found)) {
			found = parent
		}
	}
	if found == nil {
		return nil, &MissingInput{fmt.Sprintf("it calls %s() for %s, which dbt did not see when it parsed", function, name)}
	}
	if found.IsEphemeral() && !slices.Contains(c.ephemerals, found) {
		c.ephemerals = append(c.ephemerals, found)
	}
	return c.Ref(found, c.in.Batch), nil
}

func (c *context) searchRank(node *manifest.Node) int {
	order := []string{c.Project.ProjectName, c.node.Package}
	if c.Project.Flags["require_ref_searches_node_package_before_root"] == true {
		slices.Reverse(order)
	}
	return slices.Index(append(order, node.Package), node.Package)
}

var looksLikeCall = regexp.MustCompile(`^\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*$`)

// testArguments renders a generic test's arguments, as dbt does before the test's own Jinja.
func (c *context) testArguments(th *jinja.Thread) (jinja.Value, error) {
	arguments := jinja.NewDict()
	for key, raw := range c.node.Field("test_metadata").Get("kwargs").All() {
		value := manifest.FromJSON(raw)
		if key.Str != "column_name" || raw.Type != gjson.String {
			value, _ = manifest.MapStrings(value, func(text string) (jinja.Value, error) {
				if looksLikeCall.MatchString(text) {
					text = "{{ " + text + " }}"
				}
				return jinja.Str(text), nil
			})
			var err error
			if value, err = c.Project.Snippets.RenderNative(th, value, c); err != nil {
				return nil, err
			}
		}
		arguments.SetStr(key.Str, value)
	}
	return arguments, nil
}
