package render_test

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/render"
)

var update = flag.Bool("update", false, "rewrite the SQL in testdata/golden")

// Each file is testdata/golden/ADAPTER/NAME.sql. Its first line is a comment that holds, as JSON,
// the fields of the Write that differ from sampleWrite. Names that start with create are first runs.
func TestGolden(t *testing.T) {
	paths, err := filepath.Glob("testdata/golden/*/*.sql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no golden files: %v", err)
	}
	for _, path := range paths {
		adapter, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
		t.Run(adapter+"/"+name, func(t *testing.T) {
			input, want, _ := strings.Cut(strings.ReplaceAll(readFile(t, path), "\r\n", "\n"), "\n")
			fields := strings.TrimPrefix(input, "-- ")
			build := render.Replace
			if strings.HasPrefix(name, "create") {
				build = render.Create
			}

			w := writeWith(t, adapter, fields)
			got := fileOf(t, build, w)
			if *update {
				writeFile(t, path, input+"\n"+got)
			} else if got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
			if !reflect.DeepEqual(w, writeWith(t, adapter, fields)) {
				t.Errorf("the Write was changed to %+v", w)
			}

			script, _ := build(w)
			if !script.NeedsColumns && !strings.Contains(got, "\n"+w.Select+"\n") {
				t.Error("the SELECT is not embedded as it is")
			}
			if statements, err := adapter.Spec(adapter).Dialect.Split(got); err != nil || script.NeedsColumns && len(statements) != 1 {
				t.Errorf("the file splits into %q, %v", statements, err)
			}
			for _, statement := range script.Statements {
				if statement.Role != render.Inert && strings.HasSuffix(statement.SQL, ";") {
					t.Errorf("a statement ends in a semicolon: %s", statement.SQL)
				}
			}
		})
	}
}

func writeWith(t *testing.T, adapter, fields string) render.Write {
	t.Helper()
	w := sampleWrite(t, adapter, `{}`)
	if err := json.Unmarshal([]byte(fields), &w); err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return w
}
