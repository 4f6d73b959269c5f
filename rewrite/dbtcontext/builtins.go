package dbtcontext

import (
	"crypto/md5"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/jinja/pymodules"
	"github.com/dbtpart/dbtpart/manifest"
)

// builtin returns one of the names that dbt itself puts in a node's context.
func (c *context) builtin(name string) (jinja.Value, error) {
	if value := pureBuiltins[name]; value != nil {
		return value, nil
	}
	switch name {
	case "ref":
		return callableObject{object{"RuntimeRefResolver", c.resolverAttr}, c.ref}, nil
	case "source":
		return callableObject{object{"RuntimeSourceResolver", c.resolverAttr}, c.source}, nil
	case "var":
		return c.varObject(), nil
	case "env_var":
		return textFunction(name, c.envVar, "var", "default?"), nil
	case "config":
		return c.configObject(), nil
	case "this":
		return c.this()
	case "model":
		return c.keep(name, func() jinja.Value { return c.nodeRecord(c.node, true) }), nil
	case "graph":
		return c.keep(name, c.graphRecord), nil
	case "target", "env":
		return &record{get: c.targetValue}, nil
	case "adapter":
		return object{"DatabaseWrapper", c.adapterAttr}, nil
	case "api":
		return dictOf("Relation", c.relationClass(), "Column", c.columnClass()), nil
	case "column":
		return c.columnClass(), nil
	case "execute":
		return jinja.Bool(c.parse == nil), nil
	case "flags":
		return object{"Namespace", c.flag}, nil
	case "invocation_args_dict":
		return &record{get: c.invocationArgument}, nil
	case "database", "schema":
		if c.parse != nil {
			return c.targetValue(name)
		}
		return manifest.FromJSON(c.node.Field(name)), nil
	case "project_name":
		return jinja.Str(c.Project.ProjectName), nil
	case "dbt_version":
		return jinja.Str(c.Project.Metadata.Get("dbt_version").Str), nil
	case "run_started_at":
		return pymodules.UTCDateTime(c.Now().UTC()), nil
	case "invocation_id":
		c.trace.Invocation = true
		return jinja.Str(c.in.InvocationID), nil
	case "sql_now":
		return jinja.Str(c.classes.Now), nil
	case "render":
		return function(name, func(th *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
			source, ok := jinja.AsString(args[0])
			if !ok {
				return nil, jinja.Unsupportedf("render() of a %s", args[0].Type())
			}
			rendered, err := c.render(th, source)
			return jinja.Str(rendered), err
		}, "string"), nil
	case "sql", "compiled_code", "defer_relation":
		if c.inHook && name != "defer_relation" {
			return nil, jinja.Unsupportedf("a hook reads %s", name)
		}
		return jinja.None, nil
	case "pre_hooks", "post_hooks", "selected_resources", "thread_id", "dbt_metadata_envs", "context_macro_stack":
		return nil, jinja.Unsupportedf("it reads %s", name)
	}
	return nil, nil
}

func (c *context) flag(name string) (jinja.Value, error) {
	switch name {
	case "FULL_REFRESH":
		return jinja.Bool(c.in.FullRefresh), nil
	case "WHICH":
		return c.invocationArgument("which")
	case "EMPTY", "STORE_FAILURES":
		return jinja.Bool(false), nil
	}
	if name != strings.ToUpper(name) && !strings.HasPrefix(name, "_") {
		return nil, nil // each flag is in upper case
	}
	return nil, jinja.Unsupportedf("it reads flags.%s", name)
}

func (c *context) invocationArgument(name string) (jinja.Value, error) {
	switch {
	case name == "which":
		c.trace.Invocation = true
		return jinja.Str(c.in.Command), nil
	case name == "empty" || name == "defer" || name == "favor_state":
		return jinja.Bool(false), nil
	case name == "full_refresh" && c.in.FullRefresh:
		return jinja.Bool(true), nil
	case slices.Contains([]string{"full_refresh", "sample", "macro", "rpc_method"}, name): // dbt leaves out what is not set
		return nil, nil
	}
	return nil, jinja.Unsupportedf("it reads invocation_args_dict.%s", name)
}

// pureBuiltins depend on no input, and so are shared.
var pureBuiltins = map[string]jinja.Value{
	"modules": pymodules.Modules(),
	"return": function("return", func(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
		return nil, jinja.Return(args[0])
	}, "data"),
	"log":        constant("log", jinja.Str("")),
	"print":      constant("print", jinja.Str("")),
	"exceptions": exceptions{object{"dict", exception}},
	"validation": object{"AttrDict", validator},
	"fromjson": textFunction("fromjson", func(text string, args []jinja.Value) (jinja.Value, error) {
		if json.Valid([]byte(text)) {
			return manifest.FromJSON(gjson.Parse(text)), nil
		}
		if strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") {
			return nil, jinja.Unsupportedf("fromjson() of NaN or Infinity")
		}
		return firstValue(args[1], jinja.None), nil
	}, "string", "default?"),
	"tojson": function("tojson", func(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
		sortKeys, err := jinja.Truth(firstValue(args[2], jinja.None))
		if err != nil {
			return nil, err
		}
		text, err := jinja.DumpJSON(args[0], sortKeys)
		return jinja.Str(text), err
	}, "value", "default?", "sort_keys?"),
	"fromyaml": textFunction("fromyaml", func(text string, _ []jinja.Value) (jinja.Value, error) {
		value, err := manifest.ParseYAML([]byte(text))
		if err != nil {
			return nil, jinja.Unsupportedf("fromyaml() of text that does not parse: %v", err)
		}
		return value, nil
	}, "value", "default?"),
	"local_md5": textFunction("local_md5", func(text string, _ []jinja.Value) (jinja.Value, error) {
		return jinja.Str(fmt.Sprintf("%x", md5.Sum([]byte(text)))), nil
	}, "value"),
	"set": function("set", func(th *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
		set, err := makeSet(th, args)
		if isTypeError(err) {
			return firstValue(args[1], jinja.None), nil
		}
		return set, err
	}, "value", "default?"),
	"set_strict": function("set_strict", makeSet, "value"),
	"zip": jinja.NewBuiltin("zip", func(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
		keywords, err := jinja.Args{Keywords: args.Keywords}.Bind("zip", "default?")
		if err != nil {
			return nil, err
		}
		zipped, err := zip(th, jinja.Args{Positional: args.Positional})
		if isTypeError(err) {
			return firstValue(keywords[0], jinja.None), nil
		}
		return zipped, err
	}),
	"zip_strict": jinja.NewBuiltin("zip_strict", zip),
	// Nothing has run, so there is no result; any statement has already failed the evaluation.
	"load_result": constant("load_result", jinja.None),
}

func init() {
	for _, name := range []string{
		"toyaml", "diff_of_two_dicts", "store_result", "store_raw_result", "write", "try_or_compiler_error",
		"load_agate_table", "submit_python_job", "metric", "function", "adapter_macro",
	} {
		pureBuiltins[name] = failing(name, jinja.Unsupportedf("it calls %s()", name))
	}
}

func isTypeError(err error) bool {
	var failure *jinja.Error
	return errors.As(err, &failure) && failure.Kind == "TypeError"
}

func makeSet(th *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
	items, err := th.Collect(args[0])
	if err != nil {
		return nil, err
	}
	return jinja.NewSet(items)
}

func zip(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	if len(args.Keywords) > 0 {
		return nil, jinja.Errorf("TypeError", "zip_strict() takes no keyword arguments")
	}
	sources := make([]func() (jinja.Value, bool, error), len(args.Positional))
	for i, iterable := range args.Positional {
		var err error
		if sources[i], err = th.Iterate(iterable); err != nil {
			return nil, err
		}
	}
	return jinja.NewIterator("zip", func() (jinja.Value, bool, error) {
		row := make(jinja.Tuple, len(sources))
		for i, next := range sources {
			item, ok, err := next()
			if !ok || err != nil {
				return nil, false, err
			}
			row[i] = item
		}
		return row, len(row) > 0, nil
	}), nil
}

func validator(name string) (jinja.Value, error) {
	if name != "any" {
		return nil, jinja.Unsupportedf("it reads validation.%s", name)
	}
	return constant(name, jinja.None), nil
}

// exceptions is a dict in dbt.
type exceptions struct{ object }

func (exceptions) Is(string) (bool, error) { return true, nil }

var raisers = strings.Fields(`raise_compiler_error raise_database_error raise_not_implemented raise_fail_fast_error raise_dependency_error
	raise_contract_error missing_config missing_relation relation_wrong_type column_type_missing`)

func exception(name string) (jinja.Value, error) {
	if name == "warn" {
		return constant(name, jinja.Str("")), nil
	}
	if !slices.Contains(raisers, name) {
		return nil, jinja.Unsupportedf("it reads exceptions.%s", name)
	}
	return jinja.NewBuiltin(name, func(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
		message := ""
		if bound, err := args.Bind(name, "msg", "node?"); err == nil {
			message, _ = jinja.ToStr(bound[0])
		}
		return nil, &Rejected{fmt.Sprintf("it calls exceptions.%s: %s", name, strings.TrimSpace(message))}
	}), nil
}
