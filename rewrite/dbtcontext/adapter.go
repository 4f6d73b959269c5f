package dbtcontext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func (c *context) adapterAttr(name string) (jinja.Value, error) {
	switch name {
	case "dispatch":
		return textFunction(name, c.dispatch, "macro_name", "macro_namespace?"), nil
	case "type":
		return constant(name, jinja.Str(c.Project.Adapter)), nil
	case "quote":
		return c.classes.quoteFunction(name), nil
	case "quote_as_configured":
		return textFunction(name, func(identifier string, args []jinja.Value) (jinja.Value, error) {
			key, _ := jinja.AsString(args[1])
			if i := slices.Index(partNames, key); i >= 0 && c.quoting[i] {
				identifier = c.classes.Quote + identifier + c.classes.Quote
			}
			return jinja.Str(identifier), nil
		}, "identifier", "quote_key"), nil
	case "Relation":
		return c.relationClass(), nil
	case "get_relation":
		return function(name, c.getRelation, "database", "schema", "identifier"), nil
	case "get_columns_in_relation":
		return function(name, c.getColumns, "relation"), nil
	case "execute", "add_query":
		return failing(name, &NeedsWarehouse{Call: "run_query or statement"}), nil
	case "behavior":
		return object{"Behavior", c.behaviour}, nil
	}
	// A template may only be asking whether the adapter has it.
	if !slices.Contains(warehouseMethods, name) {
		return nil, jinja.Unsupportedf("it reads adapter.%s", name)
	}
	return failing(name, &NeedsWarehouse{Call: "adapter." + name}), nil
}

// warehouseMethods are those of every adapter that go to the warehouse.
var warehouseMethods = strings.Fields(`already_exists check_schema_exists create_schema drop_relation drop_schema expand_target_column_types
	get_column_schema_from_query get_columns_in_table get_missing_columns get_partitions_metadata rename_relation truncate_relation`)

// behaviour knows a flag where the project sets it, and the one that dbt's own SQL macros ask for.
func (c *context) behaviour(flag string) (jinja.Value, error) {
	on, isSet := c.Project.Flags[flag].(bool)
	if !isSet && flag != "enable_truthy_nulls_equals_macro" {
		return nil, jinja.Unsupportedf("it reads adapter.behavior.%s", flag)
	}
	return behaviourFlag(on), nil
}

type behaviourFlag bool

func (behaviourFlag) Type() string           { return "BehaviorFlagRendered" }
func (f behaviourFlag) Truth() (bool, error) { return bool(f), nil }

func (f behaviourFlag) Attr(name string) (jinja.Value, error) {
	if name != "no_warn" {
		return nil, jinja.Unsupportedf("it reads %s of a behaviour flag", name)
	}
	return jinja.Bool(f), nil
}

func (c *context) dispatch(name string, args []jinja.Value) (jinja.Value, error) {
	namespace, ok := jinja.AsString(args[1])
	if !ok && given(args[1]) {
		return nil, &Rejected{"the namespace of adapter.dispatch must be a string"}
	}
	macro := c.Project.Macros.Dispatch(c.node.Package, name, namespace)
	if macro == nil {
		return nil, &MissingInput{fmt.Sprintf("adapter.dispatch finds no macro for %s in the manifest", name)}
	}
	return c.macro(macro)
}

func (c *context) isOwnTable(relation *Relation) bool {
	own := c.Relation(c.node)
	return slices.EqualFunc(own.Path[:], relation.Path[:], strings.EqualFold)
}

func (c *context) table(relation *Relation, call string) (*warehouse.Table, error) {
	if c.in.Tables != nil {
		if table, known := c.in.Tables.Table(relation); known {
			c.trace.Tables = true
			return table, nil
		}
	}
	return nil, &NeedsWarehouse{Call: call, Metadata: true}
}

func (c *context) getRelation(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
	if c.parse != nil {
		return jinja.None, nil
	}
	relation := &Relation{Quoted: c.quoting, include: everyPart, kind: "table", classes: c.classes}
	if err := relation.setParts("path", args); err != nil {
		return nil, err
	}
	if c.isOwnTable(relation) {
		c.trace.OwnTable = true
		if !c.in.TableExists {
			return jinja.None, nil
		}
	} else {
		table, err := c.table(relation, "adapter.get_relation")
		if table == nil {
			return jinja.None, err
		}
		if table.IsView {
			relation.kind = "view"
		}
	}
	// dbt's cache holds the names as the warehouse lists them, quoted.
	for i, quoted := range relation.Quoted {
		switch {
		case quoted || c.classes.Quote == "`":
		case c.classes.Unquoted:
			relation.Path[i] = strings.ToUpper(relation.Path[i])
		default:
			relation.Path[i] = strings.ToLower(relation.Path[i])
		}
	}
	relation.Quoted = everyPart
	return relation, nil
}

func (c *context) getColumns(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
	columns := jinja.NewList()
	if c.parse != nil {
		return columns, nil
	}
	const call = "adapter.get_columns_in_relation"
	relation, ok := args[0].(*Relation)
	if !ok || relation.kind == "cte" {
		return nil, &NeedsWarehouse{Call: call}
	}
	if c.isOwnTable(relation) {
		c.trace.OwnTable = true
		if !c.in.TableExists && c.inHook { // by then the first run may have made it
			return nil, &NeedsWarehouse{Call: call}
		} else if !c.in.TableExists {
			return columns, nil
		}
	}
	table, err := c.table(relation, call)
	if table == nil {
		return columns, err
	}
	for _, found := range table.Columns {
		if c.Project.Warehouse.IsField(found) {
			continue
		}
		column := c.describedColumn(found.Name, found.Type)
		column.untrusted = c.trace
		columns.Items = append(columns.Items, column)
	}
	return columns, nil
}
