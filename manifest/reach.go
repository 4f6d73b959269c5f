package manifest

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Reach is what a node's Jinja can touch on any branch, through its macros,
// ephemeral parents, hooks and configs. It errs towards too much.
type Reach struct {
	Vars, Envs []string // names given to var() and env_var()
	Macros     []*Macro
	// These four describe the SELECT alone, not the hooks.
	This        bool // it names its own table
	Incremental bool // it calls is_incremental()
	Batch       bool // it reads model.batch
	Unfiltered  bool // it calls .render() on something
	// ConfigCalls counts the places that may call config() or config.set().
	ConfigCalls int

	computed bool                   // a var's name is not a constant
	sources  []string               // of everything walked
	defaults map[string]jinja.Value // the constant ones of var() and env_var()
}

// Reaches finds the Reach of nodes. It is safe for concurrent use.
type Reaches struct {
	macros      *Macros
	snippets    *Snippets
	vars        *Vars
	commandVars func() *jinja.Dict
	templated   *Templated
	views       sync.Map // many models read one view
}

type reachWalk struct {
	*Reach
	from *Reaches
	node *Node
	own  bool // walking the node's own SELECT
	seen map[any]bool
}

// Of walks a node without evaluating it.
func (r *Reaches) Of(node *Node) *Reach {
	w := &reachWalk{Reach: &Reach{}, from: r, own: true, seen: map[any]bool{}}
	w.walkNode(node)
	w.node, w.own = node, false
	for _, hook := range slices.Concat(node.Hooks("pre-hook"), node.Hooks("post-hook")) {
		w.walkSnippet(hook.SQL)
	}
	for _, config := range r.templated.Configs(node) {
		for _, snippet := range snippetsIn(config.Value) {
			w.walkSnippet(snippet)
		}
	}
	return w.finish()
}

// ThroughViews returns a node's reach, and then that of each view whose query runs as a part of the node's.
func (r *Reaches) ThroughViews(node *Node, own *Reach) []*Reach {
	reaches := []*Reach{own}
	for _, view := range walkGraph([]*Node{node}, -1, func(n *Node) []*Node {
		return slices.DeleteFunc(slices.Clone(n.Parents), func(parent *Node) bool { return parent.Materialized != "view" && !parent.IsEphemeral() })
	}) {
		if !view.IsEphemeral() {
			reach, _ := r.views.LoadOrStore(view, sync.OnceValue(func() *Reach { return r.Of(view) }))
			reaches = append(reaches, reach.(func() *Reach)())
		}
	}
	return reaches
}

// OfName is what the name of a source, or the project's naming macros, can touch.
func (r *Reaches) OfName(node *Node) *Reach {
	w := &reachWalk{Reach: &Reach{}, from: r, node: node, seen: map[any]bool{}}
	if node.Kind == "source" {
		for _, snippet := range r.templated.SourceNameSnippets(node) {
			w.walkSnippet(snippet)
		}
		return w.finish()
	}
	for _, part := range []string{"database", "schema", "alias"} {
		w.walkMacro(r.macros.Find(node.Package, "generate_"+part+"_name"))
	}
	return w.finish()
}

func (w *reachWalk) finish() *Reach {
	if w.computed && slices.ContainsFunc(w.sources, func(source string) bool { return strings.Contains(source, DefaultVar) }) {
		w.Vars = append(w.Vars, DefaultVar)
	}
	slices.Sort(w.Vars)
	slices.Sort(w.Envs)
	w.Vars, w.Envs = slices.Compact(w.Vars), slices.Compact(w.Envs)
	return w.Reach
}

func (w *reachWalk) firstVisit(thing any) bool {
	seen := w.seen[thing]
	w.seen[thing] = true
	return !seen
}

func (w *reachWalk) walkNode(node *Node) {
	if !w.firstVisit(node) {
		return
	}
	w.node = node
	source, _ := node.RawCode()
	template, _ := node.Template()
	w.walk(template, source, nil)
	w.own = false
	for _, parent := range node.Parents {
		if parent.IsEphemeral() {
			w.walkNode(parent)
		}
	}
}

func (w *reachWalk) walkSnippet(source string) {
	if HasJinja(source) && w.firstVisit(source) {
		template, _ := w.from.snippets.Parse(source)
		w.walk(template, source, nil)
	}
}

func (w *reachWalk) walkMacro(macro *Macro) {
	if macro == nil || !w.firstVisit(macro) {
		return
	}
	w.Macros = append(w.Macros, macro)
	template, _ := macro.Template()
	w.walk(template, macro.Source, macro)
}

func (w *reachWalk) walk(template *jinja.Template, source string, within *Macro) {
	w.sources = append(w.sources, source)
	if template == nil {
		// Source that cannot be parsed may do anything.
		w.computed = true
		w.This = w.This || (w.own && strings.Contains(source, "this"))
		for _, macro := range w.from.macros.All {
			if !macro.BuiltIn && strings.Contains(source, macro.Name) {
				w.walkMacro(macro)
			}
		}
		w.followRecorded()
		return
	}
	// dbt's own macros, and a project's is_incremental, look at `this` without reading its rows.
	reads := w.own && (within == nil || (!within.BuiltIn && !strings.HasSuffix(within.Name, "is_incremental")))
	if reads {
		attributes := template.AttributeNames()
		w.Unfiltered = w.Unfiltered || slices.Contains(attributes, "render")
		w.Batch = w.Batch || slices.Contains(attributes, "batch") ||
			strings.Contains(source, "'batch'") || strings.Contains(source, `"batch"`) || strings.Contains(source, "__dbt_internal_microbatch")
	}
	for _, use := range template.Uses() {
		w.follow(use, reads)
	}
}

func (w *reachWalk) follow(use jinja.Use, reads bool) {
	path := use.Path
	if len(path) > 1 && (path[0] == "builtins" || path[0] == "context") {
		path = path[1:]
	}
	var first, second, attribute string
	if len(use.Args) > 0 && use.Args[0] != nil {
		first = text(use.Args[0])
	}
	if len(use.Args) > 1 && use.Args[1] != nil {
		second = text(use.Args[1])
	}
	if len(path) > 1 {
		attribute = path[1]
	}
	if second != "" && (path[0] == "var" || path[0] == "env_var") {
		if w.defaults == nil {
			w.defaults = map[string]jinja.Value{}
		}
		// One with digits shows more of the spelling than a 'none' elsewhere does.
		if known := w.defaults[first]; known == nil || !strings.ContainsAny(text(known), "0123456789") {
			w.defaults[first] = use.Args[1]
		}
	}
	macros := w.from.macros
	switch path[0] {
	case "var":
		w.followVar(first)
	case "env_var":
		if first != "" {
			w.Envs = append(w.Envs, first)
		}
	case "this":
		w.This = w.This || (reads && attribute != "schema" && attribute != "database")
	case "config":
		// config may also be handed to a macro that calls it, as set_sql_header does.
		if w.own && (attribute == "" || attribute == "set") {
			w.ConfigCalls++
		}
	case "adapter":
		if attribute == "dispatch" {
			w.followDispatch(first, second)
		}
	case "context", "get":
		w.followRecorded()
	}
	w.Incremental = w.Incremental || (w.own && path[len(path)-1] == "is_incremental")
	if use.Path[0] != "builtins" {
		w.walkMacro(cmp.Or(macros.Find(w.node.Package, path[0]), macros.Package(path[0])[attribute]))
	}
}

func (w *reachWalk) followVar(name string) {
	if name == "" {
		w.computed = true
		return
	}
	w.Vars = append(w.Vars, name)
	value, _ := w.from.vars.Lookup(w.node.Package, name)
	for _, snippet := range snippetsIn(cmp.Or(at(w.from.commandVars(), name), value)) {
		w.walkSnippet(snippet)
	}
}

func (w *reachWalk) followDispatch(name, namespace string) {
	switch {
	case name == "":
		w.followRecorded()
	case namespace != "":
		w.walkMacro(w.from.macros.Dispatch(w.node.Package, name, namespace))
	default: // the namespace may have been given by keyword
		w.walkMacro(w.from.macros.Dispatch(w.node.Package, name, ""))
		for home := range w.from.macros.packages {
			w.walkMacro(w.from.macros.Dispatch(w.node.Package, name, home))
		}
	}
}

// followRecorded covers a macro whose name is computed, by those that dbt saw called.
func (w *reachWalk) followRecorded() {
	recorded := Strings(w.node.Field("depends_on").Get("macros"))
	for _, macro := range w.from.macros.All {
		if !macro.BuiltIn && slices.Contains(recorded, macro.ID) {
			w.walkMacro(macro)
		}
	}
}
