package manifest

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// checkReader holds both ways through a text, by value and by key, to encoding/json.
func checkReader(t *testing.T, text []byte) {
	t.Helper()
	want := json.Valid(text)
	whole, byKey := newJSONReader(text), newJSONReader(text)
	value, found := whole.value(), map[string]string{}
	for key := range byKey.keys() {
		found[key] = byKey.value().Raw
	}
	if whole.valid() != want || byKey.valid() != want {
		t.Fatalf("%q: valid is %v whole and %v by key, want %v", text, whole.valid(), byKey.valid(), want)
	}
	if want && value.Raw != strings.TrimSpace(string(text)) {
		t.Fatalf("%q was read as %q", text, value.Raw)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(text, &fields) == nil {
		for key, raw := range fields {
			if !strings.ContainsRune(key, '\uFFFD') && found[key] != string(raw) {
				t.Fatalf("%q: %s is %q, want %q", text, key, found[key], raw)
			}
		}
	}
}

func TestJSONReaderAgreesWithTheStandardLibrary(t *testing.T) {
	sample := []byte(`{"a": [1, -0.5e+3, true, false, null, {}, [ ]], "\u65e5\n": {"k": "select \"日本\" \\ from \/ a long line"},` + "\r\n\t" + `"": ""}`)
	for cut := range len(sample) + 1 {
		checkReader(t, sample[:cut])
		checkReader(t, sample[cut:])
		for c := range 256 {
			checkReader(t, slices.Insert(slices.Clone(sample), cut, byte(c)))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := slices.Clone(sample)
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text) - 3)
			text = slices.Replace(text, at, at+random.IntN(4), sample[random.IntN(len(sample))])
		}
		checkReader(t, text)
	}
}

func TestJSONReaderBoundsDepth(t *testing.T) {
	for depth, want := range map[int]bool{maxJSONDepth: true, maxJSONDepth + 1: false, 10_000_000: false} {
		r := newJSONReader([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))
		r.skip()
		if r.valid() != want {
			t.Errorf("at a depth of %d, valid is %v", depth, !want)
		}
	}
}

func TestJSONReaderCountsTheDepthOfKeys(t *testing.T) {
	for depth, want := range map[int]bool{maxJSONDepth - 1: true, maxJSONDepth: false} {
		r := newJSONReader([]byte(`{"a": ` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"))
		for range r.keys() {
			r.skip()
		}
		if r.valid() != want {
			t.Errorf("at a depth of %d under a key, valid is %v", depth, !want)
		}
	}
}

func TestJSONReaderTakesWhatPythonDoes(t *testing.T) {
	for _, text := range []string{`{"a": 1, "a": 2}`, `{"\ud800": "\udc00 \ud800x"}`, "{\"\xff\": \"\xc3\"}", `["` + strings.Repeat("[{", maxJSONDepth) + `"]`} {
		checkReader(t, []byte(text))
	}
}
