package tree

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// listing is a set of files, and of the folders above them. A backfill has millions, and
// each model's folder repeats the same names, so it keeps neither a path nor a name twice.
type listing struct {
	// entries maps a folder, as "a/b/" or "", to its names. Those of folders end with a slash.
	entries map[string][]string
	names   map[string]string
}

func newListing() *listing {
	return &listing{entries: map[string][]string{"": nil}, names: map[string]string{}}
}

// add takes a file, or a folder that ends with a slash. Call sort before a lookup.
func (l *listing) add(entry string) {
	folder, _ := path.Split(strings.TrimSuffix(entry, "/"))
	siblings, known := l.entries[folder]
	if !known {
		l.add(folder)
	}
	name, seen := l.names[entry[len(folder):]]
	if !seen {
		name = strings.Clone(entry[len(folder):])
		l.names[name] = name
	}
	l.entries[folder] = append(siblings, name)
}

func (l *listing) sort() {
	for folder, names := range l.entries {
		slices.Sort(names)
		l.entries[folder] = slices.Compact(names)
	}
}

func (l *listing) hasFile(file string) bool {
	folder, name := path.Split(file)
	_, found := slices.BinarySearch(l.entries[folder], name)
	return found
}

func (l *listing) hasFolder(folder string) bool {
	_, found := l.entries[folder+"/"]
	return found
}

// files yields the paths in order.
func (l *listing) files() iter.Seq[string] {
	return func(yield func(string) bool) { l.walk("", yield) }
}

func (l *listing) walk(folder string, yield func(string) bool) bool {
	for _, name := range l.entries[folder] {
		if isFolder := strings.HasSuffix(name, "/"); (isFolder && !l.walk(folder+name, yield)) || (!isFolder && !yield(folder+name)) {
			return false
		}
	}
	return true
}

// readListing returns the files that the last finished call wrote under root.
func readListing(root string) (*listing, error) {
	l := newListing()
	file, err := os.Open(filepath.Join(root, filepath.FromSlash(listFile)))
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return l, err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if isInside(strings.TrimRight(line, "\r\n")) {
			l.add(strings.TrimRight(line, "\r\n"))
		}
	}
	l.sort()
	if errors.Is(err, io.EOF) {
		return l, nil
	}
	return l, err
}

func writeLines(name string, lists ...iter.Seq[string]) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(file, 1<<16)
	for _, list := range lists {
		for line := range list {
			_, _ = out.WriteString(line)
			_ = out.WriteByte('\n')
		}
	}
	return errors.Join(out.Flush(), file.Close())
}
