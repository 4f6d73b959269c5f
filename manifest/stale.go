package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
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
	case !same(string(data)):
		return p.File(packageName, file) + " changed"
	}
	return ""
}

func (p *Project) changedNodes() (changes []string) {
	for _, node := range p.Nodes {
		// The other kinds record no checksum of a whole file, or have no say in SQL.
		if node.Kind != "model" && (node.Kind != "test" || path.Ext(node.Path) != ".sql") || node.Checksum == "" || node.Path == "" {
			continue
		}
		raw, hasRaw := node.RawCode()
		change := p.compare(node.Package, node.Path, func(text string) bool {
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
	return try(strings.TrimSpace(text)) || try(plainText(text)) || try(text) ||
		try(strings.ReplaceAll(plainText(text), "\n", "\r\n")) || try(strings.Join(strings.Fields(plainText(text)), " "))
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
			if known[file] || path.Ext(file) != ".sql" {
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

// changedYAML finds edits to event_time, meta and tests. The manifest has no
// checksum of a YAML file, but the parse cache that dbt 1 keeps beside it has.
func (p *Project) changedYAML(found map[string][]string) (changes []string) {
	if p.DbtVersion.AtLeast(2) {
		return nil
	}
	cache, err := readFile(filepath.Join(filepath.Dir(p.Path), "partial_parse.msgpack"))
	if err != nil {
		return nil
	}
	const digits = 2 * sha256.Size
	recorded := map[string]bool{}
	for rest, more := cache, true; more; {
		// In MessagePack: the key "checksum", then a string of 64 bytes.
		if _, rest, more = bytes.Cut(rest, []byte("\xa8checksum\xd9\x40")); len(rest) >= digits {
			recorded[string(rest[:digits])] = true
		}
	}
	for _, file := range found["models"] {
		if ext := path.Ext(file); len(recorded) == 0 || (ext != ".yml" && ext != ".yaml") {
			continue
		}
		change := p.compare(p.ProjectName, file, func(text string) bool {
			if anyChecksum(text, func(sum string) bool { return recorded[sum] }) {
				return true
			}
			// dbt does not record a file that says nothing.
			value, err := ParseYAML([]byte(text))
			return err == nil && dictAt(value).Len() == 0
		})
		if change != "" {
			changes = append(changes, change)
		}
	}
	return changes
}
