package jinja

import (
	"sync"
	"unicode/utf8"
)

// Globals supplies the names that a template does not bind.
type Globals interface {
	// Lookup returns nil, nil for an undefined name. It is asked before Jinja's
	// own globals, when a name is first read in a call. It must give the same
	// object for a name throughout a render.
	Lookup(th *Thread, name string) (Value, error)
}

// Options change the syntax of templates.
type Options struct {
	// HiddenMacros keeps {% macro m %} from binding the name m, so that a call
	// of m goes to Globals. Template.Macro still finds the macro.
	HiddenMacros bool
	// MacroTags are further tags that define a macro, each with a prefix for its
	// name: {"test": "test_"} makes {% test x() %} define test_x.
	MacroTags map[string]string
}

// Template is a parsed template. It is safe for concurrent renders.
type Template struct {
	root   function
	body   block
	macros []*macroNode // those at the top level

	uses           func() []Use
	attributeNames func() []string
}

// Parse parses a template. name appears in errors.
func Parse(name, source string, options Options) (t *Template, err error) {
	defer func() {
		if r := recover(); r != nil {
			failure, ok := r.(parseFailure)
			if !ok {
				panic(r)
			}
			t, err = nil, withFrame(failure.err, Frame{Template: name, Line: failure.line})
		}
	}()
	if len(source) > maxSourceBytes {
		failAt(1, KindLimit, "the template is longer than %d MiB", maxSourceBytes>>20)
	}
	if !utf8.ValidString(source) {
		failAt(1, KindUnsupported, "text that is not UTF-8")
	}
	p := parser{lexer: newLexer(source), options: options}
	p.advance()
	t = &Template{root: function{template: name}, body: block{statements: p.statements()}}
	t.uses, t.attributeNames = sync.OnceValue(t.findUses), sync.OnceValue(t.findAttributeNames)
	resolveTemplate(t)
	for _, s := range t.body.statements {
		if m, ok := s.node.(*macroNode); ok {
			t.macros = append(t.macros, m)
		}
	}
	return t, nil
}

// Render returns the template's text. globals may be nil.
func (t *Template) Render(th *Thread, globals Globals) (string, error) {
	return t.run(th, environment{globals: globals})
}

func (t *Template) run(th *Thread, env environment) (string, error) {
	f := th.newFrame(&t.root, nil, env)
	return f.finish(f.run(t.body.statements))
}

// Macro returns a top-level macro, bound to globals, or nil if there is none of
// that name. The template does not run, so the macro cannot read its variables.
func (t *Template) Macro(name string, globals Globals) Value {
	env := environment{globals: globals}
	for i := len(t.macros) - 1; i >= 0; i-- {
		if m := t.macros[i].definition; m.name == name {
			return &macro{m, t.macroFrame(env), env}
		}
	}
	return nil
}

// macroFrame returns the top level as it is when only macros have been defined.
func (t *Template) macroFrame(env environment) *frame {
	if t.root.slots == 0 {
		return nil
	}
	f := &frame{slots: make([]Value, t.root.slots)}
	f.leave(&t.body.scope)
	for _, m := range t.macros {
		if m.target != nil {
			f.slots[m.target.slot] = &macro{m.definition, f, env}
		}
	}
	return f
}
