package architecture_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
)

// layers lists the packages from the bottom up. Each imports only from the layers before its own.
var layers = [][]string{
	{"internal/jinja", "internal/sqltext", "internal/partition", "internal/parallel", "internal/tree", "internal/markdown"},
	{"internal/jinja/pymodules", "internal/warehouse"},
	{"manifest"},
	{"rewrite/dbtcontext", "internal/scope", "internal/conn"},
	{"rewrite"},
	{"render", "internal/dbtcli", "internal/lineage"},
	{adapterFolders, "internal/ledger"},
	{"internal/adapter", "internal/guard"},
	{"internal/project", "internal/measure"},
	{"internal/plan", "internal/check", "internal/sqldiff", "internal/watch"},
	{"internal/state", "internal/output"},
	{"internal/run", "internal/calendar"},
	{"internal/audit"},
	{"cmd/dbtpart"},
}

const adapterFolders = "internal/adapter/NAME"

// layerOf returns -1 for a package that has none, such as test support.
func layerOf(folder string) int {
	if strings.HasPrefix(folder, "internal/adapter/") {
		folder = adapterFolders
	}
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folder) })
}

func importsOf(t *testing.T, file source) (paths []string) {
	_, parsed := file.parse(t)
	for _, spec := range parsed.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, `"`))
	}
	return paths
}

func TestImportsRunOneWay(t *testing.T) {
	for _, file := range sources(t, ".go") {
		if !file.isProduct() {
			continue
		}
		own := layerOf(file.folder())
		for _, imported := range importsOf(t, file) {
			folder, isOurs := strings.CutPrefix(imported, module)
			name, isWarehouse := strings.CutPrefix(folder, "internal/adapter/")
			switch {
			case own < 0:
				t.Fatalf("%s has no layer; add it here and to docs/architecture.md", file.folder())
			case !isOurs, isWarehouse && name == adapter.Spec(file.adapterFolder()).Parent:
			case layerOf(folder) < 0 || layerOf(folder) >= own:
				t.Errorf("%s imports %s, which is not in a layer below it", file.path, folder)
			}
		}
	}
}

var (
	// withoutIO are the packages that reach no file, process, network or clock themselves.
	withoutIO = []string{
		"internal/lineage",
		"internal/jinja", "internal/jinja/pymodules", "internal/sqltext", "internal/partition", "internal/warehouse",
		"internal/scope", "internal/guard", "rewrite/dbtcontext", "rewrite", "render",
	}
	ioImport = regexp.MustCompile(`^(os(/.*)?|net|net/http.*|syscall|io/(fs|ioutil)|log(/.*)?|database/.*|` + module + `internal/(conn|dbtcli|tree))$`)
	ioCall   = regexp.MustCompile(`\b(time\.(Now|Since|Until|Sleep|After)|fmt\.Print\w*)\(`)
)

func TestPurePackagesDoNoIO(t *testing.T) {
	for _, file := range sources(t, ".go") {
		if !file.isProduct() || !slices.Contains(withoutIO, file.folder()) {
			continue
		}
		for _, imported := range importsOf(t, file) {
			if ioImport.MatchString(imported) {
				t.Errorf("%s imports %s", file.path, imported)
			}
		}
		if call := ioCall.FindString(file.text); call != "" {
			t.Errorf("%s calls %s)", file.path, call)
		}
	}
}
