// Package tree replaces a folder of generated files as a whole. It removes only
// what an earlier call wrote, and a call that fails leaves the folder as it was.
package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// Everything of the package's own is under one hidden folder of the tree.
const (
	ownFolder = ".dbtpart"
	listFile  = ownFolder + "/files" // the paths that we wrote, one a line
	lockFile  = ownFolder + "/lock"
	newFolder = ownFolder + "/new"
	oldFolder = ownFolder + "/old"
)

// Writer gathers the files of the next tree. It is safe for concurrent use.
type Writer struct {
	root string
	lock *flock.Flock

	mutex   sync.Mutex
	files   []string
	folders map[string]bool
}

// Begin starts a new tree for root. The caller must call Close.
func Begin(root string) (*Writer, error) {
	w := &Writer{root: root, folders: map[string]bool{}}
	if err := os.MkdirAll(w.at(ownFolder), 0o777); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", root, err)
	}
	w.lock = flock.New(w.at(lockFile))
	if err := w.lock.Lock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", root, err)
	}
	if err := w.sweep(); err != nil { // after a call that was killed
		return nil, errors.Join(err, w.lock.Unlock())
	}
	return w, nil
}

func (w *Writer) at(names ...string) string {
	return filepath.Join(w.root, filepath.FromSlash(path.Join(names...)))
}

// Write adds a file. Its name has forward slashes and stays inside the tree.
func (w *Writer) Write(name, content string) error {
	return w.Stream(name, func(file io.Writer) error {
		_, err := io.WriteString(file, content)
		return err
	})
}

// Stream is Write for content that is too large to hold.
func (w *Writer) Stream(name string, write func(io.Writer) error) error {
	if err := w.admit(name); err != nil {
		return err
	}
	file, err := os.OpenFile(w.at(newFolder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write %s, so %s is unchanged: %w", name, w.root, err)
	}
	return nil
}

func (w *Writer) admit(name string) error {
	if !fs.ValidPath(name) || strings.ContainsAny(name, "\\\n") || strings.HasPrefix(name, ownFolder) {
		return fmt.Errorf("%q is not a path inside %s", name, w.root)
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.files = append(w.files, name)
	if folder := path.Dir(name); !w.folders[folder] {
		w.folders[folder] = true
		return os.MkdirAll(w.at(newFolder, folder), 0o777)
	}
	return nil
}

// Owned lists the files that the last finished call wrote under root.
func Owned(root string) ([]string, error) {
	list, err := os.ReadFile(filepath.Join(root, filepath.FromSlash(listFile)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(names, func(name string) bool { return !fs.ValidPath(name) }), err
}

// Commit puts the new tree in place of the earlier one, with a few renames.
func (w *Writer) Commit() error {
	earlier, err := Owned(w.root)
	if err != nil {
		return err
	}
	swap := swap{writer: w, owned: withFolders(earlier), wanted: withFolders(w.files)}
	if err := swap.plan("."); err != nil {
		return err
	}
	// Until the renames are done, both trees' files count as ours, in case we are killed between two.
	if err := w.saveList(slices.Concat(earlier, w.files)); err != nil {
		return err
	}
	if err := swap.apply(); err != nil {
		return err
	}
	return w.saveList(w.files)
}

func (w *Writer) saveList(names []string) error {
	slices.Sort(names)
	draft := w.at(listFile + ".new")
	if err := os.WriteFile(draft, []byte(strings.Join(slices.Compact(names), "\n")+"\n"), 0o666); err != nil {
		return fmt.Errorf("cannot write to %s: %w", w.root, err)
	}
	return os.Rename(draft, w.at(listFile))
}

// Close discards what was not committed, and what a commit replaced.
func (w *Writer) Close() error { return errors.Join(w.sweep(), w.lock.Unlock()) }

func (w *Writer) sweep() error {
	// Deleting is as slow as writing, and folders can be emptied side by side.
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, folder := range []string{newFolder, oldFolder} {
		inner, _ := fs.Glob(os.DirFS(w.root), folder+"/*/*")
		for _, name := range inner {
			group.Go(func() error { return os.RemoveAll(w.at(name)) })
		}
	}
	return errors.Join(group.Wait(), os.RemoveAll(w.at(newFolder)), os.RemoveAll(w.at(oldFolder)))
}

// withFolders maps each file to false, and each folder above one to true.
func withFolders(files []string) map[string]bool {
	entries := make(map[string]bool, len(files))
	for _, file := range files {
		entries[file] = false
		for folder := path.Dir(file); folder != "." && !entries[folder]; folder = path.Dir(folder) {
			entries[folder] = true
		}
	}
	return entries
}

// swap is the renames that turn the earlier tree into the new one.
type swap struct {
	writer        *Writer
	owned, wanted map[string]bool
	out, in       []string
}

// plan moves an entry whole where all of it is ours, and else looks inside.
func (s *swap) plan(folder string) error {
	existing, err := os.ReadDir(s.writer.at(folder))
	if err != nil {
		return err
	}
	arriving := map[string]bool{}
	fresh, _ := os.ReadDir(s.writer.at(newFolder, folder))
	for _, entry := range fresh {
		arriving[path.Join(folder, entry.Name())] = true
	}
	for _, entry := range existing {
		name := path.Join(folder, entry.Name())
		switch {
		case s.allOurs(name, entry):
			s.out = append(s.out, name)
		case entry.IsDir() && (s.wanted[name] || (s.owned[name] && !arriving[name])):
			delete(arriving, name)
			if err := s.plan(name); err != nil {
				return err
			}
		case arriving[name]:
			return fmt.Errorf("%s is in the way, and dbtpart did not write it; move it, or name another folder", s.writer.at(name))
		}
	}
	s.in = append(s.in, slices.Sorted(maps.Keys(arriving))...)
	return nil
}

func (s *swap) allOurs(name string, entry fs.DirEntry) bool {
	isFolder, owned := s.owned[name]
	if !owned || !isFolder {
		return owned && entry.Type().IsRegular()
	}
	if !entry.IsDir() {
		return false
	}
	entries, err := os.ReadDir(s.writer.at(name))
	return err == nil && !slices.ContainsFunc(entries, func(inner fs.DirEntry) bool { return !s.allOurs(name+"/"+inner.Name(), inner) })
}

// apply takes the files at the root, such as the plan, out first and in last,
// so that a tree that has them is whole. It undoes its renames if one fails.
func (s *swap) apply() error {
	rank := func(name string) int {
		if strings.Contains(name, "/") || s.owned[name] || s.wanted[name] {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(s.out, func(a, b string) int { return rank(a) - rank(b) })
	slices.SortStableFunc(s.in, func(a, b string) int { return rank(b) - rank(a) })
	var renames [][2]string
	for i, name := range s.out {
		renames = append(renames, [2]string{s.writer.at(name), s.writer.at(oldFolder, fmt.Sprint(i))})
	}
	for _, name := range s.in {
		renames = append(renames, [2]string{s.writer.at(newFolder, name), s.writer.at(name)})
	}
	if err := os.MkdirAll(s.writer.at(oldFolder), 0o777); err != nil {
		return err
	}
	for i, rename := range renames {
		if err := os.Rename(rename[0], rename[1]); err != nil {
			for _, done := range slices.Backward(renames[:i]) {
				err = errors.Join(err, os.Rename(done[1], done[0]))
			}
			return fmt.Errorf("cannot replace the files in %s: %w", s.writer.root, err)
		}
	}
	return nil
}
