package architecture_test

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
)

// A name elsewhere is a switch that the next warehouse would miss.
func TestOnlyItsFolderNamesAWarehouse(t *testing.T) {
	for _, file := range sources(t, ".go", ".sql", ".html") {
		if !file.isProduct() || file.path == "internal/adapter/registry.go" {
			continue
		}
		own, lines := file.adapterFolder(), strings.Split(strings.ToLower(file.path+"\n"+file.text), "\n")
		for _, a := range adapter.All() {
			name := a.Spec.Name
			if name == own || name == adapter.Spec(own).Parent {
				continue
			}
			for number, line := range lines {
				if strings.Contains(line, name) || strings.Contains(line, strings.ToLower(a.Spec.Title)) {
					t.Errorf("%s:%d names %s; put the fact in its Spec, Writer or Connector", file.path, number, name)
				}
			}
		}
	}
}
