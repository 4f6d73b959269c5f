package adaptertest

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/render"
)

var update = flag.Bool("update", false, "rewrite the SQL in testdata/golden")

// Each file is in the warehouse's testdata/golden. Its first line is a comment that holds, as JSON,
// the fields of the Write that differ from SampleWrite. Names that start with create are first runs.
func goldenFiles(t *testing.T, a adapter.Adapter) {
	paths, err := filepath.Glob(testdata(a.Spec.Name, "golden/*.sql"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no golden files: %v", err)
	}
	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			input, want, _ := strings.Cut(strings.ReplaceAll(readFile(t, path), "\r\n", "\n"), "\n")
			fields := strings.TrimPrefix(input, "-- ")
			build := a.Writer.Replace
			if strings.HasPrefix(name, "create") {
				build = a.Writer.Create
			}

			w := writeWith(t, a.Spec.Name, fields)
			got := FileOf(t, build, w)
			if *update {
				WriteFile(t, path, input+"\n"+got)
			} else if got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
			if !reflect.DeepEqual(w, writeWith(t, a.Spec.Name, fields)) {
				t.Errorf("the Write was changed to %+v", w)
			}

			script, _ := build(w)
			if !script.NeedsColumns && !strings.Contains(got, "\n"+w.Select+"\n") {
				t.Error("the SELECT is not embedded as it is")
			}
			if statements, err := a.Spec.Split(got); err != nil || script.NeedsColumns && len(statements) != 1 {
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

func writeWith(t *testing.T, name, fields string) render.Write {
	t.Helper()
	w := SampleWrite(t, name, `{}`)
	if err := json.Unmarshal([]byte(fields), &w); err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return w
}
