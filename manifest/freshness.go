package manifest

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// StaleError lists the files that changed since dbt wrote the manifest.
type StaleError struct {
	Manifest string
	Changes  []string
	Command  string // the dbt command that mends it
}

func (e *StaleError) Error() string {
	const shown = 5
	changes := e.Changes
	if len(changes) > shown {
		changes = append(slices.Clone(changes[:shown]), fmt.Sprintf("and %d more", len(changes)-shown))
	}
	return fmt.Sprintf("%s is stale: %s; run `%s`", e.Manifest, strings.Join(changes, ", "), e.Command)
}

// Freshness tells whether the manifest still describes the project's files.
type Freshness struct {
	manifest *Manifest
	files    *Files
	settings *Settings
}

// StaleFiles compares the project's files with what the manifest recorded of
// them, by content, and describes each that differs.
func (f *Freshness) StaleFiles() []string {
	if f.files.dir == "" {
		return nil
	}
	var sql, yaml []string
	var group sync.WaitGroup
	found := f.settings.sourceFiles()
	group.Go(func() { yaml = f.changedYAML(found) })
	sql = slices.Concat(f.changedNodes(), f.changedMacros(), f.addedFiles(found))
	group.Wait()
	changes := slices.Concat(sql, yaml)
	slices.Sort(changes)
	return slices.Compact(changes)
}

// compare reads a file and describes how it differs, or returns "".
func (f *Freshness) compare(packageName, file string, same func(text string) bool) string {
	if f.files.PackageDir(packageName) == "" || !filepath.IsLocal(filepath.FromSlash(file)) {
		return ""
	}
	data, err := readFile(f.files.Path(packageName, file))
	switch {
	case err != nil:
		return f.files.Path(packageName, file) + " is gone"
	case !same(asText(data)):
		return f.files.Path(packageName, file) + " changed"
	}
	return ""
}

func (f *Freshness) changedNodes() (changes []string) {
	for _, node := range f.manifest.Nodes {
		// The other kinds record no checksum of a whole file, or have no say in SQL.
		inSQL := path.Ext(node.Path) == ".sql" && (node.Kind == "test" || node.Kind == "snapshot")
		if (node.Kind != "model" && !node.IsFunction() && !inSQL) || node.Checksum == "" || node.Path == "" {
			continue
		}
		raw, hasRaw := node.RawCode()
		change := f.compare(node.Package, node.Path, func(text string) bool {
			if node.Kind == "snapshot" { // one block of its file
				return !hasRaw || strings.Contains(plainText(text), plainText(raw))
			}
			if hasRaw {
				return sameText(text, raw)
			}
			return anyChecksum(text, func(sum string) bool { return sum == node.Checksum })
		})
		if change != "" {
			changes = append(changes, change)
		}
	}
	return changes
}

// plainText is a file's text without what an editor or a checkout changes unasked.
func plainText(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
}

func sameText(a, b string) bool { return plainText(a) == plainText(b) }

// anyChecksum tries the checksums that dbt may have taken of this text: since
// 1.12 it folds white space first, and line endings differ between checkouts.
func anyChecksum(text string, matches func(string) bool) bool {
	try := func(form string) bool {
		sum := sha256.Sum256([]byte(form))
		return matches(hex.EncodeToString(sum[:]))
	}
	unix := strings.ReplaceAll(text, "\r\n", "\n")
	return try(strings.TrimSpace(text)) || try(plainText(text)) || try(text) || try(unix) || try(strings.TrimPrefix(unix, "\ufeff")) ||
		try(plainText(text)+"\n") || try(strings.ReplaceAll(plainText(text), "\n", "\r\n")) || try(strings.Join(strings.Fields(plainText(text)), " "))
}

var (
	macroStart = regexp.MustCompile(`\{%[-+]?\s*(?:macro|test|data_test|materialization)\s`)
	notCode    = regexp.MustCompile(`(?s)\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}`)
)

func definesMacro(text string) bool {
	return macroStart.MatchString(text) && macroStart.MatchString(notCode.ReplaceAllString(text, ""))
}

func (f *Freshness) changedMacros() (changes []string) {
	files := map[[2]string][]*Macro{}
	for _, macro := range f.manifest.Macros.All {
		if !macro.BuiltIn {
			key := [2]string{macro.Package, macro.Path}
			files[key] = append(files[key], macro)
		}
	}
	for key, macros := range files {
		change := f.compare(key[0], key[1], func(text string) bool {
			text = plainText(text)
			rest := text
			for _, macro := range macros {
				source := plainText(macro.Source)
				if !strings.Contains(text, source) {
					return false
				}
				rest = strings.Replace(rest, source, "", 1)
			}
			return !definesMacro(rest)
		})
		if change != "" {
			changes = append(changes, change)
		}
	}
	return changes
}

func (f *Freshness) addedFiles(found map[string][]string) (changes []string) {
	known := map[string]bool{}
	for _, node := range f.manifest.Nodes {
		known[path.Clean(node.Path)] = true
	}
	for _, macro := range f.manifest.Macros.All {
		known[path.Clean(macro.Path)] = known[path.Clean(macro.Path)] || !macro.BuiltIn
	}
	for variants := range f.manifest.Sections["disabled"].Values() {
		for node := range variants.Values() {
			known[path.Clean(slashed(node.Get("original_file_path").Str))] = true
		}
	}
	for kind, files := range found {
		for _, file := range files {
			// A checkout on macOS may spell が as two characters.
			if ext := path.Ext(file); known[file] || known[norm.NFC.String(file)] || (ext != ".sql" && (ext != ".py" || kind != "models")) {
				continue
			}
			data, _ := readFile(f.files.Path(f.manifest.ProjectName, file))
			if text := plainText(string(data)); (kind == "models" && text != "") || definesMacro(text) {
				changes = append(changes, f.files.Path(f.manifest.ProjectName, file)+" is new")
			}
		}
	}
	return changes
}

// changedYAML finds edits to configs, event_time, meta and tests. The manifest has no
// checksum of a YAML file, but the parse cache that dbt 1 keeps beside it has.
func (f *Freshness) changedYAML(found map[string][]string) (changes []string) {
	files := map[[2]string]bool{{f.manifest.ProjectName, projectFile}: true}
	for _, file := range found["models"] {
		files[[2]string{f.manifest.ProjectName, file}] = true
	}
	for _, node := range f.manifest.Nodes {
		files[[2]string{node.Package, projectFile}] = true
		files[[2]string{node.Package, node.Path}], files[[2]string{node.PatchPackage, node.PatchPath}] = true, true
	}
	recorded := f.cachedChecksums()
	for file := range files {
		if ext := path.Ext(file[1]); ext != ".yml" && ext != ".yaml" {
			continue
		}
		change := f.compare(file[0], file[1], func(text string) bool {
			if recorded == nil || anyChecksum(text, func(sum string) bool { return recorded[sum] }) {
				return true
			}
			// dbt decodes this one file in the machine's code page before it takes the checksum.
			if runtime.GOOS == "windows" && file[1] == projectFile && utf8.RuneCountInString(text) != len(text) {
				return true
			}
			// dbt does not record a file that says nothing.
			value, err := ParseYAML([]byte(text))
			return err == nil && dictAt(value).Len() == 0 && !f.describesNodes(file[0], file[1])
		})
		if change != "" {
			changes = append(changes, change)
		}
	}
	return changes
}

func (f *Freshness) describesNodes(packageName, file string) bool {
	return slices.ContainsFunc(f.manifest.Nodes, func(node *Node) bool {
		return (node.Package == packageName && node.Path == file) || (node.PatchPackage == packageName && node.PatchPath == file)
	})
}

// cachedChecksums returns those in the parse cache, or nil if there is none that goes with the manifest.
func (f *Freshness) cachedChecksums() map[string]bool {
	cache, err := os.Open(filepath.Join(filepath.Dir(f.manifest.Path), "partial_parse.msgpack"))
	if err != nil {
		return nil
	}
	defer cache.Close()
	// In MessagePack: the key "checksum", then a string of 64 bytes.
	const key, digits = "\xa8checksum\xd9\x40", 2 * sha256.Size
	recorded := map[string]bool{}
	// The cache is as large as the manifest, so it goes through a small buffer.
	scanner := bufio.NewScanner(cache)
	scanner.Buffer(make([]byte, 1<<17), 1<<17)
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
		before, after, found := bytes.Cut(data, []byte(key))
		switch {
		case !found:
			return max(len(data)-len(key), 0), nil, nil
		case len(after) < digits:
			return len(before), nil, nil
		}
		return len(before) + len(key) + digits, after[:digits], nil
	})
	for scanner.Scan() {
		recorded[scanner.Text()] = true
	}
	// A manifest may have been copied here from another build, and dbt 2.0 leaves dbt 1's cache behind.
	isOther := func(node *Node) bool { return node.Kind == "model" && !recorded[node.Checksum] }
	if len(recorded) == 0 || scanner.Err() != nil || f.manifest.DbtVersion.AtLeast(2) || slices.ContainsFunc(f.manifest.Nodes, isOther) {
		return nil
	}
	return recorded
}

// KnowsItsYAML reports whether StaleFiles can tell that a YAML file has changed.
func (f *Freshness) KnowsItsYAML() bool {
	return !f.manifest.DbtVersion.AtLeast(2) && isFile(filepath.Join(filepath.Dir(f.manifest.Path), "partial_parse.msgpack"))
}
