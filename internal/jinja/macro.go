package jinja

import (
	"errors"
	"slices"
)

// macro is a macro, or the body of a call block, with the frame that defined it.
type macro struct {
	definition *macroDefinition
	parent     *frame
	env        environment
}

func (*macro) Type() string { return "Macro" }

func (m *macroDefinition) parameterIndex(name string) int {
	return slices.IndexFunc(m.parameters, func(p *nameExpr) bool { return p.name == name })
}

func (m *macro) Call(th *Thread, args Args) (Value, error) {
	d := m.definition
	f := th.newFrame(&d.function, m.parent, m.env)
	f.enter(&d.body.scope)
	err := d.bind(f, args)
	if err == nil {
		err = f.run(d.body.statements)
	} else {
		err = f.failedAt(d.line, err)
	}
	text, err := f.finish(err)
	if err == nil {
		return Str(text), nil
	}
	if returned, ok := errors.AsType[*returnSignal](err); ok && !d.isCaller {
		return returned.value, nil
	}
	return nil, err
}

// bind fills the parameters, which are the first slots.
func (m *macroDefinition) bind(f *frame, args Args) error {
	given := copy(f.slots[:len(m.parameters)], args.Positional)
	if err := m.bindKeywords(f, args.Keywords, given); err != nil {
		return err
	}
	extra := args.Positional[given:]
	if m.varargsSlot >= 0 {
		f.slots[m.varargsSlot] = Tuple(slices.Clone(extra))
	} else if len(extra) > 0 {
		return typeErrorf("macro '%s' takes not more than %d argument(s)", m.name, len(m.parameters))
	}
	firstDefault := len(m.parameters) - len(m.defaults)
	for i := given; i < len(m.parameters); i++ {
		switch {
		case f.slots[i] != nil:
		case i < firstDefault:
			f.slots[i] = Undefined{Name: m.parameters[i].name}
		default:
			v, err := m.defaults[i-firstDefault].eval(f)
			if err != nil {
				return err
			}
			f.slots[i] = v
		}
	}
	return f.th.Step(m.signatureCost)
}

var noCaller Value = Undefined{Name: "caller"}

func (m *macroDefinition) bindKeywords(f *frame, keywords []Keyword, given int) error {
	var kwargs *Dict
	if m.kwargsSlot >= 0 {
		kwargs = NewDict()
		f.slots[m.kwargsSlot] = kwargs
	}
	if m.callerSlot >= 0 {
		f.slots[m.callerSlot] = noCaller
	}
	f.th.steps += len(keywords) * len(m.parameters) / 16
	for _, k := range keywords {
		switch i := m.parameterIndex(k.Name); {
		case i >= given:
			f.slots[i] = k.Value
		case k.Name == "caller" && m.callerSlot >= 0:
			if !isAbsent(k.Value) {
				f.slots[m.callerSlot] = k.Value
			}
		case kwargs != nil:
			if err := f.th.store(kwargs, Str(k.Name), k.Value); err != nil {
				return err
			}
		case k.Name == "caller":
			return typeErrorf("macro '%s' is given a call block, but never uses caller()", m.name)
		case i >= 0:
			return typeErrorf("macro '%s' got multiple values for argument '%s'", m.name, k.Name)
		default:
			return typeErrorf("macro '%s' takes no keyword argument '%s'", m.name, k.Name)
		}
	}
	return nil
}
