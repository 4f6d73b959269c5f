package tree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// swap is the renames that turn the earlier tree into the new one.
type swap struct {
	*Writer
	out, in []string
}

// plan moves an entry whole where all of it is ours and none of it is kept, and else looks inside.
func (s *swap) plan(folder string) error {
	existing, err := os.ReadDir(s.at(folder))
	if err != nil {
		return err
	}
	arriving := map[string]bool{}
	fresh, _ := os.ReadDir(s.at(newFolder, folder))
	for _, entry := range fresh {
		arriving[path.Join(folder, entry.Name())] = true
	}
	for _, entry := range existing {
		name := path.Join(folder, entry.Name())
		holdsKept := s.kept.hasFolder(name)
		switch {
		case s.kept.hasFile(name):
		case !holdsKept && s.allOurs(name, entry):
			s.out = append(s.out, name)
		case entry.IsDir() && (s.wanted.hasFolder(name) || (s.owned.hasFolder(name) && !arriving[name])):
			delete(arriving, name)
			if err := s.plan(name); err != nil {
				return err
			}
		case arriving[name] || holdsKept:
			return fmt.Errorf("%s is in the way, and dbtpart did not write it; move it, or name another folder", s.at(name))
		}
	}
	s.in = append(s.in, slices.Sorted(maps.Keys(arriving))...)
	return nil
}

func (s *swap) allOurs(name string, entry fs.DirEntry) bool {
	if entry.Type().IsRegular() {
		return s.owned.hasFile(name)
	}
	if !entry.IsDir() || !s.owned.hasFolder(name) {
		return false
	}
	entries, err := os.ReadDir(s.at(name))
	return err == nil && !slices.ContainsFunc(entries, func(inner fs.DirEntry) bool { return !s.allOurs(name+"/"+inner.Name(), inner) })
}

// apply takes the files at the root, such as the plan, out first and in last,
// so that a tree that has them is whole. It undoes its renames if one fails.
func (s *swap) apply() error {
	rank := func(name string) int {
		if strings.Contains(name, "/") || s.owned.hasFolder(name) || s.wanted.hasFolder(name) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(s.out, func(a, b string) int { return rank(a) - rank(b) })
	slices.SortStableFunc(s.in, func(a, b string) int { return rank(b) - rank(a) })
	if err := s.announce(); err != nil {
		return fmt.Errorf("cannot write to %s: %w", s.root, err)
	}
	for _, rename := range s.renames() {
		if err := os.Rename(rename[0], rename[1]); err != nil {
			return fmt.Errorf("cannot replace the files in %s: %w", s.root, errors.Join(err, s.undo()))
		}
	}
	return os.Remove(s.at(swapFile))
}

func (s *swap) renames() [][2]string {
	var renames [][2]string
	for i, name := range s.out {
		renames = append(renames, [2]string{s.at(name), s.at(oldFolder, fmt.Sprint(i))})
	}
	for _, name := range s.in {
		renames = append(renames, [2]string{s.at(newFolder, name), s.at(name)})
	}
	return renames
}

// announce records the renames, so that the next call can undo them if this one is killed between two.
func (s *swap) announce() error {
	text, err := json.Marshal([2][]string{s.out, s.in})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.at(oldFolder), 0o777); err != nil {
		return err
	}
	return os.WriteFile(s.at(swapFile), text, 0o666)
}

// undo reverses the renames that were announced and made.
func (w *Writer) undo() error {
	text, err := os.ReadFile(w.at(swapFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// No rename comes before the whole record is written.
	var lists [2][]string
	if json.Unmarshal(text, &lists) == nil && !slices.ContainsFunc(slices.Concat(lists[0], lists[1]), func(name string) bool { return !isInside(name) }) {
		for _, rename := range slices.Backward((&swap{w, lists[0], lists[1]}).renames()) {
			if _, err := os.Lstat(rename[0]); !errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := os.Rename(rename[1], rename[0]); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return os.Remove(w.at(swapFile))
}

// Restore puts the earlier tree back if a call was killed while it replaced it. Begin does so too.
func Restore(root string) error {
	if _, err := os.Stat(filepath.Join(root, filepath.FromSlash(swapFile))); err != nil {
		return nil //nolint:nilerr // there is nothing to restore
	}
	w, err := Begin(root)
	if err != nil {
		return err
	}
	return w.Close()
}
