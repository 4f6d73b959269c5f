package render_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func TestStagingNames(t *testing.T) {
	valid := regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)
	long := strings.Repeat("long_", 12)
	seen := map[string]bool{}
	for _, schema := range []string{"a", "A", "a_b"} {
		for _, table := range []string{"b", "b_b", "é", "è", long + "1", long + "2"} {
			for _, partition := range []string{"2024", "2024-01", "2024-01-02", "2024-01-02T01", "2024-01-02T02"} {
				w := adaptertest.SampleWrite(t, "postgres", `{}`)
				w.Target.Path[warehouse.Schema], w.Target.Path[warehouse.Identifier], w.Partition = schema, table, partition
				script, err := adapter.For("postgres").Writer.Replace(w)
				if err != nil || seen[script.Staging] || !valid.MatchString(script.Staging) {
					t.Errorf("%s.%s %s: got %q, %v", schema, table, partition, script.Staging, err)
				}
				seen[script.Staging] = true
			}
		}
	}
}

// BenchmarkReplace writes the file of a 2 KB SELECT with 20 columns.
func BenchmarkReplace(b *testing.B) {
	for _, a := range adapter.All() {
		if a.Writer.ReplaceRows == nil {
			continue
		}
		b.Run(a.Spec.Name, func(b *testing.B) {
			w := adaptertest.SampleWrite(b, a.Spec.Name, `{"unique_key": "id"}`)
			w.Select = strings.Repeat("select id, kind from fresh union all\n", 55) + w.Select
			for len(w.Columns) < 20 {
				w.Columns = append(w.Columns, fmt.Sprint("column_", len(w.Columns)))
			}
			b.ReportAllocs()
			for b.Loop() {
				script, err := a.Writer.Replace(w)
				if err != nil {
					b.Fatal(err)
				}
				script.Text()
			}
		})
	}
}
