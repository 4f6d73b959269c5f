package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

func describeValue(value jinja.Value) string {
	text, _ := jinja.ToStr(value)
	return strings.TrimPrefix(value.Type(), "datetime.") + " " + text
}

func TestYAMLIsReadAsByPyYAML(t *testing.T) {
	var recorded map[string]string
	if err := json.Unmarshal([]byte(testproject.Read(t, "testdata", "scalars.json")), &recorded); err != nil {
		t.Fatal(err)
	}
	for text, want := range recorded {
		document, err := manifest.ParseYAML([]byte("key: " + text))
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if value, _ := document.(*jinja.Dict).GetStr("key"); describeValue(value) != want {
			t.Errorf("%q: got %s, want %s", text, describeValue(value), want)
		}
	}
}

func TestYAMLThatOnlyPyYAMLAllows(t *testing.T) {
	for text, want := range map[string]string{
		"a: 'x'#c\nb: [1]#d":   "{'a': 'x', 'b': [1]}",
		"a: |#c\n 'x'#y":       `{'a': "'x'#y"}`,
		"a: [-, +, {b: -}, -]": "{'a': ['-', '+', {'b': '-'}, '-']}",
		"\ufeff# 日本\r\n\r\n# é\r\na: 'é'#c\r\nb: [-] # d\r\nc: [-]": "{'a': 'é', 'b': ['-'], 'c': ['-']}",
	} {
		if value, err := manifest.ParseYAML([]byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got, _ := jinja.ToStr(value); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestYAMLThatIsRefused(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for text, want := range map[string]string{
		laughs: "go on too long", "a: &a [*a]": "go on too long", "a: {{ var('x') }}": "needs quotes", "a: !!binary aGk=": "without its tag",
		"a: " + strings.Repeat("1", 1e5): "4300 digits",
	} {
		if _, err := manifest.ParseYAML([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestRecordedVarsThatWereDatesStayDates(t *testing.T) {
	const vars = `{"bare": "2022-12-16T10:00:00", "quoted": "2022-12-16", "days": ["2022-12-16"], "note": "a -b"}`
	const typed = `{bare: 2022-12-16 10:00:00, quoted: '2022-12-16', days: [2022-12-16], note: a -b}`
	const want = `dict {'bare': datetime.datetime(2022, 12, 16, 10, 0), 'quoted': '2022-12-16', 'days': [datetime.date(2022, 12, 16)], 'note': 'a -b'}`
	for _, command := range []string{"dbt compile --vars " + typed, "dbt compile --vars {x: 1} --vars=" + typed + " -s a --target b"} {
		results := testproject.RunResults(`"vars": ` + vars + `, "invocation_command": "` + command + `"`)
		project := open(t, testproject.Write(t, testproject.Files{"target/run_results.json": results}))
		if got := describeValue(project.CommandVars); got != want {
			t.Errorf("%s: got %s", command, got)
		}
	}
}
