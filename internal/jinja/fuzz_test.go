package jinja

import (
	"errors"
	"testing"
	"unicode/utf8"
)

func addSeeds(f *testing.F) {
	for _, path := range []string{"testdata/cases.json", "testdata/corners.json", "testdata/generated.json"} {
		for i, e := range readExamples(f, path) {
			if e.Name != "" || i%5 == 0 {
				f.Add(e.Template)
			}
		}
	}
}

func checkError(t *testing.T, err error) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); err != nil && (!ok || len(e.Stack) == 0 || e.Stack[len(e.Stack)-1].Line < 1) {
		t.Errorf("the error has no place: %#v", err)
	}
}

func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, source string) {
		template, err := Parse("fuzz.sql", source, dbtOptions)
		checkError(t, err)
		if err != nil {
			return
		}
		for _, use := range template.Uses() {
			if len(use.Path) == 0 || use.Line < 1 {
				t.Errorf("incomplete use %#v", use)
			}
		}
	})
}

func FuzzRender(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, source string) {
		template, err := Parse("fuzz.sql", source, Options{})
		if err != nil {
			return
		}
		th := nearlyExhausted()
		text, err := template.Render(th, newExampleGlobals())
		checkError(t, err)
		_, err = template.RenderNative(th, newExampleGlobals())
		checkError(t, err)
		if !utf8.ValidString(text) || th.callDepth != 0 || th.valueDepth != 0 || th.output != nil {
			t.Errorf("got %q, and the thread is left as %+v", text, th)
		}
	})
}

func FuzzLiteral(f *testing.F) {
	f.Add(exampleGlobals)
	f.Add(`(-1.5e3, 0x1f, 'a\n' "b", [None, True],)`)
	f.Fuzz(func(t *testing.T, text string) {
		v, ok := literalOf(text)
		if !ok {
			return
		}
		written, err := Repr(v)
		if again, ok := literalOf(written); ok && err == nil {
			if equal, err := Equal(v, again); !equal {
				t.Errorf("%q changes on its way through %q: %v", text, written, err)
			}
		}
	})
}
