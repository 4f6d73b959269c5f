package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

const projectFile = "dbt_project.yml"

// projectYAML is the dbt_project.yml of a project or a package, unrendered.
type projectYAML struct {
	values *jinja.Dict
	vars   *jinja.Dict // its own, or those of vars.yml
}

func noProjectYAML() projectYAML { return projectYAML{jinja.NewDict(), jinja.NewDict()} }

func readProjectYAML(dir string) (projectYAML, error) {
	values, err := readYAML(filepath.Join(dir, projectFile))
	if err != nil {
		return projectYAML{}, err
	}
	varsFile, err := readYAML(filepath.Join(dir, "vars.yml"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return projectYAML{}, err
	}
	// dbt refuses vars in both files.
	vars := dictAt(values, "vars")
	if vars.Len() == 0 {
		vars = dictAt(varsFile, "vars")
	}
	return projectYAML{values, vars}, nil
}

// asReadBy leaves out the vars of vars.yml where dbt is too old to read it.
func (y projectYAML) asReadBy(dbt Version) projectYAML {
	if !dbt.AtLeast(1, 12) {
		y.vars = dictAt(y.values, "vars")
	}
	return y
}

// Settings is the project's dbt_project.yml. It is empty for a manifest without its project.
type Settings struct {
	dir      string
	yaml     projectYAML
	renderer settingRenderer
}

func (s *Settings) rendered(key string) (jinja.Value, error) {
	return s.renderer.render(at(s.yaml.values, key), false)
}

// text returns a top-level text, rendered.
func (s *Settings) text(key, absent string) (string, error) {
	value, err := s.rendered(key)
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w", filepath.Join(s.dir, projectFile), key, err)
	}
	return cmp.Or(text(value), absent), nil
}

// Block returns a top-level block, such as quoting, rendered and as Plain gives it. It is nil if there is none.
func (s *Settings) Block(key string) (any, error) {
	value, err := s.rendered(key)
	if err != nil {
		return nil, err
	}
	return Plain(value)
}

func (s *Settings) flags() map[string]any {
	plain, _ := Plain(dictAt(s.yaml.values, "flags"))
	flags, _ := plain.(map[string]any)
	return flags
}

// targetDir returns dbt's target folder. Given is --target-path, or "".
func (s *Settings) targetDir(given string) (dir string, err error) {
	dir = given
	if dir == "" {
		if dir, err = s.text("target-path", "target"); err != nil {
			return "", err
		}
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.dir, dir)
	}
	return dir, nil
}

// searchOrders returns the packages that adapter.dispatch tries, by namespace.
func (s *Settings) searchOrders() (map[string][]string, error) {
	entries, err := s.rendered("dispatch")
	if err != nil {
		return nil, fmt.Errorf("%s: dispatch: %w", filepath.Join(s.dir, projectFile), err)
	}
	orders := map[string][]string{}
	for _, entry := range listOf(entries) {
		if namespace := text(at(entry, "macro_namespace")); orders[namespace] == nil {
			for _, name := range listOf(at(entry, "search_order")) {
				orders[namespace] = append(orders[namespace], text(name))
			}
		}
	}
	return orders, nil
}

// MacroFolder returns the first of the project's macro-paths, relative to the project.
func (s *Settings) MacroFolder() string {
	listed, _ := s.rendered("macro-paths")
	if folders := listOf(listed); len(folders) > 0 {
		return filepath.FromSlash(slashed(text(folders[0])))
	}
	return "macros"
}

// dbtFolders maps each setting that names folders which dbt parses to its default.
var dbtFolders = map[string]string{
	"model-paths": "models", "macro-paths": "macros", "snapshot-paths": "snapshots", "test-paths": "tests",
	"analysis-paths": "analyses", "function-paths": "functions", "seed-paths": "seeds", "packages-install-path": "dbt_packages",
}

// Parses reports whether a folder is inside or above one that dbt parses.
func (s *Settings) Parses(folder string) bool {
	if s.dir == "" {
		return false
	}
	folder = realFolder(folder)
	for key, usual := range dbtFolders {
		names := []string{usual}
		if listed, _ := s.rendered(key); len(listOf(listed)) > 0 {
			names = nil
			for _, name := range listOf(listed) {
				names = append(names, text(name))
			}
		} else if text(listed) != "" {
			names = []string{text(listed)}
		}
		for _, name := range names {
			if !filepath.IsAbs(name) {
				name = filepath.Join(s.dir, name)
			}
			if parsed := realFolder(name); strings.HasPrefix(folder, parsed) || strings.HasPrefix(parsed, folder) {
				return true
			}
		}
	}
	return false
}

// realFolder returns a folder's absolute path, without links and with a separator at its end. It need not exist.
func realFolder(folder string) string {
	folder, _ = filepath.Abs(folder)
	if target, err := filepath.EvalSymlinks(folder); err == nil {
		folder = target
	} else if parent := filepath.Dir(folder); parent != folder {
		folder = realFolder(parent) + filepath.Base(folder)
	}
	return strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator)
}

// sourceFiles lists the files that dbt would read, under "models" and "macros".
func (s *Settings) sourceFiles() map[string][]string {
	ignored, _ := readFile(filepath.Join(s.dir, ".dbtignore"))
	found := map[string][]string{}
	for kind, key := range map[string]string{"models": "model-paths", "macros": "macro-paths"} {
		roots, _ := s.rendered(key)
		dirs := []string{kind}
		if listed := listOf(roots); len(listed) > 0 {
			dirs = nil
			for _, root := range listed {
				dirs = append(dirs, path.Clean(slashed(text(root))))
			}
		}
		for _, dir := range dirs {
			_ = fs.WalkDir(os.DirFS(s.dir), dir, func(file string, entry fs.DirEntry, err error) error {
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
