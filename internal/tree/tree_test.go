package tree

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replace(root string, tree files) (err error) {
	w, err := Begin(root)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	for name, content := range tree {
		if err := w.Write(name, content); err != nil {
			return err
		}
	}
	return w.Commit()
}

// plant writes files as a user would.
func plant(t *testing.T, root string, tree files) {
	t.Helper()
	for name, content := range tree {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte(content), 0o666))
	}
}

func expect(t *testing.T, root string, trees ...files) {
	t.Helper()
	found, want := files{}, files{}
	for _, tree := range trees {
		maps.Copy(want, tree)
	}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name == listFile || name == lockFile {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, name))
		found[name] = string(content)
		return err
	}))
	if !maps.Equal(found, want) {
		t.Fatalf("the tree holds\n%q, want\n%q", found, want)
	}
}

var first = files{"plan.json": "1", "run/a/1.sql": "a1", "run/a/2.sql": "a2", "run/b/1.sql": "b1"}

func TestAnySequenceOfTreesLeavesTheLastAndForeignFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"plan.json", "run/a/1.sql", "run/a/2.sql", "run/b/1.sql", "run/b/2.sql", "compiled/a/1.sql", "compiled/a.v2/1.sql", "compiled/日本/1.sql"}
	for range 15 {
		root, foreign := t.TempDir(), files{}
		for range 8 {
			tree := files{}
			for _, name := range names {
				if random.IntN(3) > 0 {
					tree[name] = []string{"", "x", "x", "x", "xy"}[random.IntN(5)]
				}
			}
			if random.IntN(3) == 0 {
				foreign[[]string{"notes.md", "run/mine.sql", "run/a/mine.sql", "run/b/deep/mine.sql"}[random.IntN(4)]] = "mine"
				plant(t, root, foreign)
			}
			must(t, replace(root, tree))
			expect(t, root, tree, foreign)
			if owned, _ := os.ReadFile(filepath.Join(root, listFile)); !slices.Equal(strings.Fields(string(owned)), slices.Sorted(maps.Keys(tree))) {
				t.Fatalf("owns %q after writing %q", owned, tree)
			}
		}
	}
}

func TestOnlyChangedFilesAreWrittenAgain(t *testing.T) {
	root := t.TempDir()
	must(t, replace(root, first))
	before, err := os.Stat(filepath.Join(root, "run/a/1.sql"))
	must(t, err)
	plant(t, root, files{"run/a/2.sql": "a2, edited"})
	must(t, os.Remove(filepath.Join(root, "run/b/1.sql")))
	must(t, replace(root, first))
	expect(t, root, first)
	if after, err := os.Stat(filepath.Join(root, "run/a/1.sql")); err != nil || !os.SameFile(before, after) {
		t.Errorf("an unchanged file was replaced (%v)", err)
	}
}

func TestAFileAndAFolderCanTradePlaces(t *testing.T) {
	root := t.TempDir()
	for _, tree := range []files{{"a/b": "1"}, {"a/b/c": "2"}, {"a": "3"}} {
		must(t, replace(root, tree))
		expect(t, root, tree)
	}
}

func TestFailureLeavesTheEarlierTree(t *testing.T) {
	root := t.TempDir()
	must(t, replace(root, first))
	w, err := Begin(root)
	must(t, err)
	must(t, w.Write("run/a/1.sql", "new"))
	full := errors.New("disk full")
	if err := w.Stream("plan.json", func(io.Writer) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	must(t, w.Close())
	expect(t, root, first)
}

func TestAForeignFileInTheWayStopsTheCommit(t *testing.T) {
	for _, name := range []string{"run/a/3.sql", "run/c", "run/a/3.sql/inner"} {
		root, foreign := t.TempDir(), files{name: "mine"}
		must(t, replace(root, first))
		plant(t, root, foreign)
		err := replace(root, files{"plan.json": "2", "run/a/1.sql": "a1", "run/a/3.sql": "a3", "run/c/1.sql": "c1"})
		if err == nil || !strings.Contains(err.Error(), "is in the way") {
			t.Errorf("%s: got %v", name, err)
		}
		expect(t, root, first, foreign)
	}
}

func TestWhatAKilledCallLeftIsSwept(t *testing.T) {
	root := t.TempDir()
	plant(t, root, files{newFolder + "/run/a/1.sql": "half", oldFolder + "/0/a/1.sql": "old"})
	must(t, replace(root, first))
	expect(t, root, first)
}

func TestAKillBetweenAnyTwoRenamesIsUndone(t *testing.T) {
	second := files{"plan.json": "2", "run/a/1.sql": "a1", "run/a/2.sql": "changed", "run/a/3.sql": "a3", "run/c/1.sql": "c1"}
	for made, all := 0, 1; made <= all; made++ {
		root := t.TempDir()
		must(t, replace(root, first))
		w, err := Begin(root)
		must(t, err)
		for name, content := range second {
			must(t, w.Write(name, content))
		}
		w.wanted.sort()
		w.kept.sort()
		s := swap{Writer: w}
		must(t, errors.Join(s.plan("."), s.announce()))
		all = len(s.renames())
		for _, rename := range s.renames()[:made] {
			must(t, os.Rename(rename[0], rename[1]))
		}
		must(t, w.lock.Unlock())

		must(t, Restore(root))
		expect(t, root, first)
	}
}

func TestNothingOutsideTheTreeIsTouched(t *testing.T) {
	home := t.TempDir()
	root, outside := filepath.Join(home, "out"), filepath.Join(home, "outside")
	plant(t, outside, files{"a/1.sql": "a1"})
	for _, name := range []string{"../outside/x", filepath.Join(outside, "x"), "a/../../x", `..\x`, "a\nb", "a\rb", "", ".", listFile} {
		if err := replace(root, files{name: "x"}); err == nil {
			t.Errorf("%q was written", name)
		}
	}
	plant(t, root, files{listFile: "../outside/a/1.sql\nrun/a/1.sql\n"})
	if err := os.Symlink(outside, filepath.Join(root, "run")); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	for _, content := range []string{"a1", "changed"} {
		if err := replace(root, files{"run/a/1.sql": content}); err == nil {
			t.Errorf("%q was accepted behind a link", content)
		}
	}
	must(t, replace(root, files{"plan.json": "1"}))
	expect(t, outside, files{"a/1.sql": "a1"})
}

func TestNames(t *testing.T) {
	for _, plain := range []string{"orders", "orders.v2", "売上_日次", "a-b"} {
		if got := new(Names).For(plain); got != plain {
			t.Errorf("%q became %q", plain, got)
		}
	}
	var names Names
	taken := map[string]bool{}
	for _, text := range []string{
		new(Names).For("a b"), "a b", "a_b", "Orders", "orders", "が", "か\u3099", "", ".", "..", "../x", `..\x`, "/etc", "c:", "con", "NUL.v1",
		"-rf", "a.", "a\x00", "a\n", "\xff", ownFolder, strings.Repeat("長", 200), strings.Repeat("長", 201),
	} {
		name := names.For(text)
		if !isInside(name) || strings.ContainsAny(name, "/: \x00") || strings.Trim(name, ".-") != name || windowsDevice.MatchString(name) ||
			len(name) > 240 || taken[folded(name)] {
			t.Errorf("%q became %q", text, name)
		}
		taken[folded(name)] = true
	}
}
