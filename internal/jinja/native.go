package jinja

// The classes of marker.
const (
	markerText   = "TextMarker"
	markerNative = "NativeMarker"
	markerBool   = "BoolMarker"
	markerNumber = "NumberMarker"
)

// nativeOutput holds back the first output of a native render, which keeps its
// type if no other follows.
type nativeOutput struct {
	count int
	first Value
}

// RenderNative renders as dbt does for YAML values and hooks' arguments. A lone
// output keeps its type, and as_bool, as_number and as_native convert it.
func (t *Template) RenderNative(th *Thread, globals Globals) (Value, error) {
	output := &nativeOutput{}
	text, err := t.run(th, environment{globals, output})
	if err != nil {
		return nil, err
	}
	if output.count != 1 {
		return Str(text), nil
	}
	v, err := convertMarker(output.first)
	if err != nil {
		return nil, withFrame(err, Frame{Template: t.root.template, Line: 1})
	}
	return v, nil
}

func (o *nativeOutput) add(th *Thread, v Value) error {
	o.count++
	switch o.count {
	case 1:
		o.first = v
		return nil
	case 2:
		if err := th.writeValue(o.first); err != nil {
			return err
		}
	}
	return th.writeValue(v)
}

// emitNative outputs the value of e. Jinja turns constants into text as it
// compiles, so {{ 1 }} is a string.
func (f *frame) emitNative(e expr, v Value) error {
	if _, isText := v.(Str); isText || !mayFold(e) {
		return f.emit(v)
	}
	text, err := f.th.str(v) // also bounds the walk below
	switch {
	case err != nil:
		return err
	case !hasLiteralRepr(v):
		return f.emit(v)
	case !mustFold(e):
		return Unsupportedf("the type of a partly constant expression in a native render")
	}
	return f.emit(Str(text))
}

func markerFilter(name, class string) method {
	return func(th *Thread, v Value, args Args) (Value, error) {
		if len(args.Positional)+len(args.Keywords) > 0 {
			return nil, Unsupportedf("arguments to %s", name)
		}
		if !th.native {
			return v, nil
		}
		text, err := th.str(v)
		return marker{class, text}, err
	}
}

func convertMarker(v Value) (Value, error) {
	m, ok := v.(marker)
	if !ok {
		return v, nil
	}
	if m.class == markerText {
		return Str(m.text), nil
	}
	v, err := parseLiteral(m.text)
	if hasKind(err, kindNotLiteral) {
		v = Str(m.text)
	} else if err != nil {
		return nil, err
	}
	_, isBool := v.(Bool)
	switch {
	case m.class == markerBool && !isBool:
		return nil, Errorf("JinjaRenderingError", "Could not convert value '%s' into type 'bool'", m.text)
	case m.class == markerNumber && (isBool || !isNumber(v)):
		return nil, Errorf("JinjaRenderingError", "Could not convert value '%s' into type 'number'", m.text)
	}
	return v, nil
}
