// Package architecture_test holds the rules of docs/architecture.md, which the compiler cannot.
package architecture_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/dbtpart/dbtpart/"

// testSupport are the folders that no release holds.
var testSupport = []string{"bench", "fixtures", "internal/adaptertest", "internal/runtest", "internal/testdb", "internal/testdbt", "internal/testproject"}

// source is a file, by its path from the repository's root.
type source struct{ path, text string }

func (s source) folder() string { return path.Dir(s.path) }

func (s source) isProduct() bool {
	isSupport := slices.ContainsFunc(testSupport, func(folder string) bool { return strings.HasPrefix(s.path, folder+"/") })
	return !isSupport && !strings.HasSuffix(s.path, "_test.go")
}

// adapterFolder returns the warehouse whose folder holds the file, or "".
func (s source) adapterFolder() string {
	rest, isBelow := strings.CutPrefix(s.path, "internal/adapter/")
	name, _, isInFolder := strings.Cut(rest, "/")
	if !isBelow || !isInFolder {
		return ""
	}
	return name
}

func (s source) parse(t *testing.T) (*token.FileSet, *ast.File) {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, s.path, s.text, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return positions, file
}

// sources returns the files with one of the extensions, whatever their build tags.
func sources(t *testing.T, extensions ...string) (all []source) {
	t.Helper()
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || name == "dist" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains(extensions, path.Ext(name)):
			return nil
		}
		text, err := fs.ReadFile(root, name)
		all = append(all, source{name, string(text)})
		return err
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("found %d files: %v", len(all), err)
	}
	return all
}
