package jinja

import "testing"

// TestExamples demands Jinja2's very text, or its very class of error.
func TestExamples(t *testing.T) {
	const corners = "testdata/corners.json"
	if *record {
		recordExamples(t, corners, readExamples(t, corners))
	}
	for _, path := range []string{"testdata/cases.json", "testdata/errors.json", corners} {
		for _, e := range readExamples(t, path) {
			got, err := e.run()
			if got != e.Expected || kindOf(err) != e.Error || (err == nil) != (e.Error == "") {
				t.Errorf("%s: %s\n got %q, error %v\nwant %q, error %s", e.Name, e.Template, got, err, e.Expected, e.Error)
			}
		}
	}
}
