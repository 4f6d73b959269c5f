package dbtcontext

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

var partNames = []string{"database", "schema", "identifier"}

// policy says yes or no for each part of a name.
type policy = [3]bool

var everyPart = policy{true, true, true}

// Relation is a relation as Jinja sees it: dbt's Relation object. It is immutable.
type Relation struct {
	warehouse.Relation // a part that is "" is None
	include            policy
	kind               string // dbt's type; "" is None
	classes            *classes
	// external replaces the name, as a source's external_location does.
	external string
	// view is the last part of an information schema's name.
	view        string
	information bool
	filter      string // the condition of a batch
}

// Type implements jinja.Value.
func (r *Relation) Type() string {
	if r.information {
		return "InformationSchema"
	}
	return r.classes.Prefix + "Relation"
}

// Render returns the name, without any filter.
func (r *Relation) Render() string {
	if r.external != "" {
		return r.external
	}
	var name strings.Builder
	add := func(quote, part string) {
		if name.Len() > 0 {
			name.WriteByte('.')
		}
		name.WriteString(quote)
		name.WriteString(part)
		name.WriteString(quote)
	}
	for i, part := range r.Path {
		switch {
		case part == "" || !r.include[i]:
		case r.Quoted[i]:
			add(r.classes.Quote, part)
		default:
			add("", part)
		}
	}
	if r.view != "" {
		add("", r.view)
	}
	if r.classes.LowerCase && !r.information {
		return strings.ToLower(name.String())
	}
	return name.String()
}

// Str returns the relation as it prints: in a batch, as a filtered subquery.
func (r *Relation) Str() (string, error) {
	if r.filter == "" {
		return r.Render(), nil
	}
	subquery := "(select * from " + r.Render() + " where " + r.filter + ")"
	if r.classes.AliasesFilter {
		subquery += " _dbt_et_filter_subq_" + r.Path[warehouse.Identifier]
	}
	return subquery, nil
}

// Repr implements jinja.Reprer.
func (r *Relation) Repr() (string, error) { return "<" + r.Type() + " " + r.Render() + ">", nil }

// Is says that a relation is a mapping, which dbt_utils relies on. It has no length, and dbt stops where one is iterated.
func (r *Relation) Is(test string) (bool, error) {
	if test == "iterable" {
		return false, &Rejected{"it asks whether the relation " + r.Render() + " is iterable, which dbt refuses; ask whether it is a mapping first"}
	}
	return test == "mapping", nil
}

// Equal implements jinja.Equaler.
func (r *Relation) Equal(other jinja.Value) (bool, error) {
	relation, ok := other.(*Relation)
	return ok && *relation == *r, nil
}

// HashKey implements jinja.Hasher.
func (r *Relation) HashKey() string { return r.Type() + r.kind + r.filter + r.Render() }

// Item gives attributes by subscript, as dbt's class does.
func (r *Relation) Item(key jinja.Value) (jinja.Value, error) {
	name, _ := jinja.AsString(key)
	return r.Attr(name)
}

var relationKinds = map[string]string{
	"is_table": "table", "is_view": "view", "is_cte": "cte", "is_materialized_view": "materialized_view",
	"is_pointer": "pointer_table", "is_function": "function",
}

var kindConstants = map[string]string{"Table": "table", "View": "view", "CTE": "cte", "External": "external", "MaterializedView": "materialized_view"}

// Attr implements jinja.HasAttrs.
func (r *Relation) Attr(name string) (jinja.Value, error) {
	switch name {
	case "database", "schema", "identifier":
		return textOrNone(r.Path[slices.Index(partNames, name)]), nil
	case "name", "table":
		return textOrNone(r.Path[warehouse.Identifier]), nil
	case "project", "dataset":
		if !r.classes.Datasets {
			return nil, nil
		}
		return r.Attr(targetAliases[name])
	case "type":
		return textOrNone(r.kind), nil
	case "quote_character":
		return jinja.Str(r.classes.Quote), nil
	case "path":
		return partsObject("Path", func(i int) jinja.Value { return textOrNone(r.Path[i]) }), nil
	case "quote_policy":
		return partsObject("Policy", func(i int) jinja.Value { return jinja.Bool(r.Quoted[i]) }), nil
	case "include_policy":
		return partsObject("Policy", func(i int) jinja.Value { return jinja.Bool(r.include[i]) }), nil
	case "render":
		return function(name, func(*jinja.Thread, []jinja.Value) (jinja.Value, error) { return jinja.Str(r.Render()), nil }), nil
	case "quoted":
		return r.classes.quoteFunction(name), nil
	case "get":
		return textFunction(name, r.get, "key", "default?"), nil
	case "include", "quote", "replace_path":
		return jinja.NewBuiltin(name, func(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) { return r.changed(name, args) }), nil
	case "incorporate":
		return jinja.NewBuiltin(name, func(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) { return r.incorporate(args) }), nil
	case "without_identifier":
		changed := *r
		changed.Path[warehouse.Identifier], changed.include[warehouse.Identifier] = "", false
		return constant(name, &changed), nil
	case "information_schema", "information_schema_only":
		return function(name, r.informationSchema, "view_name?"), nil
	case "alias", "unique_id", "config", "resource_type", "relation_name", "columns", "sql":
		return nil, nil // macros that take a relation or a node look for these
	}
	if kind, ok := relationKinds[name]; ok {
		return jinja.Bool(r.kind == kind), nil
	}
	if kind, ok := kindConstants[name]; ok {
		return jinja.Str(kind), nil
	}
	return nil, jinja.Unsupportedf("it reads %s of a relation", name)
}

func partsObject(class string, part func(int) jinja.Value) jinja.Value {
	return object{class, func(name string) (jinja.Value, error) {
		if i := slices.Index(partNames, name); i >= 0 {
			return part(i), nil
		}
		return nil, jinja.Unsupportedf("it reads %s of a relation's %s", name, class)
	}}
}

func (r *Relation) get(key string, args []jinja.Value) (jinja.Value, error) {
	if key == "metadata" {
		return dictOf("type", jinja.Str(r.Type())), nil
	}
	value, err := r.Attr(key)
	return firstValue(value, args[1], jinja.None), err
}

// changed is include(), quote() and replace_path().
func (r *Relation) changed(method string, args jinja.Args) (jinja.Value, error) {
	parts, err := args.Bind(method, "database?", "schema?", "identifier?")
	if err != nil {
		return nil, err
	}
	changed := *r
	return &changed, changed.setParts(method, parts)
}

func (r *Relation) setParts(what string, parts []jinja.Value) (err error) {
	for i, part := range parts {
		switch {
		case part == nil:
		case what == "path" || what == "replace_path":
			text, ok := jinja.AsString(part)
			r.Path[i] = text
			if given(part) && (!ok || text == "") {
				return jinja.Unsupportedf("a relation's %s is empty or a %s", partNames[i], part.Type())
			}
		case !given(part):
		case strings.HasPrefix(what, "quote"):
			r.Quoted[i], err = jinja.Truth(part)
		default:
			r.include[i], err = jinja.Truth(part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Relation) incorporate(args jinja.Args) (*Relation, error) {
	changed := *r
	if len(args.Positional) > 0 {
		return nil, jinja.Errorf("TypeError", "incorporate() takes only keyword arguments")
	}
	for _, keyword := range args.Keywords {
		if keyword.Name == "type" {
			changed.kind, _ = jinja.AsString(keyword.Value)
			continue
		}
		if !slices.Contains([]string{"path", "quote_policy", "include_policy"}, keyword.Name) {
			return nil, jinja.Unsupportedf("it sets %s of a relation", keyword.Name)
		}
		parts := make([]jinja.Value, len(partNames))
		for i, name := range partNames {
			part, err := jinja.GetItem(keyword.Value, jinja.Str(name))
			if err != nil {
				return nil, err
			}
			if _, missing := part.(jinja.Undefined); !missing {
				parts[i] = part
			}
		}
		if err := changed.setParts(keyword.Name, parts); err != nil {
			return nil, err
		}
	}
	return &changed, nil
}

func (r *Relation) informationSchema(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
	info := &Relation{Path: [3]string{r.Path[warehouse.Database], "", "INFORMATION_SCHEMA"}, Quoted: r.Quoted, classes: r.classes, kind: "view", information: true}
	info.view, _ = jinja.AsString(args[0])
	info.Quoted[warehouse.Identifier], info.include = false, everyPart
	if r.classes.Datasets {
		if info.view == "OBJECT_PRIVILEGES" || info.view == "TABLE_STORAGE" {
			return nil, jinja.Unsupportedf("%s needs the dataset's location", info.view)
		}
		info.Path[warehouse.Schema] = r.Path[warehouse.Schema]
		info.include = policy{r.include[warehouse.Database], !slices.Contains([]string{"", "SCHEMATA", "SCHEMATA_OPTIONS"}, info.view), info.view != "__TABLES__"}
	}
	return info, nil
}

func (f *classes) quoteFunction(name string) jinja.Value {
	return function(name, func(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
		text, err := jinja.ToStr(args[0])
		return jinja.Str(f.Quote + text + f.Quote), err
	}, "identifier")
}

// relationClass is api.Relation.
func (c *context) relationClass() jinja.Value {
	return object{"RelationProxy", func(name string) (jinja.Value, error) {
		if kind, ok := kindConstants[name]; ok {
			return jinja.Str(kind), nil
		}
		switch name {
		case "create":
			return jinja.NewBuiltin(name, c.createRelation), nil
		case "add_ephemeral_prefix":
			return textFunction(name, func(text string, _ []jinja.Value) (jinja.Value, error) { return jinja.Str(ctePrefix + text), nil }, "name"), nil
		}
		return nil, jinja.Unsupportedf("it reads api.Relation.%s", name)
	}}
}

func (c *context) createRelation(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	names := []string{"database?", "schema?", "identifier?", "type?", "quote_policy?", "include_policy?"}
	bound, err := args.Bind("create", names...)
	if err != nil {
		return nil, jinja.Unsupportedf("api.Relation.create: %v", err)
	}
	relation := &Relation{Quoted: c.quoting, include: everyPart, classes: c.classes}
	var rest jinja.Args
	for i := len(partNames); i < len(names); i++ {
		if given(bound[i]) {
			rest.Keywords = append(rest.Keywords, jinja.Keyword{Name: strings.TrimSuffix(names[i], "?"), Value: bound[i]})
		}
	}
	if err := relation.setParts("path", bound[:len(partNames)]); err != nil {
		return nil, err
	}
	return relation.incorporate(rest)
}
