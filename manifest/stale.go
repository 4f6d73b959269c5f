package manifest

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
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

// StaleFiles compares the project's files with what the manifest recorded of
// them, by content, and describes each that differs.
func (p *Project) StaleFiles() []string {
	if p.Dir == "" {
		return nil
	}
	var sql, yaml []string
	var group sync.WaitGroup
	found := p.sourceFiles()
	group.Go(func() { yaml = p.changedYAML(found) })
	sql = slices.Concat(p.changedNodes(), p.changedMacros(), p.addedFiles(found))
	group.Wait()
	changes := slices.Concat(sql, yaml)
	slices.Sort(changes)
	return slices.Compact(changes)
}

// compare reads a file and describes how it differs, or returns "".
func (p *Project) compare(packageName, file string, same func(text string) bool) string {
	if p.PackageDir(packageName) == "" || !filepath.IsLocal(filepath.FromSlash(file)) {
		return ""
	}
	data, err := readFile(p.File(packageName, file))
	switch {
	case err != nil:
		return p.File(packageName, file) + " is gone"
	case !same(asText(data)):
		return p.File(packageName, file) + " changed"
	}
	return ""
}

func (p *Project) changedNodes() (changes []string) {
	for _, node := range p.Nodes {
		// The other kinds record no checksum of a whole file, or have no say in SQL.
		inSQL := path.Ext(node.Path) == ".sql" && (node.Kind == "test" || node.Kind == "snapshot")
		if (node.Kind != "model" && !inSQL) || node.Checksum == "" || node.Path == "" {
			continue
		}
		raw, hasRaw := node.RawCode()
		change := p.compare(node.Package, node.Path, func(text string) bool {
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

func (p *Project) changedMacros() (changes []string) {
	files := map[[2]string][]*Macro{}
	for _, macro := range p.Macros.All {
		if !macro.BuiltIn {
			key := [2]string{macro.Package, macro.Path}
			files[key] = append(files[key], macro)
		}
	}
	for key, macros := range files {
		change := p.compare(key[0], key[1], func(text string) bool {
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

// sourceFiles lists the files that dbt would read, under "models" and "macros".
func (p *Project) sourceFiles() map[string][]string {
	ignored, _ := readFile(filepath.Join(p.Dir, ".dbtignore"))
	found := map[string][]string{}
	for kind, key := range map[string]string{"models": "model-paths", "macros": "macro-paths"} {
		roots, _ := p.renderSetting(at(p.settings, key), false)
		dirs := []string{kind}
		if listed := listOf(roots); len(listed) > 0 {
			dirs = nil
			for _, root := range listed {
				dirs = append(dirs, path.Clean(slashed(text(root))))
			}
		}
		for _, dir := range dirs {
			_ = fs.WalkDir(os.DirFS(p.Dir), dir, func(file string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && !strings.ContainsAny(entry.Name()[:1], ".#~") && !isIgnored(string(ignored), file) {
					found[kind] = append(found[kind], file)
				}
				return nil
			})
		}
	}
	return found
}

// isIgnored applies .dbtignore generously: a file that it might cover is never called new.
func isIgnored(patterns, file string) bool {
	for line := range strings.Lines(patterns) {
		pattern := strings.Trim(plainText(line), "/")
		if pattern != "" && (doublestar.MatchUnvalidated("**/"+pattern, file) || doublestar.MatchUnvalidated("**/"+pattern+"/**", file)) {
			return true
		}
	}
	return false
}

func (p *Project) addedFiles(found map[string][]string) (changes []string) {
	known := map[string]bool{}
	for _, node := range p.Nodes {
		known[path.Clean(node.Path)] = true
	}
	for _, macro := range p.Macros.All {
		known[path.Clean(macro.Path)] = known[path.Clean(macro.Path)] || !macro.BuiltIn
	}
	for variants := range p.Sections["disabled"].Values() {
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
			data, _ := readFile(p.File(p.ProjectName, file))
			if text := plainText(string(data)); (kind == "models" && text != "") || definesMacro(text) {
				changes = append(changes, p.File(p.ProjectName, file)+" is new")
			}
		}
	}
	return changes
}

// changedYAML finds edits to configs, event_time, meta and tests. The manifest has no
// checksum of a YAML file, but the parse cache that dbt 1 keeps beside it has.
func (p *Project) changedYAML(found map[string][]string) (changes []string) {
	files := map[[2]string]bool{{p.ProjectName, projectFile}: true}
	for _, file := range found["models"] {
		files[[2]string{p.ProjectName, file}] = true
	}
	for _, node := range p.Nodes {
		files[[2]string{node.Package, projectFile}] = true
		files[[2]string{node.Package, node.Path}], files[[2]string{node.PatchPackage, node.PatchPath}] = true, true
	}
	recorded := p.cachedChecksums()
	for file := range files {
		if ext := path.Ext(file[1]); ext != ".yml" && ext != ".yaml" {
			continue
		}
		change := p.compare(file[0], file[1], func(text string) bool {
			if recorded == nil || anyChecksum(text, func(sum string) bool { return recorded[sum] }) {
				return true
			}
			// dbt decodes this one file in the machine's code page before it takes the checksum.
			if runtime.GOOS == "windows" && file[1] == projectFile && utf8.RuneCountInString(text) != len(text) {
				return true
			}
			// dbt does not record a file that says nothing.
			value, err := ParseYAML([]byte(text))
			return err == nil && dictAt(value).Len() == 0 && !p.describesNodes(file[0], file[1])
		})
		if change != "" {
			changes = append(changes, change)
		}
	}
	return changes
}

func (p *Project) describesNodes(packageName, file string) bool {
	return slices.ContainsFunc(p.Nodes, func(node *Node) bool {
		return (node.Package == packageName && node.Path == file) || (node.PatchPackage == packageName && node.PatchPath == file)
	})
}

// cachedChecksums returns those in the parse cache, or nil if there is none that goes with the manifest.
func (p *Project) cachedChecksums() map[string]bool {
	cache, err := os.Open(filepath.Join(filepath.Dir(p.Path), "partial_parse.msgpack"))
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
	if len(recorded) == 0 || scanner.Err() != nil || p.DbtVersion.AtLeast(2) || slices.ContainsFunc(p.Nodes, isOther) {
		return nil
	}
	return recorded
}
