package jinja

import "slices"

// Use is a read of a name that may go to Globals, with its chain of attributes
// and constant string subscripts.
type Use struct {
	Path     []string
	Called   bool
	Args     []Value   // nil where not a constant; *args adds one nil
	Keywords []Keyword // likewise; **kwargs adds one with no name
	Line     int
}

// Uses returns every read of a name that is not certainly bound in the template.
// Callers share the list, and must not change it.
func (t *Template) Uses() []Use { return t.uses() }

func (t *Template) findUses() []Use {
	var uses []Use
	var visit func(e expr)
	visit = func(e expr) {
		chain := e
		call, called := e.(*callExpr)
		if called {
			chain = call.callee
		}
		root, path := pathOf(chain)
		if root == nil {
			eachChild(e, visit)
			return
		}
		if root.free {
			use := Use{Path: path, Called: called, Line: root.line}
			if called {
				use.Args, use.Keywords = call.args.constants()
			}
			uses = append(uses, use)
		}
		if called {
			eachChild(e, func(child expr) {
				if child != chain {
					visit(child)
				}
			})
		}
	}
	eachExpr(t.body.statements, visit)
	return uses
}

// pathOf returns the name that a chain of constant attributes starts with, or nil.
func pathOf(e expr) (root *nameExpr, path []string) {
	if name, ok := e.(*nameExpr); ok {
		return name, []string{name.name}
	}
	if object, name := constantAttribute(e); object != nil {
		root, path = pathOf(object)
		if root != nil {
			return root, append(path, name)
		}
	}
	return nil, nil
}

// constantAttribute splits x.name, x['name'] and x | attr('name'). For any
// other expression, object is nil.
func constantAttribute(e expr) (object expr, name string) {
	switch e := e.(type) {
	case *attrExpr:
		return e.object, e.name
	case *itemExpr:
		if key, ok := constantValue(e.key).(Str); ok {
			return e.object, string(key)
		}
	case *filterExpr:
		if e.name == "attr" && e.args.constant != nil {
			if key, ok := e.args.constant.Positional[0].(Str); ok {
				return e.operand, string(key)
			}
		}
	}
	return nil, ""
}

func (a *argList) constants() (positional []Value, keywords []Keyword) {
	for _, e := range a.positional {
		positional = append(positional, constantValue(e))
	}
	if a.star != nil {
		positional = append(positional, nil)
	}
	for _, k := range a.keywords {
		keywords = append(keywords, Keyword{k.name, constantValue(k.value)})
	}
	if a.starStar != nil {
		keywords = append(keywords, Keyword{})
	}
	return positional, keywords
}

// AttributeNames returns, sorted, every .name and constant ['name'] in the template.
// Callers share the list, and must not change it.
func (t *Template) AttributeNames() []string { return t.attributeNames() }

func (t *Template) findAttributeNames() []string {
	var names []string
	var visit func(e expr)
	visit = func(e expr) {
		if object, name := constantAttribute(e); object != nil {
			names = append(names, name)
		}
		eachChild(e, visit)
	}
	eachExpr(t.body.statements, visit)
	slices.Sort(names)
	return slices.Compact(names)
}
