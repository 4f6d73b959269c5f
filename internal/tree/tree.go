// Package tree replaces a folder of generated files as a whole. It removes only
// what an earlier call wrote, and a call that fails leaves the folder as it was.
package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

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
	swapFile  = oldFolder + "/swap" // the renames that are under way
)

// Writer gathers the files of the next tree. It is safe for concurrent use.
type Writer struct {
	root string
	lock *flock.Flock

	owned *listing // the tree that is being replaced

	mutex   sync.Mutex
	wanted  *listing
	kept    *listing // of wanted, those that stay in place because they are unchanged
	folders sync.Map // a folder of the new tree to the function that makes it once
}

// Begin starts a new tree for root. The caller must call Close.
func Begin(root string) (*Writer, error) {
	w := &Writer{root: root, wanted: newListing(), kept: newListing()}
	if err := os.MkdirAll(w.at(ownFolder), 0o777); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", root, err)
	}
	w.lock = flock.New(w.at(lockFile))
	if err := w.lock.Lock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", root, err)
	}
	owned, err := readListing(root)
	if err = errors.Join(err, w.sweep()); err != nil { // there is something to sweep after a call that was killed
		return nil, errors.Join(err, w.lock.Unlock())
	}
	w.owned = owned
	return w, nil
}

func (w *Writer) at(names ...string) string {
	return filepath.Join(w.root, filepath.FromSlash(path.Join(names...)))
}

// Write adds a file. Its name has forward slashes and stays inside the tree.
func (w *Writer) Write(name, content string) error {
	// Reading a file costs a fraction of creating one and deleting another.
	if w.owned.hasFile(name) && holds(w.at(name), content) {
		w.record(name, true)
		return nil
	}
	return w.Stream(name, func(file io.Writer) error {
		_, err := io.WriteString(file, content)
		return err
	})
}

// unpolled spares four system calls a file, which os.OpenFile would spend to set this flag and to clear it again.
const unpolled = syscall.O_NONBLOCK

func holds(path, content string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|unpolled, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	// One byte more tells whether the file is longer.
	found := make([]byte, len(content)+1)
	n, err := file.Read(found)
	return err == nil && string(found[:n]) == content
}

// Stream is Write for content that is too large to hold.
func (w *Writer) Stream(name string, write func(io.Writer) error) error {
	if !isInside(name) {
		return fmt.Errorf("%q is not a path inside %s", name, w.root)
	}
	w.record(name, false)
	folder := path.Dir(name)
	makeFolder, ok := w.folders.Load(folder)
	if !ok {
		makeFolder, _ = w.folders.LoadOrStore(folder, sync.OnceValue(func() error { return os.MkdirAll(w.at(newFolder, folder), 0o777) }))
	}
	err := makeFolder.(func() error)()
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(w.at(newFolder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|unpolled, 0o666)
	}
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write %s, so %s is unchanged: %w", name, w.root, err)
	}
	return nil
}

func isInside(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.ContainsAny(name, "\\\n\r") && !strings.HasPrefix(name, ownFolder)
}

func (w *Writer) record(name string, kept bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.wanted.add(name)
	if kept {
		w.kept.add(name)
	}
}

// Commit puts the new tree in place of the earlier one, with a few renames.
func (w *Writer) Commit() error {
	w.wanted.sort()
	w.kept.sort()
	swap := swap{Writer: w}
	if err := swap.plan("."); err != nil {
		return err
	}
	anyLeave := false
	leaving := func(yield func(string) bool) {
		for name := range w.owned.files() {
			if !w.wanted.hasFile(name) {
				anyLeave = true
				if !yield(name) {
					return
				}
			}
		}
	}
	// Until the renames are done, both trees' files count as ours, in case we are killed between two.
	if err := w.saveList(w.wanted.files(), leaving); err != nil {
		return err
	}
	if err := swap.apply(); err != nil || !anyLeave {
		return err
	}
	return w.saveList(w.wanted.files())
}

func (w *Writer) saveList(lists ...iter.Seq[string]) error {
	draft := w.at(listFile + ".new")
	if err := writeLines(draft, lists...); err != nil {
		return fmt.Errorf("cannot write to %s: %w", w.root, err)
	}
	return os.Rename(draft, w.at(listFile))
}

// Close discards what was not committed, and what a commit replaced.
func (w *Writer) Close() error { return errors.Join(w.sweep(), w.lock.Unlock()) }

// sweepers exceeds the cores, since deleting a file waits for the disk where writing one does not.
const sweepers = 16

func (w *Writer) sweep() error {
	if err := w.undo(); err != nil {
		return fmt.Errorf("cannot put the earlier files of %s back: %w", w.root, err)
	}
	var group errgroup.Group
	group.SetLimit(sweepers)
	for _, folder := range []string{newFolder, oldFolder} {
		inner, _ := fs.Glob(os.DirFS(w.root), folder+"/*/*")
		for _, name := range inner {
			group.Go(func() error { return os.RemoveAll(w.at(name)) })
		}
	}
	return errors.Join(group.Wait(), os.RemoveAll(w.at(newFolder)), os.RemoveAll(w.at(oldFolder)))
}
